"""Finding files, hashing them, and writing them so that a reader sees the whole result or none of it."""

import errno
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rawsed.errors import InputError, WriteError

AnyPath = os.PathLike[str] | str
Stamp = tuple[int, int, int]
_PROBE_BYTES = 1 << 20
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def naming_write_faults(path: Path) -> Iterator[None]:
    """If the block fails and `path`'s disk takes no more data, say that. Libraries each report it in their own way."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        try:
            with tempfile.TemporaryFile(dir=next(folder for folder in path.parents if folder.is_dir())) as probe:
                probe.write(bytes(_PROBE_BYTES))
        except OSError as fault:
            raise WriteError.of(path, fault) from error
        if isinstance(error, OSError) and error.errno in _DISK_FAULTS:  # the failed write has freed its room again
            raise WriteError.of(path, error) from error
        raise


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write, which replaces `path` when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name[-100:]}")
    try:
        with naming_write_faults(path):
            yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(folder: Path, paths: Container[Path]) -> None:
    """Remove what a killed process left in the folder while it wrote one of `paths`."""
    for partial in folder.glob(".partial-*-*"):
        if folder / partial.name.split("-", 2)[2] in paths:
            partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def json_lines(path: Path) -> Iterator[Any]:
    """The entries that `append_json_line` has added to a file, if it exists, except any that was cut short."""
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError):
            yield json.loads(line)


def append_json_line(path: Path, entry: object) -> None:
    """The line break comes first, so that an entry that was cut short does not spoil the next."""
    with path.open("a") as file:
        file.write("\n" + json.dumps(entry))


def text_name(path: AnyPath) -> str:
    """A file's name as text that can be stored. A byte that is not UTF-8 becomes its Latin-1 letter, or else %XX."""

    def shown(match: re.Match[str]) -> str:
        byte = ord(match[0]) - 0xDC00
        return chr(byte) if byte > 0xA0 else f"%{byte:02X}"

    return re.sub("[\udc80-\udcff]", shown, os.fspath(path))


def relative_name(path: Path, folder: Path) -> str:
    return text_name(path.relative_to(folder).as_posix())


def digest(*parts: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]


def stamp_of(path: Path) -> Stamp:
    """The file's size and times, which change when its content does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise InputError(f"{error.filename}: cannot be listed ({error.strerror})") from error


def visible_files(folder: Path, suffixes: frozenset[str] | None = None) -> list[Path]:
    """The files below `folder` with one of the suffixes, in any letter case. Links are followed once."""
    found: list[Path] = []
    seen = {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=_unless_absent, followlinks=True):
        unseen = []
        for name in sorted(folders):
            target = Path(parent, name).resolve()
            if not name.startswith(".") and target not in seen:
                seen.add(target)
                unseen.append(name)
        folders[:] = unseen
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if suffixes is None or path.suffix.lower() in suffixes)
