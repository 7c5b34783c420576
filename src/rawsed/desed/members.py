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
            yield from ((one.filename, zipped.open(one)) for one in zipped.infolist() if not one.is_dir())
    else:
        with tarfile.open(archive, "r|gz") as tar:
            yield from ((one.name, file) for one in tar if one.isreg() and (file := tar.extractfile(one)))


def members(archive: Path, pattern: str) -> Iterator[tuple[tuple[str, ...], IO[bytes]]]:
    """The groups and content of each regular file whose path ends with `pattern`. There must be one."""
    found = False
    for name, content in _regular_files(archive):
        if match := re.search(f"(?:^|/){pattern}$", name):
            found = True
            yield match.groups(), content
    if not found:
        raise InputError(
            f"{archive}: has no file like {pattern.replace(NAME, '*')}; its layout is not the expected one"
        )


def read_table(archive: Path, name: str, **options: Any) -> pd.DataFrame:
    tables = (
        pd.read_csv(BytesIO(content.read()), dtype=str, **options) for _, content in members(archive, re.escape(name))
    )
    return next(tables)


def copy_to(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
