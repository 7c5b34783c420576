"""The types that settings and arguments are checked against."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, validate_call

from rawsed.errors import InputError
from rawsed.files import AnyPath

Function = TypeVar("Function", bound=Callable[..., Any])


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Number = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Probability = Annotated[Positive, Field(le=1)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Count = Annotated[Whole, Field(ge=1, le=1_000_000)]
Seed = Annotated[Whole, Field(ge=0, lt=2**32)]
Threads = Annotated[Count, Field(le=1024)]
BatchSize = Annotated[Count, Field(le=4096)]
LearningRate = Annotated[Positive, Field(le=1)]


def existing(path: AnyPath) -> Path:
    if not Path(path).exists():
        raise InputError(f"{path}: no such file or folder")
    return Path(path)


def existing_folder(path: AnyPath) -> Path:
    if not existing(path).is_dir():
        raise InputError(f"{path}: is not a folder")
    return Path(path)


def cause_of(fault: Any) -> str:
    """One of a `ValidationError`'s faults, without its place."""
    cause = fault["msg"].removeprefix("Value error, ")
    return cause if fault["type"].startswith("missing") else f"{cause} (got {fault['input']!r:.200})"


@contextmanager
def naming_bad_values(owner: str) -> Iterator[None]:
    """Turn a failed check into an `InputError` that names the value."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(": ".join([owner, *map(str, fault["loc"][:1]), cause_of(fault)])) from None


def checked_arguments(function: Function) -> Function:
    """Check a public function's arguments against its annotations."""
    checking = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        named = dict(zip(function.__code__.co_varnames[: function.__code__.co_argcount], arguments, strict=False))
        with naming_bad_values(function.__name__):
            return checking(*arguments[len(named) :], **named, **keywords)

    return cast(Function, call)
