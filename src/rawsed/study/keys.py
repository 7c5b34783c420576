"""Hashes of all that a job's result depends on: its settings, its code and the user's files."""

import ast
import hashlib
import json
import os
from functools import cache
from pathlib import Path

from rawsed.files import content_hash, visible_files, write_json

WORK = Path(".work")  # caches and resume points, outside what Snakemake and DVC manage
_PACKAGE = Path(__file__).parents[1]
_DATA_SUFFIXES = (".html", ".csv")
_WITHOUT_EFFECT_ON_RESULTS = {"rawsed.errors", "rawsed.files", "rawsed.study.keys", "rawsed.study.tracking"}
_WITHOUT_EFFECT_ON_RESULTS |= {"rawsed.desed.zenodo", "rawsed.mlflow_runs"}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]


def _path(module: str) -> Path:
    return _PACKAGE.joinpath(*module.split(".")[1:])


@cache
def _parsed(module: str) -> tuple[str, list[str]]:
    """A hash of the module's code without comments, docstrings and layout, and the modules it imports.

    The hash also covers data files that the module names and that lie beside it.
    """
    path = _path(module).with_suffix(".py")
    tree, imports, beside = ast.parse(path.read_bytes()), [], []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("rawsed."):
            is_package = _path(node.module).is_dir()
            imports += [f"{node.module}.{one.name}" for one in node.names] if is_package else [node.module]
        if isinstance(node, ast.Constant) and str(node.value).endswith(_DATA_SUFFIXES):
            beside += [file.read_text("utf-8") for file in path.parent.glob("*.*") if file.name == node.value]
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
    return digest(ast.unparse(tree), beside), imports


@cache
def code_key(module: str) -> str:
    """Covers the module and all of the package that it imports, directly or not."""
    hashes, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in hashes and name not in _WITHOUT_EFFECT_ON_RESULTS:
            hashes[name], imports = _parsed(name)
            waiting += imports
    return digest(hashes)


def content_key(path: Path) -> str:
    """Covers a file, or the files below a folder. Only those whose size or times changed are read again."""
    memory = WORK / "hashes" / f"{digest(os.fspath(path.resolve()))}.json"
    known = json.loads(memory.read_text()) if memory.exists() else {}
    entries = {}
    for file in visible_files(path) if path.is_dir() else [path]:
        name, status = file.relative_to(path).as_posix(), file.stat()
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        entries[name] = known[name] if known.get(name, [None])[0] == stamp else [stamp, content_hash(file)]
    if entries != known:
        write_json(memory, entries)
    return digest({name: content for name, (_, content) in entries.items()})
