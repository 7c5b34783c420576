"""Importing the file or module in which a user registers a model."""

import os
import sys
import zlib
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

from rawsed.errors import InputError, blaming
from rawsed.files import AnyPath


def _search_too(folder: Path) -> None:
    if os.fspath(folder) not in sys.path:
        sys.path.append(os.fspath(folder))


def _module_name(file: Path) -> str:
    """A name under which the file can import its neighbours, both relatively and by their plain names."""
    top = file.parent
    while (top / "__init__.py").exists():
        top = top.parent
    _search_too(top)
    if top != file.parent:
        return ".".join(file.with_suffix("").relative_to(top).parts)
    # The folder becomes a package. Below the working folder, that one does, so that `from ..x import y` works too.
    root = Path.cwd() if file.is_relative_to(Path.cwd()) and "." not in os.path.relpath(top) else top
    package = ModuleSpec(f"_rawsed_user_{zlib.crc32(bytes(root))}", None, is_package=True)
    package.submodule_search_locations = [os.fspath(root)]
    sys.modules.setdefault(package.name, module_from_spec(package))
    return ".".join([package.name, *file.with_suffix("").relative_to(root).parts])


def import_code(code: AnyPath | None) -> None:
    """Import a `.py` file, or a module by its dotted name. None imports nothing."""
    if code is None:
        return
    name = os.fspath(code)
    _search_too(Path.cwd())
    if name.endswith(".py"):
        file = Path(name).expanduser().resolve()
        if not file.is_file():
            raise InputError(f"{name}: no such file")
        if "." in file.stem:
            raise InputError(f"{name}: Python cannot import a file with a second dot in its name")
        name = _module_name(file)
    with blaming(os.fspath(code)):
        import_module(name)
