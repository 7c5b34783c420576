"""BS.1770 integrated loudness of a mono signal."""

from functools import cache

import numpy as np
from numba import njit

_SHORTEST = 0.5  # seconds; Scaper repeats anything shorter
_ABSOLUTE_GATE = -70.0


@cache
def _k_weighting(sample_rate: int) -> np.ndarray:
    """The standard's shelf and high-pass, from the analogue prototypes behind its 48 kHz coefficients."""

    def section(hertz: float, quality: float, high: float, band: float, low: float) -> list[float]:
        k = np.tan(np.pi * hertz / sample_rate)
        numerator = [high + band * k / quality + low * k * k, 2 * (low * k * k - high)]
        numerator.append(high - band * k / quality + low * k * k)
        denominator = [1 + k / quality + k * k, 2 * (k * k - 1), 1 - k / quality + k * k]
        return [value / denominator[0] for value in numerator + denominator]

    shelf_gain = 10 ** (3.99984 / 20)
    high_pass = section(38.13547, 0.500327, 1, 0, 0)
    return np.array([section(1681.9745, 0.707175, shelf_gain, shelf_gain**0.499667, 1), [1, -2, 1, *high_pass[3:]]])


@njit(cache=True, fastmath={"contract"})
def _filtered_energies(steps: np.ndarray, sections: np.ndarray) -> np.ndarray:
    """Each row's energy after two biquads. With SciPy's `sosfilt`, this is most of a scene's cost."""
    (b0, b1, b2, _, a1, a2), (_, _, _, _, c1, c2) = sections[0], sections[1]
    energies, x1, x2, y1, y2, z1, z2 = np.zeros(len(steps)), 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for row, samples in enumerate(steps):
        energy = 0.0
        for x in samples:
            y = b0 * x + b1 * x1 + b2 * x2 - a2 * y2 - a1 * y1
            z = y - 2 * y1 + y2 - c2 * z2 - c1 * z1
            x1, x2, y1, y2, z1, z2, energy = x, x1, y, y1, z, z1, energy + z * z
        energies[row] = energy
    return energies


def _lufs(power: np.ndarray) -> np.ndarray:
    return -0.691 + 10 * np.log10(power + 1e-30)


def loudness(samples: np.ndarray, sample_rate: int) -> float:
    """In LUFS. A signal wholly under the absolute gate is measured without it; silence gives about -300."""
    samples = np.tile(samples, int(np.ceil(_SHORTEST * sample_rate / len(samples))))
    step = sample_rate // 10
    energies = _filtered_energies(samples[: len(samples) // step * step].reshape(-1, step), _k_weighting(sample_rate))
    blocks = np.convolve(energies, np.ones(4), "valid") / (4 * step)
    audible = blocks[_lufs(blocks) > _ABSOLUTE_GATE]
    blocks = audible if len(audible) else blocks
    return float(_lufs(blocks[blocks >= blocks.mean() / 10].mean()))


def at_loudness(samples: np.ndarray, sample_rate: int, lufs: float) -> np.ndarray:
    """Scale to `lufs`. Silence stays silent."""
    if not samples.any():
        return samples
    return samples * np.float32(10 ** ((lufs - loudness(samples, sample_rate)) / 20))
