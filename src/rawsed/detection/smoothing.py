"""Smoothing frame scores over time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rawsed.detection.scores import Scores
from rawsed.streams import overlapping_windows

_BLOCKS_AT_ONCE, _BOX_CONTEXT = 8192, 1024


class Box(NamedTuple):
    """The settings of `as_boxes`."""

    step: int
    share: float
    full_length: float


@dataclass(frozen=True)
class Smoothing:
    """Means over end-to-end blocks of frames, as in the thesis, and then event boxes if any are set."""

    block: int = 1
    boxes: tuple[Box, ...] = ()  # one for each class

    def _apply(self, values: np.ndarray) -> np.ndarray:
        starts = np.arange(0, len(values), self.block)
        means = np.add.reduceat(values, starts) / np.diff(starts, append=len(values))[:, None].astype(np.float32)
        if self.boxes:
            from rawsed.detection.boxes import as_boxes  # Numba is slow to import

            for index, box in enumerate(self.boxes):
                means[:, index] = as_boxes(means[:, index].astype(np.float32), *box)
        return means

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        margin = _BOX_CONTEXT * self.block if self.boxes else 0
        for window, kept in overlapping_windows(blocks, _BLOCKS_AT_ONCE * self.block, margin):
            yield self._apply(window)[kept.start // self.block : -(-kept.stop // self.block)]

    def of(self, scores: Scores) -> Scores:
        values = {name: np.concatenate(list(self.stream([frames]))) for name, frames in scores.values.items()}
        return replace(scores, hop=scores.hop * self.block, values=values)


def block_smoothing(seconds: float, hop: float) -> Smoothing:
    return Smoothing(block=max(int(seconds / hop + 1e-9), 1))
