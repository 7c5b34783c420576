"""Holding out validation data by recording."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from rawsed.audio.reading import audio_info, read_blocks
from rawsed.audio.writing import write_blocks
from rawsed.errors import Say
from rawsed.files import content_hash
from rawsed.labels.recordings import Recordings

_SHARE = 0.15
_MOST_SHARE = 0.4
_MOST_OF_A_CLASS = 0.5
_FEWEST_TO_SPARE_ONE = 10  # with fewer recordings, each may be the only one of its kind
_SMALL_SET_SECONDS = 3600
_PARTS_IN_TIME = ((0.0, 0.8), (0.8, 1.0))


def _shuffled_groups(recordings: Recordings, seed: int) -> list[list[str]]:
    """The recordings' names, with copies of one file together."""
    copies = defaultdict(list)
    for name, path in recordings.paths.items():
        copies[content_hash(path)].append(name)
    groups = list(copies.values())
    return [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]


def _amounts(recordings: Recordings, groups: list[list[str]]) -> np.ndarray:
    """A row for each group: its count of each class's events, and then its seconds."""
    table = pd.crosstab(recordings.events.filename, recordings.events.event_label)
    counts = dict(zip(table.index, table.to_numpy(), strict=True))
    none = np.zeros(table.shape[1], int)
    rows = {name: np.r_[counts.get(name, none), seconds] for name, seconds in recordings.durations.items()}
    return np.array([sum(rows[name] for name in group) for group in groups])


def _choose(amounts: np.ndarray) -> np.ndarray:
    """Which groups to hold out. The rarest class chooses first, and the seconds last."""
    shares = amounts / amounts.sum(0)
    limits = np.r_[np.full(amounts.shape[1] - 1, _MOST_OF_A_CLASS), _MOST_SHARE]
    held = np.zeros(len(amounts), bool)
    taken = np.zeros(amounts.shape[1])
    for column in [*np.argsort(amounts[:, :-1].sum(0)), -1]:
        wanted = _SHARE if column == -1 else _SHARE / 2
        for index in np.flatnonzero(shares[:, column] * ~held):
            if taken[column] < wanted and (taken + shares[index] <= limits).all():
                held[index] = True
                taken += shares[index]
    return held


def hold_out(recordings: Recordings, scratch: Path, seed: int, say: Say) -> tuple[Recordings, Recordings]:
    """Split off about 15 % for validation, with every class on both sides where that is possible.

    Copies of one file stay together. If the set is small or no recording can be spared, the end of each is held out
    instead, and the two parts are written to `scratch`.
    """
    groups = _shuffled_groups(recordings, seed)
    amounts = _amounts(recordings, groups)
    held = _choose(amounts)
    is_small = len(groups) < _FEWEST_TO_SPARE_ONE and sum(recordings.durations.values()) < _SMALL_SET_SECONDS
    if (is_small and _can_split_in_time(recordings)) or not amounts[held, :-1].any():
        say("Too few recordings to hold any out, so the last fifth of each is the validation data")
        return _split_in_time(recordings, scratch)
    validation = {name for index in np.flatnonzero(held) for name in groups[index]}
    return recordings.subset(sorted(recordings.paths.keys() - validation)), recordings.subset(sorted(validation))


def _between(events: pd.DataFrame, durations: dict[str, float], first: float, last: float) -> pd.DataFrame:
    """The parts of the events between two shares of their recording, timed from the first."""
    lengths = events.filename.map(durations).astype(float)
    times = {edge: events[edge].clip(first * lengths, last * lengths) - first * lengths for edge in ("onset", "offset")}
    is_point_inside = (events.offset == events.onset) & events.onset.between(first * lengths, last * lengths, "left")
    return events.assign(**times)[(times["offset"] > times["onset"]) | is_point_inside].reset_index(drop=True)


def _can_split_in_time(recordings: Recordings) -> bool:
    """Whether that leaves every class to train on, and some event to validate on."""
    train, validation = (_between(recordings.events, recordings.durations, *part) for part in _PARTS_IN_TIME)
    return set(train.event_label) == set(recordings.classes) and not validation.empty


def _split_in_time(recordings: Recordings, scratch: Path) -> tuple[Recordings, Recordings]:
    parts = []
    for side, (first, last) in enumerate(_PARTS_IN_TIME):
        paths = {name: scratch / str(side) / f"{index}.wav" for index, name in enumerate(recordings.paths)}
        for name, source in recordings.paths.items():
            info = audio_info(source)
            start = round(first * info.samples)
            end = round(last * info.samples)
            position = 0
            with write_blocks(paths[name], info.sample_rate) as write:
                for block in read_blocks(source, info.sample_rate):
                    write(block[max(start - position, 0) : max(end - position, 0)])
                    position += len(block)
        durations = {name: seconds * (last - first) for name, seconds in recordings.durations.items()}
        events = _between(recordings.events, recordings.durations, first, last)
        unchecked = _between(recordings.unchecked, recordings.durations, first, last)
        parts.append(Recordings(paths, durations, events, unchecked))
    return parts[0], parts[1]
