"""Labelled recordings: audio files with their events and durations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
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
from rawsed.labels.table import COLUMNS, UNNAMED_CLASS, Labels, event_table
from rawsed.labels.writing import write_durations, write_table


@dataclass(frozen=True)
class Recordings:
    """Audio files by name. Saved, it is a folder with `audio/`, `labels.tsv` and `durations.tsv`."""

    paths: dict[str, Path]
    durations: dict[str, float]
    events: pd.DataFrame

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.events.event_label))

    def subset(self, names: Iterable[str]) -> "Recordings":
        durations = {name: self.durations[name] for name in names}
        events = self.events[self.events.filename.isin(durations)].reset_index(drop=True)
        return Recordings({name: self.paths[name] for name in durations}, durations, events)

    @classmethod
    def open(cls, folder: Path) -> "Recordings":
        durations = read_durations(folder / "durations.tsv")
        paths = {name: folder / "audio" / name for name in durations}
        return cls(paths, durations, read_labels(folder / "labels.tsv").events)

    def save_tables(self, folder: Path) -> None:
        """The labels come last, so their presence means that the folder is whole."""
        write_durations(self.durations, folder / "durations.tsv")
        write_table(Labels(self.events, list(self.durations)), folder / "labels.tsv")

    def converted(self, folder: Path, sample_rate: int, copy_all: bool = True) -> "Recordings":
        """Copies in `folder/audio` as WAV at `sample_rate`, which training can seek in exactly.

        Without `copy_all`, a file that is such a WAV already is used where it is.
        """
        names = {name: name if name.endswith(".wav") else f"{name}.wav" for name in self.paths}
        if len(set(names.values())) < len(names):
            names = {name: f"{name}.wav" for name in self.paths}
        paths = {new: folder / "audio" / new for new in names.values()}
        for name, source in tqdm(self.paths.items(), "converting", unit="file", leave=False, disable=None):
            if not copy_all and is_plain_wav(source) and audio_info(source).sample_rate == sample_rate:
                paths[names[name]] = source
                continue
            with write_blocks(paths[names[name]], sample_rate) as write:
                for block in read_blocks(source, sample_rate):
                    write(block)
        durations = {new: self.durations[name] for name, new in names.items()}
        return Recordings(paths, durations, Labels(self.events, list(names)).renamed(names).events)


def unlabelled_recordings(folder: Path) -> Recordings:
    paths = audio_by_name(folder)
    return Recordings(paths, {name: audio_info(path).duration for name, path in paths.items()}, event_table())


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
    """Cut events at their recording's end, and leave out those that then have no length."""
    ends = events.filename.map(durations).astype(float)
    if len(events) and (events.offset == events.onset).all():
        raise InputError(f"{source}: its {len(events)} events were read as points; training needs events with lengths")
    if (late := events.offset > ends + 0.001).any():
        say(f"Events past the end, cut there: {late.sum()} (in {name_some(events.filename[late].unique())})")
    events = events.assign(offset=events.offset.clip(upper=ends))
    if (empty := events.offset <= events.onset).any():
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
        say(f"Ignored stretches, which training takes for background: {len(labels.ignored)}")
    durations = {name: audio_info(paths[name]).duration for name in sorted(labels.files)}
    events = _inside_audio(labels.with_named_classes().events[COLUMNS], durations, source, say)
    return Recordings({name: paths[name] for name in durations}, durations, events)
