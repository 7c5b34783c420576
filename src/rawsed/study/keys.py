"""The keys of a job's files and code."""

import json
import os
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
def job_code(module: str) -> Code:
    """The code that a job's key covers. A training job has only its model's and recipe's, which the plan adds."""
    roots = [] if module == "train" else [PACKAGE / "study" / "jobs" / f"{module}.py"]
    files = code_used_by(roots).files
    if module.startswith(("evaluate", "post_process")):
        files.append(os.fspath(PACKAGE / "labels" / "table.py"))  # it merges events and finds the long classes
    return Code(files, key_of(files))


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
