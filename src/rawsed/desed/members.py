"""Reading chosen files from tar and zip archives. Nothing is extracted under a path that the archive gives."""

import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import pandas as pd

from rawsed.errors import InputError

NAME = r"([^./\\:][^/\\:]*)"  # one visible step of a path, so never `..`


def _regular_files(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, zipped.open(entry)
    else:
        with tarfile.open(archive, "r|gz") as tar:
            for member in tar:
                if member.isreg() and (file := tar.extractfile(member)):
                    yield member.name, file


def members(archive: Path, pattern: str) -> Iterator[tuple[tuple[str, ...], IO[bytes]]]:
    """The groups and content of each regular file whose path ends with `pattern`. There must be one."""
    found = False
    for name, content in _regular_files(archive):
        if match := re.search(f"(?:^|/){pattern}$", name):
            found = True
            yield match.groups(), content
    if not found:
        wanted = pattern.replace(NAME, "*")
        raise InputError(f"{archive}: has no file like {wanted}; its layout is not the expected one")


def read_table(archive: Path, name: str, **options: Any) -> pd.DataFrame:
    """The archive's first file with this name, as a table of text. `options` are those of `pandas.read_csv`."""
    contents = (content.read() for _, content in members(archive, re.escape(name)))
    return pd.read_csv(BytesIO(next(contents)), dtype=str, **options)


def copy_to(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
