"""Labelled recordings: audio files with their events and durations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from rawsed.audio.reading import audio_by_name, audio_info, is_plain_wav, read_blocks
from rawsed.audio.writing import write_blocks
from rawsed.errors import InputError, Say, name_some
from rawsed.labels.against_audio import check_within_audio
from rawsed.labels.lists import read_durations
from rawsed.labels.options import ReadOptions
from rawsed.labels.pairing import pair_names
from rawsed.labels.reading import read_labels
from rawsed.labels.table import COLUMNS, EVERY_CLASS, UNNAMED_CLASS, Labels, event_table, join_tables, point_classes
from rawsed.labels.tags import Tags, read_tags, write_tags
from rawsed.labels.writing import write_durations, write_table


@dataclass(frozen=True)
class Recordings:
    """Audio files by name, with what is known of them. A class is absent outside its events and unchecked stretches.

    A tagged clip has no events, and is unchecked throughout for its tags. An unlabelled one is so for every class.
    Saved, it is a folder with `audio/` and a table for each field.
    """

    paths: dict[str, Path] = field(default_factory=dict)
    durations: dict[str, float] = field(default_factory=dict)
    events: pd.DataFrame = field(default_factory=event_table)
    unchecked: pd.DataFrame = field(default_factory=event_table)  # stretches, for one class or for EVERY_CLASS
    tags: Tags = field(default_factory=dict)  # for each tagged clip, the classes that are somewhere in it

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.events.event_label))

    def with_only_tags(self, tags: Tags) -> "Recordings":
        stretches = ((name, 0.0, self.durations[name], label) for name in self.paths for label in tags[name])
        return Recordings(self.paths, self.durations, unchecked=event_table(stretches), tags=tags)

    def without_labels(self) -> "Recordings":
        return replace(self.with_only_tags({name: [EVERY_CLASS] for name in self.paths}), tags={})

    def tagged(self) -> "Recordings":
        return self.subset(self.tags)

    def unlabelled(self) -> "Recordings":
        rows = self.unchecked[(self.unchecked.event_label == EVERY_CLASS) & (self.unchecked.onset == 0)]
        whole = set(rows.filename[rows.offset >= rows.filename.map(self.durations).astype(float)])
        whole -= set(self.events.filename)
        return self.subset(name for name in self.paths if name in whole)

    def timed(self) -> "Recordings":
        """Those that are neither tagged nor unlabelled."""
        others = {*self.tags, *self.unlabelled().paths}
        return self.subset(name for name in self.paths if name not in others)

    def subset(self, names: Iterable[str]) -> "Recordings":
        return self.renamed({name: name for name in names})

    def renamed(self, names: dict[str, str]) -> "Recordings":
        """Keep the recordings in `names`, under their new names."""
        labels = Labels(self.events, list(names), self.unchecked).renamed(names)
        paths = {new: self.paths[name] for name, new in names.items()}
        durations = {new: self.durations[name] for name, new in names.items()}
        tags = {new: self.tags[name] for name, new in names.items() if name in self.tags}
        return Recordings(paths, durations, labels.events, labels.ignored, tags)

    @classmethod
    def join(cls, sets: Iterable["Recordings"]) -> "Recordings":
        """The sets one after another. Their names get the set's number as a folder, so that none clash."""
        parts = [one.renamed({name: f"{number}/{name}" for name in one.paths}) for number, one in enumerate(sets)]
        return cls(
            {name: path for one in parts for name, path in one.paths.items()},
            {name: seconds for one in parts for name, seconds in one.durations.items()},
            join_tables(one.events for one in parts),
            join_tables(one.unchecked for one in parts),
            {name: tags for one in parts for name, tags in one.tags.items()},
        )

    @classmethod
    def open(cls, folder: Path) -> "Recordings":
        durations = read_durations(folder / "durations.tsv")
        paths = {name: folder / "audio" / name for name in durations}
        stretches = folder / "unchecked.tsv"
        unchecked = read_labels(stretches).events if stretches.exists() else event_table()
        tags = read_tags(folder / "tags.tsv") if (folder / "tags.tsv").exists() else {}
        return cls(paths, durations, read_labels(folder / "labels.tsv").events, unchecked, tags)

    def save_tables(self, folder: Path) -> None:
        """The labels come last, so their presence means that the folder is whole."""
        write_durations(self.durations, folder / "durations.tsv")
        if len(self.unchecked):
            write_table(Labels(self.unchecked, []), folder / "unchecked.tsv")
        if self.tags:
            write_tags(self.tags, folder / "tags.tsv")
        write_table(Labels(self.events, list(self.durations)), folder / "labels.tsv")

    def converted(self, folder: Path, sample_rate: int, copy_all: bool = True) -> "Recordings":
        """Copies in `folder/audio` as WAV at `sample_rate`, which training can seek in exactly.

        Without `copy_all`, a file that is such a WAV already is used where it is.
        """
        names = {name: name if name.endswith(".wav") else f"{name}.wav" for name in self.paths}
        if len(set(names.values())) < len(names):
            names = {name: f"{name}.wav" for name in self.paths}
        renamed = self.renamed(names)
        copies = {}
        for name, source in tqdm(renamed.paths.items(), "converting", unit="file", leave=False, disable=None):
            if copy_all or not is_plain_wav(source) or audio_info(source).sample_rate != sample_rate:
                copies[name] = folder / "audio" / name
                with write_blocks(copies[name], sample_rate) as write:
                    for block in read_blocks(source, sample_rate):
                        write(block)
        return replace(renamed, paths=renamed.paths | copies)


