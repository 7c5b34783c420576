"""The keys of a job's files and code."""

import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from rawsed.files import content_hash, digest, stamp_of, visible_files, write_json
from rawsed.source_code import versions
from rawsed.source_code.imports import PACKAGE
from rawsed.source_code.key import Code, code_used_by, key_of

WORK = Path(".work")  # caches and resume points, outside what Snakemake and DVC manage
# The declared versions in each rule's keys. Later jobs get them through the keys of what they read.
VERSIONS = {
    "demo_bank": [versions.DATA],
    "synthesise": [versions.DATA],
    "prepare": [versions.DATA, versions.LABELS],
    "train": [versions.DATA, versions.FIT],
}


@cache
def package_state() -> str:
    """Changes when any of rawsed's files does."""
    files = (file for suffix in ("py", "html", "csv") for file in sorted(PACKAGE.rglob(f"*.{suffix}")))
    return digest(os.fspath(PACKAGE), list(map(stamp_of, files)))


def _remembered(name: str, find: Callable[[], Code]) -> Code:
    """Parsing the code would take a third of a call of Snakemake that has nothing to do."""
    memory = WORK / "code" / f"{name}.json"
    state, *kept = json.loads(memory.read_text()) if memory.exists() else [None]
    if state == package_state():
        return Code(*kept)
    code = find()
    write_json(memory, [package_state(), code.files, code.key])
    return code


def job_code(module: str) -> Code:
    """The code that a job's key covers. A training job has only its model's and recipe's, which the plan adds."""

    def find() -> Code:
        files = [] if module == "train" else code_used_by([PACKAGE / "study" / "jobs" / f"{module}.py"]).files
        if module.startswith(("evaluate", "post_process")):
            files.append(os.fspath(PACKAGE / "labels" / "table.py"))  # it merges events and finds the long classes
        return Code(files, key_of(files))

    return _remembered(module, find)


def mixing_code() -> Code:
    """What mixes new scenes from a bank during training."""
    return _remembered("mixing", lambda: code_used_by([PACKAGE / "datasets" / "mixing.py"], versions.FIT_CODE))


def content_key(path: Path) -> str:
    """Covers a file, or the files below a folder. Only those whose size or times changed are read again."""
    memory = WORK / "hashes" / f"{digest(os.fspath(path.resolve()))}.json"
    known = json.loads(memory.read_text()) if memory.exists() else {}
    entries = {}
    for file in visible_files(path) if path.is_dir() else [path]:
        name = file.relative_to(path).as_posix()
        stamp = list(stamp_of(file))
        entries[name] = known[name] if known.get(name, [None])[0] == stamp else [stamp, content_hash(file)]
    if entries != known:
        write_json(memory, entries)
    return digest({name: content for name, (_, content) in entries.items()})
