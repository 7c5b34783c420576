"""Smoothing frame scores over time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from rawsed.detection.scores import Scores
from rawsed.streams import overlapping_windows

_BLOCKS_AT_ONCE = 8192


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

    def _means(self, values: np.ndarray) -> np.ndarray:
        starts = np.arange(0, len(values), self.block)
        return np.add.reduceat(values, starts) / np.diff(starts, append=len(values))[:, None].astype(np.float32)

    def whole(self, values: np.ndarray) -> np.ndarray:
        """Smooth one recording's (frames, classes)."""
        means = self._means(values)
        if self.boxes:
            from rawsed.detection.boxes import as_boxes  # Numba is slow to import

            for index, box in enumerate(self.boxes):
                means[:, index] = as_boxes(means[:, index].astype(np.float32), *box)
        return means

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The result of `whole`, in blocks, wherever the given ones are cut."""
        means = (self._means(window) for window, _ in overlapping_windows(blocks, _BLOCKS_AT_ONCE * self.block, 0))
        return self._boxed(means) if self.boxes else means

    def _boxed(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        from rawsed.detection.boxes import BoxStream

        streams = [BoxStream(*box) for box in self.boxes]
        waiting = [np.zeros(0, np.float32)] * len(streams)  # each class's result, until the others catch up
        unsettled = 0  # frames that were pushed and are not yet yielded
        arrived: list[np.ndarray] = []
        for block in chain(blocks, [None]):
            last = block is None
            # Pushing at least as much as is unsettled keeps the work on a long event linear.
            if arrived and (last or sum(map(len, arrived)) >= unsettled):
                frames = np.concatenate(arrived)
                arrived.clear()
                for index, stream in enumerate(streams):
                    waiting[index] = np.concatenate([waiting[index], stream.push(frames[:, index], last)])
                ready = min(map(len, waiting))
                unsettled += len(frames) - ready
                yield np.column_stack([result[:ready] for result in waiting])
                waiting = [result[ready:] for result in waiting]
            if block is not None:
                arrived.append(block)

    def of(self, scores: Scores) -> Scores:
        values = {name: self.whole(frames) for name, frames in scores.values.items()}
        return replace(scores, hop=scores.hop * self.block, values=values)


def block_smoothing(seconds: float, hop: float) -> Smoothing:
    return Smoothing(block=max(int(seconds / hop + 1e-9), 1))
