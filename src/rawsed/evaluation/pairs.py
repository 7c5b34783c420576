"""Finding candidate pairs of events without comparing all with all."""

import numpy as np


def expand_ranges(firsts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair (i, j) with `firsts[i] <= j < ends[i]`."""
    counts = np.maximum(ends - firsts, 0)
    owners = np.repeat(np.arange(len(counts)), counts)
    earlier_pairs = np.cumsum(counts) - counts
    return owners, np.arange(counts.sum()) - np.repeat(earlier_pairs - firsts, counts)


def sort_key(recordings: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Keys that order by recording, then time, with no rounding: NumPy sorts complex numbers that way."""
    return recordings + 1j * seconds
