"""Correlating a signal with one filter per lane, in float32 or in bfloat16 with float32 sums."""

import numpy as np
import torch
from numba import njit

from rawsed.kernels.compiling import kernel
from rawsed.kernels.simd import (
    BLOCK_ROWS,
    BLOCK_TAPS,
    HAS_PAIR_PRODUCTS,
    LANES,
    correlate_block,
    correlate_pair_block,
    load,
    pair,
    store,
    zero_block,
)

_ROWS_IN_CACHE = 256


def rounding_asked() -> bool:
    """Whether autocast is on and this processor can multiply in bfloat16."""
    return HAS_PAIR_PRODUCTS and torch.is_autocast_enabled("cpu")


@njit(inline="always")
def _aligned(rows: int) -> np.ndarray:
    """Flat float32 memory for `rows` vectors, which starts on a vector's boundary."""
    spare = np.empty((rows + 1) * LANES, np.float32)
    start = -np.int64(spare.ctypes.data) // 4 % LANES
    return spare[start : start + rows * LANES]


@kernel
def correlate(signal: np.ndarray, taps: np.ndarray, out: np.ndarray, add: bool, rounded: bool) -> None:
    """`out[t] = sum(signal[t + k] * taps[k])` in every lane, added to what `out` holds if `add`.

    With `rounded`, neighbouring rows are packed in pairs a tile at a time, and one instruction takes two taps.
    """
    width = signal.size // len(signal)
    signal_pairs = _aligned(2 * _ROWS_IN_CACHE).reshape((-1, *signal.shape[1:]))
    tap_pairs = _aligned(_ROWS_IN_CACHE // 2).reshape(-1, LANES)
    for first in range(0, len(taps), _ROWS_IN_CACHE):
        count = min(_ROWS_IN_CACHE, len(taps) - first)
        for tap in range(0, count * rounded, 2):
            offset = (first + tap) * LANES
            store(tap_pairs, tap // 2 * LANES, pair(load(taps, offset), load(taps, offset + LANES)))
        for top in range(0, len(out), _ROWS_IN_CACHE):
            rows = min(_ROWS_IN_CACHE, len(out) - top)
            start = (top + first) * width
            needed = (rows + count - 2) * width
            for offset in range(0, needed * rounded, LANES):
                inside = min(offset, needed - LANES)
                at = start + inside
                store(signal_pairs, inside, pair(load(signal, at), load(signal, at + width)))
            for row in range(0, rows, BLOCK_ROWS):
                sums = zero_block()
                if rounded:
                    for tap in range(0, count // 2, BLOCK_TAPS):
                        sums = correlate_pair_block(sums, signal_pairs, row + 2 * tap, tap_pairs, tap)
                else:
                    for tap in range(first, first + count, BLOCK_TAPS):
                        sums = correlate_block(sums, signal, top + row + tap, taps, tap)
                if add or first:
                    for step in range(BLOCK_ROWS):
                        offset = (top + row + step) * LANES
                        store(out, offset, sums[step] + load(out, offset))
                else:
                    for step in range(BLOCK_ROWS):
                        store(out, (top + row + step) * LANES, sums[step])
