"""From smoothed scores to events."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rawsed.detection.scores import Scores

Found = tuple[str, float, float, str, float]  # a row of the event table, with its confidence
_COLUMN_TYPES = {"filename": object, "onset": float, "offset": float, "event_label": object, "confidence": float}
_ROUNDING = 1e-9
_NO_SPANS = np.zeros((0, 4))
# The columns of an array of runs.
_FIRST, _END, _PEAK = range(3)


def found_table(rows: Iterable[Found]) -> pd.DataFrame:
    """An event table with a column of confidences."""
    listed = list(rows)
    columns = zip(*listed, strict=True) if listed else [()] * len(_COLUMN_TYPES)
    typed = zip(_COLUMN_TYPES.items(), columns, strict=True)
    return pd.DataFrame({name: np.array(column, kind) for (name, kind), column in typed})


@dataclass(frozen=True)
class Rule:
    """How one class's scores become events, in this order."""

    threshold: float = 0.5  # an event must reach this score
    low_threshold: float | None = None  # and extends both ways while the score stays at or above this one
    min_gap: float = 0.0  # shorter gaps, in seconds, are filled
    min_length: float = 0.0  # shorter events are dropped
    as_point: bool = False  # what is left is reported as the instant at its middle

    @property
    def floor(self) -> float:
        return self.threshold if self.low_threshold is None else min(self.low_threshold, self.threshold)


def _runs(scores: np.ndarray, floor: float) -> np.ndarray:
    """Rows of first frame, end frame and peak for the stretches at or above `floor`."""
    edges = np.flatnonzero(np.diff(scores >= np.float32(floor), prepend=False, append=False))
    starts = edges[::2]
    ends = edges[1::2]
    return np.column_stack([starts, ends, np.maximum.reduceat(scores, starts)]).astype(float)


def _gaps(runs: np.ndarray) -> np.ndarray:
    """The frames between each run and the next."""
    return runs[1:, _FIRST] - runs[:-1, _END]


def _join(runs: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """Merge each run with the one before it where `joined`, which has one entry per gap."""
    if not joined.any():
        return runs
    firsts = np.flatnonzero(np.r_[True, ~joined])
    ends_and_peaks = np.maximum.reduceat(runs[:, _END:], firsts)
    return np.column_stack([runs[firsts, _FIRST], ends_and_peaks])


class Timeline:
    """Recordings laid end to end with a spare frame after each, so that all are decoded in one pass."""

    def __init__(
        self, classes: Sequence[str], hop: float, durations: Mapping[str, float], frames: Sequence[int]
    ) -> None:
        self.classes = classes
        self.hop = hop
        self.names = np.array(list(durations), object)
        self.durations = np.array(list(durations.values()))
        self.firsts = np.cumsum([0, *(count + 1 for count in frames)])[:-1]

    def recording_of(self, runs: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.firsts, runs[:, _FIRST], "right") - 1

    def spans(self, runs: np.ndarray, rule: Rule) -> np.ndarray:
        """Rows of recording index, onset, offset and peak score, from one class's runs above the rule's floor."""
        runs = _join(runs, _gaps(runs) == 0)
        runs = runs[runs[:, _PEAK] >= np.float32(rule.threshold)]
        close = _gaps(runs) * self.hop < rule.min_gap - _ROUNDING
        in_one_recording = np.diff(self.recording_of(runs)) == 0
        runs = _join(runs, close & in_one_recording)
        recordings = self.recording_of(runs)
        frames = runs[:, :_PEAK] - self.firsts[recordings, None]
        ends = np.floor(self.durations[recordings, None] * 1e6 + 1e-3) / 1e6  # still inside when written to six places
        times = np.minimum(np.round(frames * self.hop, 6), ends)
        long_enough = times[:, 1] - times[:, 0] >= max(rule.min_length - _ROUNDING, _ROUNDING)
        if rule.as_point:
            times[:] = np.round(times.mean(1, keepdims=True), 6)
        return np.column_stack([recordings, times, runs[:, _PEAK]])[long_enough]

    def found(self, runs: Sequence[np.ndarray], rules: Sequence[Rule]) -> list[Found]:
        """The events in each class's runs, ordered by recording and onset."""
        by_class = [self.spans(own, rule) if len(own) else _NO_SPANS for own, rule in zip(runs, rules, strict=True)]
        spans = np.concatenate(by_class)
        labels = np.repeat(np.array(self.classes, object), list(map(len, by_class)))
        order = np.lexsort((spans[:, 1], spans[:, 0]))
        recordings, onsets, offsets, peaks = spans[order].T
        columns = self.names[recordings.astype(int)], onsets, offsets, labels[order], peaks
        return list(zip(*(column.tolist() for column in columns), strict=True))


class Decoder:
    """Decodes the same scores under any number of rules."""

    def __init__(self, scores: Scores) -> None:
        durations = {name: scores.durations[name] for name in scores.values}
        frames = [len(one) for one in scores.values.values()]
        self.timeline = Timeline(scores.classes, scores.hop, durations, frames)
        spare = np.full((1, len(scores.classes)), -np.inf, np.float32)
        parts = [part for one in scores.values.values() for part in (one, spare)]
        self.tracks = np.concatenate(parts).T.copy()  # (classes, frames)

    def spans(self, index: int, rule: Rule) -> np.ndarray:
        return self.timeline.spans(_runs(self.tracks[index], rule.floor), rule)

    def events(self, rules: Sequence[Rule]) -> pd.DataFrame:
        runs = [_runs(track, rule.floor) for track, rule in zip(self.tracks, rules, strict=True)]
        return found_table(self.timeline.found(runs, rules))

    def at(self, threshold: float) -> pd.DataFrame:
        return self.events([Rule(threshold)] * len(self.tracks))


def stream_runs(blocks: Iterable[np.ndarray], rules: Sequence[Rule]) -> list[np.ndarray]:
    """Each class's runs in one recording's blocks of scores, for `Timeline.found`. The scores are not kept."""
    parts = [[np.zeros((0, 3))] for _ in rules]
    first = 0
    floors = np.array([rule.floor for rule in rules], np.float32)
    for block in blocks:
        for index in np.flatnonzero((block >= floors).any(0)):
            parts[index].append(_runs(block[:, index], floors[index]) + np.array([first, first, 0]))
        first += len(block)
    return [np.concatenate(part) for part in parts]
