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
        numerator = [
            high + band * k / quality + low * k * k,
            2 * (low * k * k - high),
            high - band * k / quality + low * k * k,
        ]
        denominator = [1 + k / quality + k * k, 2 * (k * k - 1), 1 - k / quality + k * k]
        return [value / denominator[0] for value in numerator + denominator]

    shelf_gain = 10 ** (3.99984 / 20)
    high_pass = section(38.13547, 0.500327, 1, 0, 0)
    shelf = section(1681.9745, 0.707175, shelf_gain, shelf_gain**0.499667, 1)
    return np.array([shelf, [1, -2, 1, *high_pass[3:]]])


@njit(cache=True, fastmath={"contract"})
def _filtered_energies(steps: np.ndarray, sections: np.ndarray) -> np.ndarray:
    """Each row's energy after two biquads. With SciPy's `sosfilt`, this is most of a scene's cost."""
    b0, b1, b2, _, a1, a2 = sections[0]
    _, _, _, _, c1, c2 = sections[1]
    energies = np.zeros(len(steps))
    x1 = x2 = y1 = y2 = z1 = z2 = 0.0  # the last two values of the input, and of each biquad's output
    for row, samples in enumerate(steps):
        energy = 0.0
        for x in samples:
            y = b0 * x + b1 * x1 + b2 * x2 - a2 * y2 - a1 * y1
            z = y - 2 * y1 + y2 - c2 * z2 - c1 * z1
            energy += z * z
            x2 = x1
            x1 = x
            y2 = y1
            y1 = y
            z2 = z1
            z1 = z
        energies[row] = energy
    return energies


def _lufs(power: np.ndarray | np.floating) -> np.ndarray:
    return -0.691 + 10 * np.log10(power + 1e-30)


def loudness(samples: np.ndarray, sample_rate: int) -> float:
    """The loudness in LUFS. A signal wholly under the absolute gate is measured without it; silence is about -300."""
    samples = np.tile(samples, int(np.ceil(_SHORTEST * sample_rate / len(samples))))
    step = sample_rate // 10
    steps = samples[: len(samples) // step * step].reshape(-1, step)
    energies = _filtered_energies(steps, _k_weighting(sample_rate))
    blocks = np.convolve(energies, np.ones(4), "valid") / (4 * step)
    audible = blocks[_lufs(blocks) > _ABSOLUTE_GATE]
    blocks = audible if len(audible) else blocks
    return float(_lufs(blocks[blocks >= blocks.mean() / 10].mean()))


def at_loudness(samples: np.ndarray, sample_rate: int, lufs: float) -> np.ndarray:
    """Scale to `lufs`. Silence stays silent."""
    if not samples.any():
        return samples
    return samples * np.float32(10 ** ((lufs - loudness(samples, sample_rate)) / 20))
