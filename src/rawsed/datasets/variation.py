"""Making new sounds of a label from the few that a bank has."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from rawsed.audio.effects import add_at

_SPEED_OCTAVES = 0.25
_EQUALISER_DB = 5.0
_BANDS = 512
_CURVE_STEP = 64
_OCTAVES = np.log2(np.linspace(1, 200, _BANDS))  # at 24 kHz, above 60 Hz
_LOUDNESS_WEIGHTS = 10 ** np.interp(_OCTAVES, [0, 1, 4, 5.5], [-0.4, -0.1, 0, 0.33])  # roughly BS.1770's, for power


def random_curve(length: int, turns_per_sample: float, random: np.random.Generator) -> np.ndarray:
    """Straight lines between standard normal values."""
    knots = np.linspace(0, length, 2 + int(length * turns_per_sample))
    coarse = np.interp(np.arange(0, length, _CURVE_STEP), knots, random.standard_normal(len(knots)))
    return coarse.astype(np.float32).repeat(_CURVE_STEP)[:length]


def _equaliser(random: np.random.Generator, strength: float) -> np.ndarray:
    """Gains on a smooth random curve, sometimes with the lowest or highest frequencies cut."""
    knots = np.linspace(0, _OCTAVES[-1], random.integers(3, 12))
    decibels = np.interp(_OCTAVES, knots, random.normal(0, strength * _EQUALISER_DB, len(knots)))
    if random.random() < 0.2:
        decibels -= np.clip(30 * (random.uniform(1, 3.7) - _OCTAVES), 0, 50)
    if random.random() < 0.15:
        decibels -= np.clip(150 * (_OCTAVES - random.uniform(5.8, 7.3)), 0, 60)
    return 10 ** (decibels / 20)


def blend(first: np.ndarray, second: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Two sounds of one label at once, which passes for a third. It is as long as the longer one."""
    longer_first = sorted((first, second), key=len, reverse=True)
    mix, short = (one / np.sqrt(np.mean(one**2) + 1e-20) for one in longer_first)
    start = int(random.integers(len(mix) - len(short) + 1))
    add_at(mix, short, start, gain=10 ** (random.uniform(-6, 6) / 20))
    return mix


def vary(sound: np.ndarray, sample_rate: int, random: np.random.Generator, strength: float) -> np.ndarray:
    """The sound at about 0 LUFS, with a random speed, tone and room. `strength` scales the speed and tone."""
    tail = sample_rate // 4
    size = next_fast_len(len(sound) + tail, real=True)
    new_size = next_fast_len(round(size * 2 ** (strength * random.uniform(-_SPEED_OCTAVES, _SPEED_OCTAVES))), real=True)
    spectrum = rfft(sound, size)
    if random.random() < 0.3:
        echoes = random.standard_normal(tail) * np.exp(-np.linspace(0, random.uniform(4, 15), tail))
        spectrum *= 1 + rfft((echoes * random.uniform(0.2, 1) / np.linalg.norm(echoes)).astype(np.float32), size)
    # Transforming back at another size resamples the sound.
    bands = np.zeros((_BANDS, new_size // 2 // _BANDS + 1), np.complex64)
    kept = min(size, new_size) // 2
    bands.ravel()[:kept] = spectrum[:kept]
    gains = _equaliser(random, strength)
    length = max(len(sound) * new_size // size, 1)
    power = 2 * np.square(bands.view(np.float32)).sum(1) @ (gains**2 * _LOUDNESS_WEIGHTS) / (new_size * length)
    bands *= (gains / np.sqrt(power + 1e-20)).astype(np.float32)[:, None]
    return irfft(bands.ravel(), new_size)[:length]
