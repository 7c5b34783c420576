"""Choosing each class's post-processing by its event F1 on validation data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rawsed.detection.decoding import Decoder, Rule
from rawsed.detection.scores import Scores
from rawsed.detection.smoothing import Box, Smoothing
from rawsed.evaluation.matching import Targets
from rawsed.evaluation.tolerances import Tolerances

_THRESHOLDS = np.round(np.arange(0.15, 0.96, 0.05), 2).tolist()
_SHAPES = ((5, 0.2), (3, 0.4), (1, 0.2), (1, 0.4), (1, 0.7))  # step and share; later ones part closer events
_WORTH_A_CHANGE = 0.02  # in F1, so that chance does not choose the shape
_TIGHT_COLLAR_FRAMES = 2.5


class ClassReference:
    """One class's events, for scoring thousands of candidate rules."""

    def __init__(self, events: pd.DataFrame, name: str, recordings: Sequence[str]) -> None:
        own = events[events.event_label == name]
        indices = pd.Index(recordings).get_indexer(own.filename)
        self.targets = Targets(indices, own.onset.to_numpy(), own.offset.to_numpy())
        self.lengths = self.targets.lengths

    def f1(self, spans: np.ndarray, tolerances: Tolerances) -> float:
        """`spans` are rows of recording index, onset and offset."""
        hits = self.targets.matched(spans[:, 0], spans[:, 1], spans[:, 2], tolerances).sum()
        return 2 * hits / max(len(spans) + len(self.lengths), 1)


def _steady_f1(reference: ClassReference, scores: Scores, box: Box) -> np.ndarray:
    """One class's score at each threshold, averaged with its neighbours so that a lucky one does not win.

    The score is the mean F1 at DCASE's collar and at one of 2.5 frames, which matters for short events.
    """
    tight = min(_TIGHT_COLLAR_FRAMES * scores.hop, Tolerances().collar)
    collars = [Tolerances(), Tolerances(collar=tight)]
    decoder = Decoder(Smoothing(boxes=(box,)).of(scores))
    spans = (decoder.spans(0, Rule(threshold)) for threshold in _THRESHOLDS)
    f1 = [np.mean([reference.f1(found, collar) for collar in collars]) for found in spans]
    steady = np.convolve(np.pad(f1, 2, "edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
    return steady - 1e-3 * np.abs(np.array(_THRESHOLDS) - 0.5)  # of equals, the middle one


def _tune_class(reference: ClassReference, scores: Scores) -> tuple[Box, Rule]:
    best = Box(*_SHAPES[0], 0.0), Rule()
    if not reference.lengths.any():
        return best
    typical, short = np.quantile(reference.lengths / scores.hop, [0.5, 0.1])
    best_f1 = -1.0
    for step, share in _SHAPES:
        if not typical or step - 1 > typical / 2:
            continue
        box = Box(step, share, round(float(short), 2))
        f1 = _steady_f1(reference, scores, box)
        if f1.max() > best_f1 + min(_WORTH_A_CHANGE, (1 - best_f1) / 10):
            best_f1 = f1.max()
            best = box, Rule(_THRESHOLDS[f1.argmax()])
    return best


def tune(scores: Scores, events: pd.DataFrame) -> tuple[Smoothing, list[Rule]]:
    """Each class's event boxes and threshold. A class without events gets the default rule."""
    chosen = []
    for index, name in enumerate(scores.classes):
        column = {file: values[:, [index]] for file, values in scores.values.items()}
        reference = ClassReference(events, name, list(scores.values))
        chosen.append(_tune_class(reference, replace(scores, classes=[name], values=column)))
    boxes, rules = zip(*chosen, strict=True)
    return Smoothing(boxes=boxes), list(rules)
