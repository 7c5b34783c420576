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


def hold_out(recordings: Recordings, scratch: Path, seed: int, say: Say) -> tuple[Recordings, Recordings]:
    """Split off about 15 % for validation, with every class on both sides where that is possible.

    Copies of one file stay together. If no recording can be spared, the end of each is held out instead, and
    the two parts are written to `scratch`.
    """
    copies = defaultdict(list)
    for name, path in recordings.paths.items():
        copies[content_hash(path)].append(name)
    groups = list(copies.values())
    groups = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    table = pd.crosstab(recordings.events.filename, recordings.events.event_label)
    rows = dict(zip(table.index, table.to_numpy(), strict=True))
    nothing = np.zeros(table.shape[1], int)
    # One column per class, then one for seconds.
    amounts = np.array(
        [sum(np.r_[rows.get(name, nothing), recordings.durations[name]] for name in group) for group in groups]
    )
    shares = amounts / amounts.sum(0)
    held = np.zeros(len(groups), bool)
    taken = np.zeros(amounts.shape[1])
    for column in [*np.argsort(amounts[:, :-1].sum(0)), -1]:  # the rarest class chooses first
        for index in np.flatnonzero(shares[:, column] * ~held):
            wanted = taken[column] < (_SHARE if column == -1 else _SHARE / 2)
            if wanted and (taken + shares[index] <= np.r_[np.full(len(nothing), 0.5), _MOST_SHARE]).all():
                held[index] = True
                taken = taken + shares[index]
    if not taken[:-1].any():
        say("Too few recordings to hold any out, so the last fifth of each is the validation data")
        return _split_in_time(recordings, scratch)
    sides = (
        [name for group, out in zip(groups, held, strict=True) if out == side for name in group] for side in (0, 1)
    )
    train, validation = (recordings.subset(sorted(names)) for names in sides)
    return train, validation


def _between(events: pd.DataFrame, durations: dict[str, float], first: float, last: float) -> pd.DataFrame:
    """The parts of the events between two shares of their recording, timed from the first."""
    lengths = events.filename.map(durations).astype(float)
    times = {edge: events[edge].clip(first * lengths, last * lengths) - first * lengths for edge in ("onset", "offset")}
    return events.assign(**times)[times["offset"] > times["onset"]].reset_index(drop=True)


def _split_in_time(recordings: Recordings, scratch: Path) -> tuple[Recordings, Recordings]:
    parts = []
    for side, (first, last) in enumerate(((0.0, 0.8), (0.8, 1.0))):
        paths = {name: scratch / str(side) / f"{index}.wav" for index, name in enumerate(recordings.paths)}
        for name, source in recordings.paths.items():
            info = audio_info(source)
            position = 0
            with write_blocks(paths[name], info.sample_rate) as write:
                for block in read_blocks(source, info.sample_rate):
                    write(block[slice(*(max(round(share * info.samples) - position, 0) for share in (first, last)))])
                    position += len(block)
        durations = {name: seconds * (last - first) for name, seconds in recordings.durations.items()}
        events = _between(recordings.events, recordings.durations, first, last)
        unchecked = _between(recordings.unchecked, recordings.durations, first, last)
        parts.append(Recordings(paths, durations, events, unchecked))
    return parts[0], parts[1]
