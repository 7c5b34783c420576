"""From the official archives to a sound bank, and to folders of `audio/` and `labels.tsv`."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd

from rawsed.desed import archives
from rawsed.desed.members import NAME, copy_to, members, read_table
from rawsed.files import content_hash, visible_files, write_text
from rawsed.scenes.bank import class_of
from rawsed.scenes.bank_layout import CO_OCCURRENCE_FILE

# Each collection's folder in the bank, and the scenes that are kept.
_BACKGROUNDS = {
    archives.SINS: ("sins", ["other"]),
    archives.TUT: ("tut-scenes-2017-dev", ["home", "office", "library"]),
}


def _fsd50k_labels(source: Path) -> dict[str, dict[str, str]]:
    """Each clip's labels, narrowest first, with their AudioSet identifiers."""
    truth = pd.concat(read_table(source / archives.FSD50K_LABELS, name) for name in ("dev.csv", "eval.csv"))
    return {
        clip.fname: dict(zip(clip.labels.split(","), clip.mids.split(","), strict=True)) for clip in truth.itertuples()
    }


def _non_target_clips(source: Path, splits: Sequence[str]) -> Iterator[tuple[str, str, dict[str, bool], IO[bytes]]]:
    """FUSS's clips: split, name, whether each FSD50K label is a permitted non-target (narrowest first), content."""
    permitted = set(read_table(source / archives.TABLES, "non_target_classes.tsv", sep="\t").mid)
    labels = _fsd50k_labels(source)
    for (split, name), content in members(source / archives.FUSS, rf"({'|'.join(splits)})/sound/{NAME}\.wav"):
        yield split, f"{name}.wav", {label: mid in permitted for label, mid in labels.get(name, {}).items()}, content


def _co_occurrence(source: Path) -> str:
    """DCASE 2021's table of what is heard with each class, with the non-targets under the names of their folders."""
    table = read_table(source / archives.TABLES, CO_OCCURRENCE_FILE, sep="\t", index_col=0)
    mid_of = read_table(source / archives.TABLES, "mid_to_class_name.tsv", sep="\t").set_index("labels").mids
    folder_of = {mid: name for clip in _fsd50k_labels(source).values() for name, mid in clip.items()}
    return table.rename(index=lambda label: folder_of.get(mid_of.get(label), label)).to_csv(sep="\t")


def _bank(source: Path, out: Path) -> None:
    listed = pd.read_csv(source / archives.VALIDATION_LIST, sep="\t").filepath
    held_out = {PurePosixPath(path).parts[-3:] for path in listed}

    def place(*parts: str) -> Path:
        return out.joinpath("validation" if parts in held_out else "train", *parts)

    sounds = rf"(?:train|validation)/soundbank/(foreground)/{NAME}/{NAME}\.wav"
    for (role, label, name), content in members(source / archives.SOUND_BANK, sounds):
        copy_to(content, place(role, label, f"{name}.wav"))
    for collection, (folder, scenes) in _BACKGROUNDS.items():
        meta = read_table(source / f"{collection}.meta.zip", "meta.txt", sep="\t", header=None)
        kept = {PurePosixPath(path).stem for path in meta[0][meta[1].isin(scenes)]}
        for part in archives.audio_parts(collection):
            for (name,), content in members(source / part, rf"audio/{NAME}\.wav"):
                if name in kept:
                    copy_to(content, place("background", folder, f"{name}.wav"))
    targets = {class_of(folder.name) for folder in (out / "train" / "foreground").iterdir()}
    for split, name, labels, content in _non_target_clips(source, ["train", "validation"]):
        clip = content.read()
        for label in (one for one in labels if labels[one] and one not in targets and re.fullmatch(NAME, one)):
            copy_to(BytesIO(clip), out / split / "non_target" / label / name)
    trained_on = set(map(content_hash, visible_files(out / "train")))
    for path in visible_files(out / "validation"):
        if content_hash(path) in trained_on:
            path.unlink()
    co_occurrence = _co_occurrence(source)
    for split in ("train", "validation"):
        write_text(out / split / CO_OCCURRENCE_FILE, co_occurrence)


def _non_targets(source: Path, out: Path) -> None:
    """FUSS's evaluation clips. The narrowest label decides, since a target's broader ones can be permitted."""
    for _, name, labels, content in _non_target_clips(source, ["eval"]):
        if next(iter(labels.values()), False):
            copy_to(content, out / "audio" / name)


def _scenes(source: Path, out: Path) -> None:
    scenes = r"(train|validation)/synthetic21_\w+/soundscapes"
    for (split, name), content in members(source / archives.SCENES, rf"audio/{scenes}/{NAME}\.wav"):
        copy_to(content, out / split / "audio" / f"{name}.wav")
    for (split,), content in members(source / archives.SCENES, rf"metadata/{scenes}\.tsv"):
        copy_to(content, out / split / "labels.tsv")


def _public_evaluation(source: Path, out: Path) -> None:
    archive = source / archives.PUBLIC_EVALUATION
    for (name,), content in members(archive, rf"audio/eval/public/{NAME}\.wav"):
        copy_to(content, out / "audio" / f"{name}.wav")
    for _, content in members(archive, r"metadata/eval/public\.tsv"):
        copy_to(content, out / "labels.tsv")


_LAYOUTS: dict[str, Callable[[Path, Path], None]] = {
    "bank": _bank,
    "non_targets": _non_targets,
    "scenes": _scenes,
    "public_evaluation": _public_evaluation,
}


def lay_out(name: str, source: Path, out: Path) -> None:
    """Make the set `name` in `out`, from the archives in `source`."""
    shutil.rmtree(out, ignore_errors=True)
    _LAYOUTS[name](source, out)
