"""A command's output files, which never replace anything but rawsed's own untouched results.

rawsed knows its results by a hidden ledger in their folder, which lists each file's name and content hash.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path

from rawsed.errors import InputError, WriteError, name_some
from rawsed.files import append_json_line, atomic, content_hash, json_lines, naming_write_faults, remove_partials

STANDARD_OUTPUT = Path("-")
_LEDGER = ".rawsed-outputs"
_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def is_stream(path: Path) -> bool:
    """Standard output, a pipe or a device: written to, and never replaced."""
    if path == STANDARD_OUTPUT:
        return True
    return path.exists() and not path.is_dir() and (not path.is_file() or path.parent in _DEVICE_FOLDERS)


class _Ledger:
    """One line for each write. Lines are only added, so that several commands can share a folder."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / _LEDGER
        self.hashes: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):  # a ledger that cannot be read vouches for nothing
            self.hashes = dict(json_lines(self.path))

    def _name(self, file: Path) -> str:
        return os.path.relpath(file, self.path.parent)

    def lists(self, file: Path) -> bool:
        return self._name(file) in self.hashes

    def vouches_for(self, file: Path) -> bool:
        return self.lists(file) and file.is_file() and self.hashes[self._name(file)] == content_hash(file)

    def add(self, file: Path, digest: str) -> None:
        name = self._name(file)
        if self.hashes.get(name) != digest:
            self.hashes[name] = digest
            # In a shared folder the ledger may be another user's. Then a redo needs --overwrite.
            with suppress(PermissionError):
                append_json_line(self.path, [name, digest])


def untouched_results(paths: Iterable[Path]) -> set[Path]:
    """Those of the files that hold what rawsed wrote there."""
    ledger_in = cache(_Ledger)
    return {path for path in paths if ledger_in(path.resolve().parent).vouches_for(path.resolve())}


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name of a file, whatever the links or the letter case."""
    status = path.stat()
    return status.st_dev, status.st_ino


class Outputs:
    """Claim every path before the work starts, then write each. Not even `overwrite` replaces one of the `inputs`."""

    def __init__(self, overwrite: bool = False, inputs: Iterable[Path | None] = ()) -> None:
        self.overwrite = overwrite
        self.inputs = {_identity(path) for path in inputs if path and path.exists()}
        self._ledgers: dict[Path, _Ledger] = {}  # by folder
        self._claimed: dict[Path, _Ledger] = {}  # by the file that a path leads to

    def claim(self, paths: Iterable[Path], ledger_folder: Path | None = None) -> None:
        """Fail now if a path must not or cannot be written. The ledger is beside each, unless its folder is given."""
        files = [path for path in paths if not is_stream(path)]
        for path in files:
            target = self._checked_target(path)
            folder = ledger_folder or target.parent
            if folder not in self._ledgers:
                self._ledgers[folder] = _Ledger(folder)
            self._claimed[target] = self._ledgers[folder]
        if kept := [path for path in files if self._must_keep(path)]:
            others = f" The same goes for {name_some(kept[1:])}." if kept[1:] else ""
            raise InputError(f"{self._why_kept(kept[0])}.{others} Choose another output, or give --overwrite")
        for folder, path in {path.resolve().parent: path for path in files}.items():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
            except OSError as error:
                raise WriteError.of(path, error) from error
            remove_partials(folder, self._claimed)

    def _checked_target(self, path: Path) -> Path:
        try:
            target = path.resolve()
        except RuntimeError as error:
            raise InputError(f"{path}: its links go round in a loop; choose another output") from error
        if path.is_dir():
            raise InputError(f"{path}: is a folder; choose another output")
        if path.exists() and _identity(path) in self.inputs:
            raise InputError(f"{path}: is one of the inputs; choose another output")
        if target in self._claimed:
            raise InputError(f"{path}: two different results would be written there; choose another output")
        return target

    def is_untouched(self, path: Path) -> bool:
        """Whether a claimed path holds what rawsed last wrote there."""
        target = path.resolve()
        return self._claimed[target].vouches_for(target)

    def _must_keep(self, path: Path) -> bool:
        if self.overwrite or not path.exists() or self.is_untouched(path):
            return False
        # An empty file is a script's placeholder, but an empty label track says that a recording has no events.
        return path.stat().st_size > 0 or path.suffix.lower() == ".txt"

    def _why_kept(self, path: Path) -> str:
        target = path.resolve()
        if self._claimed[target].lists(target):
            return f"{path}: has been changed since rawsed wrote it"
        return f"{path}: exists and rawsed has no record of writing it, so it may be your own labels or data"

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a file to write, which becomes the claimed `path` if the block succeeds."""
        if is_stream(path):
            with _streaming(path) as partial:
                yield partial
            return
        target = path.resolve()
        with atomic(target) as partial:
            yield partial
            digest = content_hash(partial)
            if self._must_keep(path):  # it was edited during the work
                spare = partial.replace(target.with_stem(f"{target.stem}.{digest[:8]}"))
                raise WriteError(f"{self._why_kept(path)}, so the new result is in {spare}")
            if target.exists():
                shutil.copymode(target, partial)
            self._claimed[target].add(target, digest)

    def write(self, path: Path, content: bytes) -> None:
        with self.writing(path) as partial:
            partial.write_bytes(content)


@contextmanager
def _streaming(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="rawsed-") as folder:
        partial = Path(folder, "output")
        with naming_write_faults(partial):
            yield partial
        try:
            sink = nullcontext(sys.stdout.buffer) if path == STANDARD_OUTPUT else path.open("ab")
            with sink as stream, partial.open("rb") as content:
                shutil.copyfileobj(content, stream)
                stream.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise WriteError.of(path, error) from error
