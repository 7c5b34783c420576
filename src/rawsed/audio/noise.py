"""A recording's noise level."""

from collections.abc import Iterable

import numpy as np

from rawsed.streams import overlapping_windows

_CELL_SECONDS = 0.1
_CELLS_AT_ONCE = 100
_QUANTILE = np.float64(0.1)  # with a plain float, NumPy 2 would interpolate in float32
_MOST_GAIN = 10.0  # 20 dB either way


def noise_level(blocks: Iterable[np.ndarray], sample_rate: int) -> float | None:
    """The 10th percentile of the RMS of 0.1 s cells that are not digital silence, or None if all are."""
    cell = round(_CELL_SECONDS * sample_rate)
    powers: list[np.ndarray] = [np.zeros(0, np.float32)]
    for window, _ in overlapping_windows(blocks, cell * _CELLS_AT_ONCE, 0):
        cells = window[: len(window) // cell * cell].reshape(-1, cell) if len(window) >= cell else window[None]
        powers.append(np.square(cells).mean(1))
    levels = np.sqrt(np.concatenate(powers))
    return float(np.quantile(levels[levels > 0], _QUANTILE)) if levels.any() else None


def gain_to(reference: float, level: float | None) -> np.float32:
    """The gain that brings a noise `level` to `reference`, within 20 dB. It is 1 if the level is unknown."""
    return np.float32(np.clip(reference / (level or reference), 1 / _MOST_GAIN, _MOST_GAIN))
