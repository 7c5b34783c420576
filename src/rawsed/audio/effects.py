"""Effects on sounds: adding one to a scene, and those that Scaper asks of SoX, without SoX."""

from functools import cache, lru_cache

import numpy as np
from numba import njit
from scipy.fft import irfft, next_fast_len, rfft

from rawsed.audio.reading import resample

# SoX's defaults for stretching, in seconds.
_PIECE = 0.082
_SEARCH = 0.01468
_OVERLAP = 0.012
# Freeverb's delays in samples at 44.1 kHz, and SoX's default damping and wet gain.
_COMBS = (1116, 1188, 1277, 1356, 1422, 1491, 1557, 1617)
_ALL_PASSES = (225, 341, 441, 556)
_STEREO_SPREAD = 12
_DAMPING = 0.35
_WET_GAIN = 0.015


def add_at(scene: np.ndarray, sound: np.ndarray, start: int, gain: float = 1.0) -> None:
    """Add the part of `sound` that lies inside the scene when it begins at `start`, which may be negative."""
    inside = sound[max(-start, 0) : max(len(scene) - start, 0)]
    scene[max(start, 0) :][: len(inside)] += np.float32(gain) * inside


def fade(samples: np.ndarray, length: int) -> np.ndarray:
    """Quarter-sine fades of `length` samples at both ends."""
    ramp = np.sin(np.linspace(0, np.pi / 2, min(length, len(samples)), dtype=np.float32))
    faded = samples.copy()
    faded[: len(ramp)] *= ramp
    faded[len(faded) - len(ramp) :] *= ramp[::-1]
    return faded


@njit(cache=True)
def _stretch(samples: np.ndarray, sample_rate: int, factor: float) -> np.ndarray:
    """Make a sound `factor` times as long by joining pieces of it where their waveforms agree best (WSOLA)."""
    piece, search, overlap = [round(seconds * sample_rate) for seconds in (_PIECE, _SEARCH, _OVERLAP)]
    length = round(len(samples) * factor)
    hop = piece - overlap
    padded = np.zeros(len(samples) + 2 * search + 5 * piece, np.float32)
    out = np.zeros(length + piece, np.float32)
    padded[search + piece :][: len(samples)] = samples
    ramp = np.arange(overlap, dtype=np.float32) / np.float32(overlap)
    out[:piece] = padded[search + piece :][:piece]
    for start in range(hop, length, hop):
        first = search // 2 + piece + round((start + piece / 2) / factor - piece / 2)
        tail = out[start : start + overlap]
        distances = np.zeros(search, np.float32)
        for step in range(overlap):
            candidates = padded[first + step :]
            for offset in range(search):
                distances[offset] += (candidates[offset] - tail[step]) ** 2
        best = first + np.argmin(distances)
        tail += ramp * (padded[best : best + overlap] - tail)
        out[start + overlap : start + piece] = padded[best + overlap : best + piece]
    return out[:length]


def shift_pitch(samples: np.ndarray, sample_rate: int, semitones: float) -> np.ndarray:
    """Change the pitch and keep the length, by SoX's method: stretch, then resample."""
    factor = 2 ** (semitones / 12)
    stretched = _stretch(samples, sample_rate, factor)
    shifted = resample(stretched, sample_rate * factor, sample_rate)[: len(samples)]
    return np.pad(shifted, (0, len(samples) - len(shifted)))


@cache
def _room_response(sample_rate: int, reverberance: float) -> np.ndarray:
    """The impulse response of SoX's reverb, dry signal included, with its two output channels averaged."""
    feedback = 1 - 0.7 * (0.02 / 0.7) ** reverberance
    seconds = max(0.5, max(_COMBS) / 44_100 * np.log(1e-4) / np.log(feedback))
    size = 2 * round(seconds * sample_rate / 2)
    delay = np.exp(-2j * np.pi * np.fft.rfftfreq(size))
    damped = (1 - _DAMPING) / (1 - _DAMPING * delay)
    wet = np.zeros_like(delay)
    for spread in (0, _STEREO_SPREAD):
        lengths = [length + spread * (-1) ** index for index, length in enumerate(_COMBS + _ALL_PASSES)]
        lines = [delay ** int(length * sample_rate / 44_100 + 0.5) for length in lengths]
        combs = sum(line / (1 - feedback * damped * line) for line in lines[: len(_COMBS)])
        wet += combs * np.prod([line / (1 - line / 2) - 1 for line in lines[len(_COMBS) :]], axis=0)
    return np.fft.irfft(1 + _WET_GAIN * wet / 2).astype(np.float32)


@lru_cache(4)
def _room_spectrum(sample_rate: int, reverberance: float, size: int) -> np.ndarray:
    return rfft(_room_response(sample_rate, reverberance), size)


def add_reverb(samples: np.ndarray, sample_rate: int, reverberance: float) -> np.ndarray:
    """The samples with SoX's reverb, whose tail is cut at their end. `reverberance` runs from 0 to 1."""
    size = next_fast_len(len(samples) + len(_room_response(sample_rate, reverberance)), real=True)
    spectrum = rfft(samples, size) * _room_spectrum(sample_rate, reverberance, size)
    return irfft(spectrum, size)[: len(samples)]
