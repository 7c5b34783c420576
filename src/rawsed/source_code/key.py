"""The key of some code and all that it uses."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rawsed.files import Stamp, content_hash, digest, stamp_of
from rawsed.source_code import versions
from rawsed.source_code.imports import PACKAGE, imported_files, installed_as, is_library, named_files
from rawsed.source_code.meaning import meaning


@dataclass(frozen=True)
class Code:
    files: list[str]  # source, and data such as weights
    key: str


@cache
def _read(file: Path, stamp: Stamp) -> tuple[str, list[Path]]:
    """A hash of what the file means, and the files that it uses. The stamp keeps the cache fresh."""
    if file.suffix != ".py":
        return content_hash(file), []
    try:
        tree = meaning(file.read_bytes())
    except SyntaxError:  # an error only if it is imported
        return content_hash(file), []
    is_followed = file.is_relative_to(PACKAGE) or not installed_as(file)  # an installed package may be huge
    return digest(ast.unparse(tree)), [*imported_files(file, tree), *named_files(file, tree)] if is_followed else []


def key_of(files: Iterable[str]) -> str:
    """The same wherever the files are kept."""
    present = [file for file in map(Path, files) if file.is_file()]
    return digest(sorted((file.name, _read(file, stamp_of(file))[0]) for file in present))


def code_used_by(roots: Iterable[Path], versioned: Iterable[str] = ()) -> Code:
    """The root files and all that they use, except libraries and the parts of rawsed that have a declared version.

    `versioned` names further such parts.
    """
    left_out = {PACKAGE / part for part in (*versions.WITHOUT_EFFECT, *versions.DATA_CODE, *versioned)}
    files: set[Path] = set()
    waiting = list(roots)
    while waiting:
        file = waiting.pop()
        if file not in files and left_out.isdisjoint((file, *file.parents)) and not is_library(file):
            files.add(file)
            waiting += _read(file, stamp_of(file))[1]
    # An empty __init__.py only makes a package.
    names = sorted(str(file) for file in files if _read(file, stamp_of(file))[0] != digest(""))
    return Code(names, key_of(names))
