"""Finding the files that a module uses, without importing it."""

import ast
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, requires
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}


def _files_below(folders: list[Path], parts: list[str]) -> Iterator[Path]:
    """The files that importing the dotted name's parts runs, from the package in those folders on."""
    for part in parts:
        folders = [folder / part for folder in folders]
        candidates = (file for folder in folders for file in (folder / "__init__.py", Path(f"{folder}.py")))
        yield from filter(Path.is_file, candidates)


def _files_of(name: str) -> Iterator[Path]:
    top, *parts = name.split(".")
    if top == PACKAGE.name:
        yield from _files_below([PACKAGE], parts)
    elif top not in sys.stdlib_module_names and top != "__main__" and (found := find_spec(top)):
        yield from [Path(found.origin)] if found.origin and found.has_location else []
        yield from _files_below([Path(folder) for folder in found.submodule_search_locations or []], parts)


def imported_files(file: Path, tree: ast.AST) -> Iterator[Path]:
    """For every import statement, also those in functions. For rawsed's own files, only rawsed's."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [".".join(filter(None, [node.module, alias.name])) for alias in node.names]
        else:
            continue
        for name in names:
            if level := getattr(node, "level", 0):
                yield from _files_below([file.parents[level - 1]], ["__init__"])
                yield from _files_below([file.parents[level - 1]], name.split("."))
            elif name.startswith(PACKAGE.name) or not file.is_relative_to(PACKAGE):
                yield from _files_of(name)


def named_files(file: Path, tree: ast.AST) -> Iterator[Path]:
    """The data files that the module's strings name, from its folder or, for a user's, the working one. Not logs."""
    folders = [file.parent] if file.is_relative_to(PACKAGE) else [file.parent, Path.cwd()]
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and re.search(r"\w\.(?!log$)\w+$", node.value)
        ):
            yield from filter(os.path.isfile, (folder / node.value for folder in folders))


def installed_as(file: Path) -> str | None:
    """The top-level name of the installed package that holds the file, if one does."""
    pairs = zip(file.parts, file.parts[1:], strict=False)
    return next((name.partition(".")[0] for folder, name in pairs if folder in _INSTALL_FOLDERS), None)


def _normalised(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


@cache
def _needed_packages() -> set[str]:
    """The top-level names of the installed packages that rawsed needs, directly or not."""
    needed: set[str] = set()
    waiting = [PACKAGE.name]
    while waiting:
        if (name := waiting.pop()) not in needed:
            needed.add(name)
            with suppress(PackageNotFoundError):
                waiting += [_normalised(one) for one in requires(name) or [] if "extra ==" not in one]
    return {top for top, owners in packages_distributions().items() if needed & set(map(_normalised, owners))}


def is_library(file: Path) -> bool:
    """Whether the file is Python's, or of a package that rawsed needs. Runs record their versions instead."""
    if file.is_relative_to(PACKAGE):
        return False
    if top := installed_as(file):
        return top in _needed_packages()
    return file.is_relative_to(sysconfig.get_path("stdlib"))
