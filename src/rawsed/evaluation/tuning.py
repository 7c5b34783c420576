"""Choosing each class's post-processing by its event F1 on validation data.

The best setting on a few events is mostly luck. So a class leans on the other classes as far as its own events are few,
and all of them lean towards a usual threshold and shape as far as the whole set is small.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import convolve1d

from rawsed.detection.decoding import Decoder, Rule
from rawsed.detection.scores import Scores
from rawsed.detection.smoothing import Box, Smoothing
from rawsed.evaluation.matching import Targets
from rawsed.evaluation.tolerances import Tolerances

_THRESHOLDS = np.round(np.arange(0.1, 0.96, 0.05), 2)
_NEIGHBOURS = np.array([1, 2, 3, 2, 1]) / 9  # each threshold is averaged with these, so that a lucky one does not win
_USUAL_THRESHOLD = 0.5
_SHAPES = ((1, 0.4), (3, 0.4), (5, 0.2), (1, 0.2), (1, 0.7))  # step and share, and the usual one first
_TIGHT_COLLAR_FRAMES = 2.5
_EVENTS_FOR_HALF_TRUST = 200  # with this many, a class's own F1 counts as much as that of all classes
# In F1, for one validation event. Both fall with the square root of the number of events, as chance does.
_COST_OF_THRESHOLD = 4.0  # times the square of its distance from the usual one
_COST_OF_SHAPE = 0.1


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


def _boxes(lengths: np.ndarray) -> list[Box]:
    """Each shape, made to fit a class whose events last this many frames."""
    typical, short = np.quantile(lengths, [0.5, 0.1]) if len(lengths) else (0.0, 0.0)
    return [Box(min(step, 1 + int(typical / 2)), share, round(float(short), 2)) for step, share in _SHAPES]


def _f1_by_threshold(reference: ClassReference, scores: Scores, box: Box, rule: Rule) -> list[float]:
    """The mean of one class's F1 at DCASE's collar and at one of 2.5 frames, which matters for short events."""
    if not len(reference.lengths):
        return [0.0] * len(_THRESHOLDS)
    tight = min(_TIGHT_COLLAR_FRAMES * scores.hop, Tolerances().collar)
    collars = [Tolerances(), Tolerances(collar=tight)]
    decoder = Decoder(Smoothing(boxes=(box,)).of(scores))
    spans = (decoder.spans(0, replace(rule, threshold=threshold)) for threshold in _THRESHOLDS)
    return [float(np.mean([reference.f1(found, collar) for collar in collars])) for found in spans]


def _worth(f1: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """What each choice is expected to be worth, from the F1 (classes, shapes, thresholds) and each class's events."""
    steady = convolve1d(f1, _NEIGHBOURS, axis=2, mode="nearest")
    trust = (counts / (counts + _EVENTS_FOR_HALF_TRUST))[:, None, None]
    shared = (trust * steady).sum(0) / (trust.sum() or 1)
    is_unusual_shape = np.arange(len(_SHAPES))[:, None] > 0
    costs = _COST_OF_THRESHOLD * (_THRESHOLDS - _USUAL_THRESHOLD) ** 2 + _COST_OF_SHAPE * is_unusual_shape
    return trust * steady + (1 - trust) * shared - costs / np.sqrt(counts.sum() or 1)


def tune(
    scores: Scores, events: pd.DataFrame, all_events: pd.DataFrame, rules: Sequence[Rule]
) -> tuple[Smoothing, list[Rule]]:
    """Each class's event boxes, and its rule with a new threshold.

    `events` are those in the scored recordings. `all_events` tell how long a class's events are.
    """
    frames = (all_events.offset - all_events.onset) / scores.hop
    boxes = [_boxes(frames[all_events.event_label == name].to_numpy()) for name in scores.classes]
    references = [ClassReference(events, name, list(scores.values)) for name in scores.classes]
    f1 = []
    for index, name in enumerate(scores.classes):
        column = {file: values[:, [index]] for file, values in scores.values.items()}
        own = replace(scores, classes=[name], values=column)
        distinct = set(boxes[index])  # for short events, several shapes give the same box
        by_box = {box: _f1_by_threshold(references[index], own, box, rules[index]) for box in distinct}
        f1.append([by_box[box] for box in boxes[index]])
    worth = _worth(np.array(f1), np.array([len(reference.lengths) for reference in references]))
    shapes, thresholds = np.unravel_index(worth.reshape(len(worth), -1).argmax(1), worth.shape[1:])
    smoothing = Smoothing(boxes=tuple(own[shape] for own, shape in zip(boxes, shapes, strict=True)))
    chosen = zip(rules, _THRESHOLDS[thresholds].tolist(), strict=True)
    return smoothing, [replace(rule, threshold=threshold) for rule, threshold in chosen]
