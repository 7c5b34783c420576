"""Event boxes, after Ebbers, Germain, Wichern and Le Roux (arXiv 2406.04212).

A threshold on frame scores sets both whether an event is reported and how far it reaches. Here an event's extent
comes from the shape of the scores, and it gets one confidence, so that a threshold only selects events.
"""

import numpy as np
from numba import njit

_FAINTEST_PEAK = 0.01
# A stretch with a lower peak and more frames is background. Else a quiet night would be one event, held in memory.
_FAINTEST_LONG_PEAK = 0.1
_LONG_FRAMES = 8192
_EDGE_REACH = 0.25  # the share of a stretch by which each edge may move in
_LENGTH_POWER = 0.7
# A short event is lowered in full up to the first mean score, and not at all from the second.
_DOUBTFUL = 0.6
_CONFIDENT = 0.9


@njit(cache=True)
def _total(scores: np.ndarray, first: int, end: int) -> float:
    total = 0.0
    for frame in range(max(first, 0), min(end, len(scores))):
        total += scores[frame]
    return total


@njit(cache=True)
def _steepest(scores: np.ndarray, edge: int, inwards: int, reach: int, step: int) -> int:
    """The place within `reach` of an edge where the `step` frames inside most exceed those outside."""
    best = edge
    best_rise = -np.inf
    for place in range(edge, edge + inwards * (reach + 1), inwards):
        before = _total(scores, place - step, place)
        after = _total(scores, place, place + step)
        rise = inwards * round(after - before, 7)
        if rise > best_rise:
            best = place
            best_rise = rise
    return best


@njit(cache=True)
def _steadied(scores: np.ndarray, step: int) -> np.ndarray:
    """The median of every three frames, unless edges are to be found to the frame."""
    steady = scores.copy()
    for frame in range(1, len(scores) - 1 if step > 1 else 0):
        low = min(scores[frame - 1], scores[frame + 1])
        high = max(scores[frame - 1], scores[frame + 1])
        steady[frame] = min(max(scores[frame], low), high)
    return steady


@njit(cache=True)
def _faintest_peak(frames: int) -> float:
    return _FAINTEST_LONG_PEAK if frames > _LONG_FRAMES else _FAINTEST_PEAK


@njit(cache=True)
def _stretches(steady: np.ndarray, share: float) -> list[tuple[int, int]]:
    """The first and end frame of each stretch that stays above `share` of its peak, and is below that on both sides."""
    frames = len(steady)
    taken = np.zeros(frames, np.bool_)
    found = []
    peaks = np.flatnonzero(steady >= _FAINTEST_PEAK)
    for peak in peaks[np.argsort(-steady[peaks], kind="mergesort")]:
        if taken[peak]:
            continue
        floor = share * steady[peak]
        first = peak
        while first > 0 and steady[first - 1] >= floor and not taken[first - 1]:
            first -= 1
        end = peak + 1
        while end < frames and steady[end] >= floor and not taken[end]:
            end += 1
        taken[first:end] = True
        stands_alone = (first == 0 or steady[first - 1] < floor) and (end == frames or steady[end] < floor)
        if stands_alone and steady[peak] >= _faintest_peak(end - first):
            found.append((first, end))
    return found


@njit(cache=True)
def _confidence(mean: float, share_of_full_length: float) -> float:
    """An event's mean score, lowered if the event is short and the score is not high."""
    doubt = min(max((_CONFIDENT - mean) / (_CONFIDENT - _DOUBTFUL), 0.0), 1.0)
    return mean * share_of_full_length ** (_LENGTH_POWER * doubt)


@njit(cache=True)
def _paint(
    boxed: np.ndarray, scores: np.ndarray, step: int, share: float, full_length: float, after: int, until: int
) -> None:
    """Put into `boxed` the events whose stretches end later than `after`, and no later than `until`."""
    for outer_first, outer_end in _stretches(_steadied(scores, step), share):
        if after < outer_end <= until:
            reach = int((outer_end - outer_first) * _EDGE_REACH)
            first = _steepest(scores, outer_first, 1, reach, step)
            end = _steepest(scores, outer_end, -1, reach, step)
            length = end - first
            is_cut = outer_first == 0 or outer_end == len(scores)  # so its true length is unknown
            share_of_full_length = 1.0 if is_cut else length / max(length, full_length)
            boxed[first:end] = _confidence(_total(scores, first, end) / length, share_of_full_length)


@njit(cache=True)
def _earliest_start(scores: np.ndarray, step: int, share: float, frame: int) -> int:
    """Where, at the earliest, a stretch that goes on past `frame` can have begun."""
    steady = _steadied(scores, step)
    lowest = np.inf
    highest = 0.0
    for first in range(frame, -1, -1):
        lowest = min(lowest, steady[first])
        highest = max(highest, steady[first], _faintest_peak(frame + 1 - first))
        if lowest < share * highest:
            return min(first + 1, frame)
    return 0


def as_boxes(scores: np.ndarray, step: int, share: float, full_length: float) -> np.ndarray:
    """One class's scores, with each event at its confidence and zero between events.

    An event is the stretch around a peak that stays above `share` of it, unless that reaches a higher peak's. Its
    edges then move in to where the scores change most over `step` frames. Its confidence is its mean score. That is
    lowered if it lasts fewer than `full_length` frames, unless the score is high or the recording's edge cuts it.
    """
    boxed = np.zeros(len(scores), np.float32)
    _paint(boxed, scores, step, share, full_length, 0, len(scores))
    return boxed


class BoxStream:
    """`as_boxes` for scores that arrive in blocks. It holds back only the frames that an unfinished event may cover."""

    def __init__(self, step: int, share: float, full_length: float) -> None:
        self.step = step
        self.share = share
        self.full_length = full_length
        self.margin = step + 2  # the frames around a stretch that bear on its box
        self.scores = np.zeros(0, np.float32)
        self.boxed = np.zeros(0, np.float32)
        self.painted = 0  # the stretches that end up to here are in `boxed`
        self.returned = 0

    def push(self, scores: np.ndarray, last: bool) -> np.ndarray:
        """The next frames of the result, which may be fewer or more than were given."""
        self.scores = np.concatenate([self.scores, scores], dtype=np.float32)
        self.boxed = np.concatenate([self.boxed, np.zeros(len(scores), np.float32)])
        until = len(self.scores) - (0 if last else self.margin)
        if until <= self.painted and not last:
            return self.boxed[:0]
        _paint(self.boxed, self.scores, self.step, self.share, self.full_length, self.painted, until)
        settled = until if last else _earliest_start(self.scores, self.step, self.share, until)
        result = self.boxed[self.returned : settled]
        dropped = max(settled - self.margin, 0)
        self.scores = self.scores[dropped:]
        self.boxed = self.boxed[dropped:]
        self.painted = until - dropped
        self.returned = settled - dropped
        return result
