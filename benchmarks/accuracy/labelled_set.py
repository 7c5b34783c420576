"""Recordings with their reference events, and a detector's scores on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import rawsed
from benchmarks.accuracy.splits import Part
from rawsed.evaluation.bootstrap import f1_samples, redrawn
from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.tolerances import Tolerances

RESAMPLES = 400


def average_precision(scores: pd.Series, is_present: pd.Series) -> float:
    """The mean of the precisions at each positive's score. Equal scores are accepted together."""
    accepted = scores.rank(method="max", ascending=False)[is_present]
    hits = scores[is_present].rank(method="max", ascending=False)
    return float((hits / accepted).mean())


@dataclass(frozen=True)
class LabelledSet:
    paths: dict[str, Path]
    events: pd.DataFrame

    @classmethod
    def read(cls, part: Part) -> "LabelledSet":
        events = rawsed.read_labels(part.labels)
        names = sorted({*events.filename, *events.attrs["empty_recordings"]})
        return cls({name: part.audio / name for name in names}, events)

    def detections(self, detector: rawsed.Detector, copies: Sequence[Path] = ()) -> pd.DataFrame:
        """The events found in the recordings, or in a copy of each, under the recordings' names."""
        paths = list(copies or self.paths.values())
        names = {path.name: name for path, name in zip(paths, self.paths, strict=True)}
        found = detector.detect(paths)
        return found.assign(filename=found.filename.map(names))

    def f1(self, detections: pd.DataFrame, average: str, collar: float) -> float:
        return FScores(self.events, detections, Tolerances(collar)).summary()[f"event_f1_{average}"]

    def f1_samples(self, detections: pd.DataFrame, average: str, collar: float) -> list[float]:
        """The F1 in bootstrap resamples of the recordings."""
        weights = pd.DataFrame(redrawn(len(self.paths), RESAMPLES), columns=list(self.paths))
        sides = [(self.events, detections)]
        if average == "macro":
            sides = [
                (own, detections[detections.event_label == name]) for name, own in self.events.groupby("event_label")
            ]
        counts = [FScores(*pair, Tolerances(collar)).events_by_recording for pair in sides]
        return np.mean([f1_samples(one, weights) for one in counts], 0).tolist()

    def clip_map(self, detector: rawsed.Detector) -> float:
        """The mean average precision of each clip's highest unsmoothed score, over the reference's classes."""
        names = list(self.paths)
        is_present = pd.crosstab(self.events.filename, self.events.event_label).reindex(names, fill_value=0) > 0
        peaks = [detector.scores(path, smooth=False)[detector.classes].max() for path in self.paths.values()]
        scores = pd.DataFrame(peaks, names).reindex(columns=is_present.columns, fill_value=0.0)
        return float(np.mean([average_precision(scores[label], is_present[label]) for label in is_present]))
