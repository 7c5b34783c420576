"""The parts of reading labels that only the recordings can settle."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rawsed.audio.reading import AudioInfo, audio_info
from rawsed.errors import InputError
from rawsed.labels.names import match_names
from rawsed.labels.pairing import pair_names
from rawsed.labels.table import Labels, join_tables
from rawsed.labels.tabular import ENDS_IN, IN_SAMPLES


class _Recordings:
    """The recordings that labels are about, by the names that the labels use."""

    def __init__(self, labels: Labels, audio: Mapping[str, Path], source: Path) -> None:
        self.audio = audio
        self.source = source
        self.matches = pair_names(labels, audio, source, say=lambda message: None)

    def info(self, name: str, need: str) -> AudioInfo:
        """The recording's format and length. `need` says what they are needed for, in case it is missing."""
        match = self.matches.get(name) or match_names([name], self.audio, self.source).get(name)
        if match is None:
            hint = "which is not among the recordings" if self.audio else "so give the recordings with --audio"
            raise InputError(f"{self.source}: {need} of {name}, {hint}")
        return audio_info(self.audio[match])


def _in_seconds(events: pd.DataFrame, recordings: _Recordings) -> pd.DataFrame:
    if IN_SAMPLES not in events:
        return events
    counted = events[IN_SAMPLES].notna()
    names = events.filename[counted].unique()
    rates = {name: recordings.info(name, "times in samples need the sample rate").sample_rate for name in names}
    divisors = events.filename.map(rates).where(counted, 1).astype(float)
    converted = events.assign(onset=events.onset / divisors, offset=events.offset / divisors)
    return converted.drop(columns=IN_SAMPLES)


def _split_between_files(labels: Labels, recordings: _Recordings) -> Labels:
    """Turn each selection that runs from one file into the next into an event in each."""
    events = labels.events.copy()
    runs_on = events[ENDS_IN].notna()
    crossing = events[runs_on]
    need = "a selection runs on into another file, and splitting it needs the length"
    ends = crossing.filename.map(lambda name: recordings.info(name, need).duration)
    rest = crossing.assign(filename=crossing[ENDS_IN], onset=0.0, offset=crossing.offset - ends)
    for name, offset in zip(rest.filename, rest.offset, strict=True):
        if offset > recordings.info(name, need).duration + 0.01:
            raise InputError(f"{recordings.source}: the selection that ends in {name} spans three files; split it")
    events.loc[runs_on, "offset"] = crossing.offset.clip(upper=ends)
    joined = join_tables([events, rest[rest.offset > 0]]).drop(columns=ENDS_IN)
    return replace(
        labels.with_empty_recordings(rest.filename),
        events=joined,
        notes=[*labels.notes, f"{recordings.source}: {len(rest)} selections run into the next file and were split"],
        foreign_paths=labels.foreign_paths | frozenset(rest.filename if labels.foreign_paths else ()),
    )


def check_within_audio(events: pd.DataFrame, durations: Mapping[str, float], source: Path) -> None:
    """Refuse a table with most events past their recording's end, as its times were misread. A few are slips."""
    ends = events.filename.map(durations).astype(float)
    outside = (events.onset >= ends) | (events.offset > 10 * ends)
    if 2 * outside.sum() > len(events):
        raise InputError(
            f"{source}: {outside.sum()} of its {len(events)} events lie beyond the end of their recording. "
            "Times must count from its start; if they are not in seconds, give --time-unit"
        )


def settle_with_audio(labels: Labels, doubts: Mapping[str, str], audio: Mapping[str, Path], source: Path) -> Labels:
    """Convert samples to seconds and split selections that span two files.

    `doubts` has the error for each table that may name its recordings in an unknown column. A table that is named
    after one of the recordings does not.
    """
    if not doubts and not {IN_SAMPLES, ENDS_IN} & {*labels.events, *labels.ignored}:
        return labels
    recordings = _Recordings(labels, audio, source)
    for name, doubt in doubts.items():
        if name not in recordings.matches:
            raise InputError(doubt)
    events = _in_seconds(labels.events, recordings)
    ignored = _in_seconds(labels.ignored, recordings)
    labels = replace(labels, events=events, ignored=ignored)
    return _split_between_files(labels, recordings) if ENDS_IN in labels.events else labels
