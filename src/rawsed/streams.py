"""Cutting a stream of blocks into overlapping windows, whatever the blocks' sizes."""

from collections.abc import Iterable, Iterator

import numpy as np


def overlapping_windows(blocks: Iterable[np.ndarray], size: int, margin: int) -> Iterator[tuple[np.ndarray, slice]]:
    """Yield windows of `size` rows, the last maybe shorter, each with the part of it to keep.

    The kept parts tile the stream, and have `margin` rows of context except at the stream's ends.
    """
    pending: list[np.ndarray] = []
    held = 0  # the rows in `pending`
    lead = 0  # the rows of context before the next kept part
    for block in blocks:
        pending.append(block)
        held += len(block)
        if held > size:
            rows = np.concatenate(pending)
            while len(rows) > size:
                yield rows[:size], slice(lead, size - margin)
                rows = rows[size - 2 * margin :]
                lead = margin
            pending = [rows]
            held = len(rows)
    if held:
        yield np.concatenate(pending), slice(lead, held)
