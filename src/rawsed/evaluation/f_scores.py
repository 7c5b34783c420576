"""Event-based and segment-based scores.

Events and segments are counted here, in a time that follows the number of events, and sed_eval turns the counts into
scores. Its own counting visits every segment and compares all events with all; tests hold the two equal.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rawsed.compatibility import import_sed_eval
from rawsed.evaluation.matching import Targets
from rawsed.evaluation.tolerances import Tolerances

sed_eval = import_sed_eval()


@dataclass(frozen=True)
class Tally:
    """By class or by recording, the hits among the reference's and the system's events or segments."""

    hits: np.ndarray
    reference: np.ndarray
    system: np.ndarray

    @property
    def precision(self) -> np.ndarray:
        return self.hits / np.maximum(self.system, 1)

    @property
    def recall(self) -> np.ndarray:
        return self.hits / np.maximum(self.reference, 1)

    @property
    def f1(self) -> np.ndarray:
        return np.array([sed_eval.metric.f_measure(*pair) for pair in zip(self.precision, self.recall, strict=True)])

    def averages(self, prefix: str) -> dict[str, float]:
        """The micro and macro F1. The macro F1 is over the reference's classes, and one never detected scores 0."""
        pooled = Tally(*(counts.sum(keepdims=True) for counts in (self.hits, self.reference, self.system)))
        macro = self.f1[self.reference > 0].mean()
        return {f"{prefix}_f1_micro": float(pooled.f1[0]), f"{prefix}_f1_macro": float(macro)}


class _Counted(NamedTuple):
    """Events or runs of segments: each one's recording, its class, and what it adds to the counts of a `Tally`."""

    recordings: np.ndarray
    labels: np.ndarray
    hits: np.ndarray
    reference: np.ndarray
    system: np.ndarray

    def tally(self, groups: np.ndarray, count: int) -> Tally:
        amounts = (self.hits, self.reference, self.system)
        return Tally(*(np.bincount(groups, amount, count).astype(np.int64) for amount in amounts))

    def by_recording(self, names: pd.Index) -> pd.DataFrame:
        tally = self.tally(self.recordings, len(names))
        columns = {"hits": tally.hits, "both_sides": tally.reference + tally.system}
        return pd.DataFrame(columns, names, dtype=float)


class _Events(NamedTuple):
    """The events of both sides, with recordings and classes as numbers."""

    recordings: np.ndarray
    labels: np.ndarray
    onsets: np.ndarray
    offsets: np.ndarray
    in_reference: np.ndarray


def _count_events(events: _Events, classes: int, tolerances: Tolerances) -> _Counted:
    groups = events.recordings * classes + events.labels
    detected = ~events.in_reference
    targets = Targets(*(column[events.in_reference] for column in (groups, events.onsets, events.offsets)))
    hits = np.zeros(len(detected), bool)
    hits[detected] = targets.matched(groups[detected], events.onsets[detected], events.offsets[detected], tolerances)
    return _Counted(events.recordings, events.labels, hits, events.in_reference, detected)


def _count_segments(events: _Events, seconds: float) -> tuple[_Counted, int]:
    """The runs of segments between the events' edges, and the sum over segments of the larger side's active classes.

    Every class is inactive after its last edge, so nothing is counted from one class or recording to the next.
    """
    firsts = np.floor(events.onsets / seconds)
    ends = np.maximum(np.ceil(events.offsets / seconds), firsts + (events.offsets == events.onsets))
    edges = np.concatenate([firsts, ends])
    steps = np.repeat([1, -1], len(firsts))  # an event's first edge makes its class active, and its second ends that
    recordings = np.tile(events.recordings, 2)
    labels = np.tile(events.labels, 2)
    in_reference = np.tile(events.in_reference, 2)

    order = np.lexsort((edges, labels, recordings))
    edges = edges[order]
    recordings = recordings[order]
    labels = labels[order]
    reference = np.cumsum((steps * in_reference)[order]) > 0
    system = np.cumsum((steps * ~in_reference)[order]) > 0
    lengths = np.diff(edges, append=0)
    counted = _Counted(recordings, labels, lengths * (reference & system), lengths * reference, lengths * system)

    in_time = np.lexsort((edges, recordings))
    active_classes = (np.cumsum(np.diff(side.astype(int), prepend=0)[in_time]) for side in (reference, system))
    larger_side = np.maximum(*active_classes) @ np.diff(edges[in_time], append=0)
    return counted, int(larger_side)


class FScores:
    """Scores at one operating point. Detections of a class that the reference lacks count in the micro averages."""

    def __init__(self, reference: pd.DataFrame, estimate: pd.DataFrame, tolerances: Tolerances) -> None:
        def joined(column: str, kind: type) -> np.ndarray:
            return np.concatenate([side[column].to_numpy(kind) for side in (reference, estimate)])

        recordings, names = pd.factorize(joined("filename", object))
        labels, classes = pd.factorize(joined("event_label", object), sort=True)
        in_reference = np.arange(len(labels)) < len(reference)
        both = _Events(recordings, labels, joined("onset", float), joined("offset", float), in_reference)
        events = _count_events(both, len(classes), tolerances)
        segments, self._larger_side = _count_segments(both, tolerances.segment)
        self.classes: list[str] = classes.tolist()
        self.events = events.tally(events.labels, len(classes))
        self.segments = segments.tally(segments.labels, len(classes))
        self.events_by_recording = events.by_recording(pd.Index(names))
        self.segments_by_recording = segments.by_recording(pd.Index(names))

    @property
    def segment_error_rate(self) -> float:
        hits = int(self.segments.hits.sum())
        reference = int(self.segments.reference.sum())
        system = int(self.segments.system.sum())
        deletions = self._larger_side - system
        insertions = self._larger_side - reference
        rates = (
            sed_eval.metric.substitution_rate(reference, reference - hits - deletions),
            sed_eval.metric.deletion_rate(reference, deletions),
            sed_eval.metric.insertion_rate(reference, insertions),
        )
        return float(sed_eval.metric.error_rate(*rates))

    def by_class(self) -> dict[str, dict[str, float]]:
        columns = {
            "events": self.events.reference,
            "detections": self.events.system,
            "event_f1": self.events.f1,
            "event_precision": self.events.precision,
            "event_recall": self.events.recall,
            "segment_f1": self.segments.f1,
        }
        return {
            name: {key: values[index].item() for key, values in columns.items()}
            for index, name in enumerate(self.classes)
        }

    def summary(self) -> dict[str, float]:
        averages = self.events.averages("event") | self.segments.averages("segment")
        return averages | {"segment_error_rate": self.segment_error_rate}
