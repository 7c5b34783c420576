"""Which of a task's recordings a run trains on, and which it is scored on."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
from filelock import FileLock

from benchmarks.accuracy.run import Split
from rawsed.files import write_text

_HELD_OUT = slice(2, None, 4)  # of the training recordings, in order of name


class Part(NamedTuple):
    audio: Path  # a folder, which may hold more recordings than the labels name
    labels: Path


def _training_share(folder: Path, tables: Path, held_out: bool) -> Part:
    rows = pd.read_csv(folder / "train.tsv", sep="\t", dtype=str, keep_default_na=False)
    is_held_out = rows.filename.isin(sorted(set(rows.filename))[_HELD_OUT])
    text = rows[is_held_out == held_out].to_csv(sep="\t", index=False)
    # It is written only once, because a training does not resume if its labels were touched.
    labels = tables / f"{folder.name}.{'held_out' if held_out else 'train'}.tsv"
    with FileLock(tables / ".lock"):
        if not labels.exists():
            write_text(labels, text)
    return Part(folder / "train", labels)


def training_part(folder: Path, split: Split, out: Path) -> Part:
    if split == "test":
        return Part(folder / "train", folder / "train.tsv")
    return _training_share(folder, out / "labels", held_out=False)


def scored_part(folder: Path, split: Split, out: Path) -> Part:
    if split == "test":
        return Part(folder / "test", folder / "test.tsv")
    return _training_share(folder, out / "labels", held_out=True)
