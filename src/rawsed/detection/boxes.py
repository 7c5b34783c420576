"""Event boxes, after Ebbers, Germain, Wichern and Le Roux (arXiv 2406.04212).

A threshold on frame scores sets both whether an event is reported and how far it reaches. Here an event's extent
comes from the shape of the scores, and it gets one confidence, so that a threshold only selects events.
"""

import numpy as np
from numba import njit

_FAINTEST_PEAK, _EDGE_REACH, _LENGTH_POWER = 0.01, 0.25, 0.7


@njit(cache=True)
def _rise(sums: np.ndarray, edge: int, step: int) -> float:
    """The sum of the `step` frames after an edge, less that of those before it."""
    return round(sums[min(edge + step, len(sums) - 1)] - 2 * sums[edge] + sums[max(edge - step, 0)], 7)


@njit(cache=True)
def _steepest(sums: np.ndarray, edge: int, inwards: int, reach: int, step: int) -> int:
    best = edge
    for candidate in range(edge, edge + inwards * (reach + 1), inwards):
        if inwards * _rise(sums, candidate, step) > inwards * _rise(sums, best, step):
            best = candidate
    return best


@njit(cache=True)
def as_boxes(scores: np.ndarray, step: int, share: float, full_length: float) -> np.ndarray:
    """One class's scores, with each event at its confidence and zero between events.

    An event is the stretch around a peak that stays above `share` of it, unless that reaches a higher peak's. Its
    edges then move in to where the scores change most over `step` frames. Its confidence is its mean score, lowered
    if it lasts fewer than `full_length` frames.
    """
    frames, sums, steady = len(scores), np.zeros(len(scores) + 1), scores.copy()
    for frame in range(frames):
        sums[frame + 1] = sums[frame] + scores[frame]
        if step > 1 and 0 < frame < frames - 1:  # the median of three
            low, high = min(scores[frame - 1], scores[frame + 1]), max(scores[frame - 1], scores[frame + 1])
            steady[frame] = min(max(scores[frame], low), high)
    boxed, taken = np.zeros(frames, np.float32), np.zeros(frames, np.bool_)
    for peak in np.argsort(-steady, kind="mergesort"):
        if taken[peak] or not steady[peak] >= _FAINTEST_PEAK:
            continue
        first, end, floor = peak, peak + 1, share * steady[peak]
        while first > 0 and steady[first - 1] >= floor and not taken[first - 1]:
            first -= 1
        while end < frames and steady[end] >= floor and not taken[end]:
            end += 1
        taken[first:end] = True
        if (first == 0 or steady[first - 1] < floor) and (end == frames or steady[end] < floor):
            reach = int((end - first) * _EDGE_REACH)
            first, end = _steepest(sums, first, 1, reach, step), _steepest(sums, end, -1, reach, step)
            length = end - first
            boxed[first:end] = (sums[end] - sums[first]) / length * (length / max(length, full_length)) ** _LENGTH_POWER
    return boxed
