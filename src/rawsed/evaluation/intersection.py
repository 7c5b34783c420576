"""Counting hits, false alarms and cross-triggers by PSDS's intersection criteria.

These are psds_eval's counts, and tests hold the two together. Its own counting joins every detection with every
event of the same recording, which is slow at 50 thresholds and quadratic on long recordings.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rawsed.evaluation.pairs import expand_ranges, sort_key
from rawsed.labels.table import merge_overlaps


@dataclass(frozen=True)
class Criteria:
    """How much detections and events must overlap to count."""

    detection: float  # DTC: the share of a detection that events of its class must cover
    ground_truth: float  # GTC: the share of an event that such detections must cover
    cross_trigger: float = 0.3  # CTTC: the share of a false alarm that another class must cover


@dataclass(frozen=True)
class Occurrences:
    """The recording and class of each event, hit or false alarm. The recordings are kept for the bootstrap."""

    recordings: np.ndarray
    labels: np.ndarray
    classes: int

    def by_class(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The count in each class. `weights` say how often each recording counts."""
        own_weights = None if weights is None else weights[self.recordings]
        return np.bincount(self.labels, own_weights, self.classes)


@dataclass(frozen=True)
class Counts:
    """The outcome of one operating point."""

    hits: Occurrences
    false_alarms: Occurrences
    cross_triggers: np.ndarray  # by detected class and reference class


class Reference:
    """Reference events with each class's overlaps merged. Only classes that occur are scored."""

    def __init__(self, events: pd.DataFrame, durations: Mapping[str, float]) -> None:
        merged = merge_overlaps(events[events.offset > events.onset])
        self.classes = sorted(set(merged.event_label))
        self.names = pd.Index(list(durations))
        self.durations = np.array(list(durations.values()))
        recordings, onsets, offsets, labels = self._columns(merged)
        order = np.lexsort((onsets, recordings))
        self.tracks = [(recordings[rows], onsets[rows], offsets[rows]) for rows in self._by_class(order, labels)]
        self.events = Occurrences(recordings, labels, len(self.classes))
        self.seconds = np.array([(offsets - onsets).sum() for _, onsets, offsets in self.tracks])

    def _by_class(self, order: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
        return [order[labels[order] == index] for index in range(len(self.classes))]

    def _columns(self, events: pd.DataFrame) -> list[np.ndarray]:
        """The recording numbers, onsets, offsets and class numbers of the events that can be scored."""
        recordings = self.names.get_indexer(events.filename)
        labels = pd.Index(self.classes).get_indexer(events.event_label)
        onsets = events.onset.to_numpy(float)
        offsets = events.offset.to_numpy(float)
        known = (recordings >= 0) & (labels >= 0) & (offsets > onsets)
        return [column[known] for column in (recordings, onsets, offsets, labels)]

    def count(self, detections: pd.DataFrame, criteria: Criteria) -> Counts:
        """The hits, false alarms and cross-triggers among the detections. Those of one class must not overlap."""
        recordings, onsets, offsets, labels = self._columns(detections)
        classes = len(self.classes)
        lengths = offsets - onsets
        onset_keys = sort_key(recordings, onsets)
        offset_keys = sort_key(recordings, offsets)
        covered = np.zeros((len(labels), classes))  # the share of each detection that each class's events cover
        hits = []
        for index, (files, starts, ends) in enumerate(self.tracks):
            firsts = np.searchsorted(sort_key(files, ends), onset_keys, "right")
            stops = np.searchsorted(sort_key(files, starts), offset_keys)
            found, event = expand_ranges(firsts, stops)  # each pair of a detection and an event that overlap
            shared = np.minimum(offsets[found], ends[event]) - np.maximum(onsets[found], starts[event])
            covered[:, index] = np.bincount(found, shared / lengths[found], len(labels))
            valid = (labels[found] == index) & (covered[found, index] >= criteria.detection)
            coverage = np.bincount(event[valid], (shared / (ends - starts)[event])[valid])
            hits.append(files[np.flatnonzero(coverage >= criteria.ground_truth)])
        false = covered[np.arange(len(labels)), labels] < criteria.detection
        cross_triggers = np.zeros((classes, classes))
        np.add.at(cross_triggers, labels[false], covered[false] >= criteria.cross_trigger)
        np.fill_diagonal(cross_triggers, 0)
        false &= onsets < self.durations[recordings]
        hit_labels = np.repeat(np.arange(classes), list(map(len, hits)))
        false_alarms = Occurrences(recordings[false], labels[false], classes)
        all_hits = Occurrences(np.concatenate(hits), hit_labels, classes)
        return Counts(all_hits, false_alarms, cross_triggers)

    def f1(self, counts: Counts) -> np.ndarray:
        """Each class's F1. One that is never detected scores 0."""
        hits = counts.hits.by_class()
        return 2 * hits / (hits + self.events.by_class() + counts.false_alarms.by_class())