def recordings_in(folder: Path) -> Recordings:
    """All the audio below a folder, with no events."""
    paths = audio_by_name(folder)
    return Recordings(paths, {name: audio_info(path).duration for name, path in paths.items()})


def labels_for(audio: Path, paths: Mapping[str, Path], source: Path, options: ReadOptions, say: Say) -> Labels:
    """Read labels, and give them the names of their recordings in `paths`. Says what is left unpaired."""
    labels = read_labels(source, options, paths)
    for note in labels.notes:
        say(note)
    matches = pair_names(labels, paths, source, say)
    if not matches:
        raise InputError(f"{source}: none of its recordings ({name_some(labels.files)}) is in {audio}")
    if missing := [name for name in labels.files if name not in matches]:
        say(f"Labels without audio, left out: {len(missing)} ({name_some(missing)})")
    labels = labels.renamed(matches)
    check_within_audio(labels.events, {name: audio_info(paths[name]).duration for name in labels.files}, source)
    unlisted = sorted(set(paths) - set(labels.files))
    if unlisted and options.unlisted_are_empty:
        say(f"Audio without labels, taken to have no events: {len(unlisted)} ({name_some(unlisted)})")
        return labels.with_empty_recordings(unlisted)
    if unlisted:
        hint = "If it has no events, give --unlisted empty"
        say(f"Audio without labels, left out: {len(unlisted)} ({name_some(unlisted)}). {hint}")
    return labels


def _inside_audio(events: pd.DataFrame, durations: Mapping[str, float], source: Path, say: Say) -> pd.DataFrame:
    """Cut events at their recording's end. One with no length is kept only if its class is one of points."""
    ends = events.filename.map(durations).astype(float)
    if points := point_classes(events):
        say(f"Classes of points, which are learned and reported as onsets alone: {name_some(points)}")
    is_point = events.event_label.isin(points)
    events = events.assign(offset=events.offset.mask(is_point, events.onset))
    if (late := events.offset > ends + 0.001).any():
        say(f"Events past the end, cut there: {late.sum()} (in {name_some(events.filename[late].unique())})")
    events = events.assign(offset=events.offset.clip(upper=ends))
    if (empty := (events.offset < events.onset) | ((events.offset == events.onset) & ~is_point)).any():
        say(f"Events with no length inside their audio, left out: {empty.sum()}")
    return events[~empty].reset_index(drop=True)


def labelled_recordings(audio: Path, source: Path, say: Say, options: ReadOptions | None = None) -> Recordings:
    """Pair labels with the audio below a folder, and say what does not fit."""
    paths = audio_by_name(audio)
    labels = labels_for(audio, paths, source, options or ReadOptions(), say)
    say(f"Read {len(labels.events)} events in {len(labels.files)} recordings")
    if unnamed := (labels.events.event_label == "").sum():
        say(f"Events without a label, given the class {UNNAMED_CLASS!r}: {unnamed}")
    if len(labels.ignored):
        say(f"Ignored stretches, which add no loss: {len(labels.ignored)}")
    durations = {name: audio_info(paths[name]).duration for name in sorted(labels.files)}
    events = _inside_audio(labels.with_named_classes().events[COLUMNS], durations, source, say)
    return Recordings({name: paths[name] for name in durations}, durations, events, labels.ignored[COLUMNS])
