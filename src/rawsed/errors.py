"""The errors and warnings for faults that the user can mend."""

import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Say = Callable[[str], None]


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names it and the cause."""


class OptionError(InputError):
    """A command's options, or a function's keywords, do not go together."""


class WriteError(InputError):
    """A result cannot be written, so the work stops instead of going on with the next input."""

    @classmethod
    def of(cls, path: Path, error: OSError) -> "WriteError":
        return cls(f"{path}: cannot be written ({error.strerror})")


class InputWarning(UserWarning):
    """An input was used, but something about it may affect the result."""


class MissingBandWarning(InputWarning):
    """A recording has no sound at frequencies that the model uses."""

    def __init__(self, recording: str, highest_hz: float, consequence: str) -> None:
        super().__init__(f"{recording}: has no sound above {highest_hz / 1000:.3g} kHz, {consequence}")
        self.consequence = consequence


class LostAudioWarning(InputWarning):
    """Part of a recording could not be decoded, so any events in that part are missed."""


def to_stderr(message: object) -> None:
    print(str(message).encode(errors="backslashreplace").decode(), file=sys.stderr)  # a file's name need not be UTF-8


def name_some(names: Iterable[object], most: int = 5) -> str:
    """List the first few names for a message, and count the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Turn a fault in code that may be the user's into an `InputError` that names it and the line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        libraries = ("<frozen", "site-packages", "importlib", str(Path(__file__).parent))
        users = [frame for frame in frames if not any(mark in frame.filename for mark in libraries)]
        place = f" ({users[-1].filename}, line {users[-1].lineno})" if users else ""
        raise InputError(f"{culprit}: {type(error).__name__}: {error}{place}") from error


@contextmanager
def handling_warnings(handle: Callable[[InputWarning], object]) -> Iterator[None]:
    """Give each distinct `InputWarning` to `handle`, once. Other warnings are shown as usual."""
    seen: set[str] = set()
    show_as_usual = warnings.showwarning

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if not isinstance(message, InputWarning):
            show_as_usual(message, *details, **more)
        elif str(message) not in seen:
            seen.add(str(message))
            handle(message)

    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = show
        yield
