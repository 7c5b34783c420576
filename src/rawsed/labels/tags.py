"""Weakly labelled and unlabelled clips, in DESED's formats."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rawsed.audio.reading import audio_by_name, audio_info
from rawsed.errors import InputError, Say, name_some
from rawsed.files import write_text
from rawsed.labels.lists import read_durations, read_list
from rawsed.labels.names import match_names
from rawsed.labels.recordings import Recordings, unlabelled_recordings
from rawsed.labels.table import event_table
from rawsed.labels.writing import format_rows, write_durations

_TAG_KEYS = ("eventlabels", "eventlabel", "labels", "label", "tags", "classes")
Tags = dict[str, list[str]]


def read_tags(path: Path) -> Tags:
    """Each clip's classes, from comma-separated `event_labels` or from one row per class."""
    cells, names = read_list(path, event_labels=_TAG_KEYS)
    tags: Tags = {}
    for name, labels in zip(names, cells.texts(cells.find(_TAG_KEYS)), strict=True):
        tags[name] = sorted({*tags.get(name, []), *filter(None, re.split(r"\s*,\s*", labels))})
    return tags


def read_clip_list(path: Path) -> Tags:
    """A `filename` column; any other is not read."""
    _, names = read_list(path)
    return {name: [] for name in names if name}


def as_recordings(tags: Tags, paths: Mapping[str, Path], durations: Mapping[str, float]) -> Recordings:
    """Each tag becomes an event as long as its clip."""
    events = event_table((name, 0.0, durations[name], label) for name, labels in tags.items() for label in labels)
    return Recordings({name: paths[name] for name in tags}, {name: durations[name] for name in tags}, events)


def _stem(name: str) -> str:
    return Path(name).stem.casefold()


def listed_recordings(listing: Path, tagged: bool, folders: Sequence[Path], say: Say) -> Recordings:
    """The listed clips from the one of `folders` that has most of them. A folder lists all of its own audio."""
    if listing.is_dir() and not tagged:
        return unlabelled_recordings(listing)
    tags = read_tags(listing) if tagged else read_clip_list(listing)
    searched = [audio_by_name(folder, required=False) for folder in folders]
    found = max(
        searched, key=lambda names: (len(names.keys() & tags.keys()), len({*map(_stem, names)} & {*map(_stem, tags)}))
    )
    paths = {name: found[match] for name, match in match_names(tags, found, listing).items()}
    durations = {}
    for name, path in paths.items():
        try:
            durations[name] = audio_info(path).duration
        except InputError as error:  # a failed download leaves an empty file
            say(str(error))
    if gone := [name for name in tags if name not in durations]:
        say(f"{listing}: {len(gone)} of {len(tags)} listed clips have no audio and are left out ({name_some(gone)})")
    # Named by position: a listed name may hold folders, and these names become the paths of working copies.
    kept = {f"{index}.wav": name for index, name in enumerate(durations)}

    def renamed(values: Mapping[str, Any]) -> dict[str, Any]:
        return {new: values[name] for new, name in kept.items()}

    return as_recordings(renamed(tags), renamed(paths), renamed(durations))


def save_tagged(clips: Recordings, folder: Path) -> None:
    """Like `Recordings.save_tables`, but `labels.tsv` gets each clip's tags and no times."""
    tags = clips.events.groupby("filename").event_label.unique()
    rows = [(name, ",".join(sorted(tags.get(name, [])))) for name in clips.paths]
    write_durations(clips.durations, folder / "durations.tsv")
    write_text(folder / "labels.tsv", format_rows([("filename", "event_labels"), *rows]))


def open_tagged(folder: Path) -> Recordings:
    tags = read_tags(folder / "labels.tsv")
    return as_recordings(
        tags, {name: folder / "audio" / name for name in tags}, read_durations(folder / "durations.tsv")
    )
