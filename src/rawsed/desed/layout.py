"""From the official archives to a sound bank, and to folders of `audio/` and `labels.tsv`."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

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
_ClipLabels = dict[str, dict[str, str]]  # by clip, the AudioSet identifier of each label


class _Clip(NamedTuple):
    """One of FUSS's clips."""

    split: str
    name: str
    permitted: dict[str, bool]  # for each FSD50K label, narrowest first, whether it may be a non-target
    content: IO[bytes]


def _fsd50k_labels(source: Path) -> _ClipLabels:
    """Each clip's labels, narrowest first, with their AudioSet identifiers."""
    truth = pd.concat(read_table(source / archives.FSD50K_LABELS, name) for name in ("dev.csv", "eval.csv"))
    return {
        clip.fname: dict(zip(clip.labels.split(","), clip.mids.split(","), strict=True)) for clip in truth.itertuples()
    }


def _non_target_clips(source: Path, splits: Sequence[str], labels: _ClipLabels) -> Iterator[_Clip]:
    """FUSS's clips in these splits."""
    permitted_ids = set(read_table(source / archives.TABLES, "non_target_classes.tsv", sep="\t").mid)
    pattern = rf"({'|'.join(splits)})/sound/{NAME}\.wav"
    for (split, name), content in members(source / archives.FUSS, pattern):
        permitted = {label: mid in permitted_ids for label, mid in labels.get(name, {}).items()}
        yield _Clip(split, f"{name}.wav", permitted, content)


def _co_occurrence(source: Path, labels: _ClipLabels) -> str:
    """DCASE 2021's table of what is heard with each class, with the non-targets under the names of their folders."""
    table = read_table(source / archives.TABLES, CO_OCCURRENCE_FILE, sep="\t", index_col=0)
    mid_of = read_table(source / archives.TABLES, "mid_to_class_name.tsv", sep="\t").set_index("labels").mids
    folder_of = {mid: name for clip in labels.values() for name, mid in clip.items()}
    return table.rename(index=lambda label: folder_of.get(mid_of.get(label), label)).to_csv(sep="\t")


def _copy_targets_and_backgrounds(source: Path, out: Path) -> None:
    """Each sound goes to `validation` if the official list names it, and to `train` if not."""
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


def _copy_non_targets(source: Path, out: Path, labels: _ClipLabels) -> None:
    """Each clip goes into the folder of each of its permitted labels."""
    targets = {class_of(folder.name) for folder in (out / "train" / "foreground").iterdir()}
    for clip in _non_target_clips(source, ["train", "validation"], labels):
        audio = clip.content.read()
        for label, is_permitted in clip.permitted.items():
            if is_permitted and label not in targets and re.fullmatch(NAME, label):
                copy_to(BytesIO(audio), out / clip.split / "non_target" / label / clip.name)


def _remove_training_sounds_from_validation(bank: Path) -> None:
    trained_on = set(map(content_hash, visible_files(bank / "train")))
    for path in visible_files(bank / "validation"):
        if content_hash(path) in trained_on:
            path.unlink()


def _bank(source: Path, out: Path) -> None:
    _copy_targets_and_backgrounds(source, out)
    labels = _fsd50k_labels(source)
    _copy_non_targets(source, out, labels)
    _remove_training_sounds_from_validation(out)
    co_occurrence = _co_occurrence(source, labels)
    for split in ("train", "validation"):
        write_text(out / split / CO_OCCURRENCE_FILE, co_occurrence)


def _non_targets(source: Path, out: Path) -> None:
    """FUSS's evaluation clips. The narrowest label decides, since a target's broader ones can be permitted."""
    for clip in _non_target_clips(source, ["eval"], _fsd50k_labels(source)):
        if next(iter(clip.permitted.values()), False):
            copy_to(clip.content, out / "audio" / clip.name)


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
