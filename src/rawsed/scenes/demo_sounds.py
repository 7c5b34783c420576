"""The demo's synthetic sounds. Each draws its pitch, rhythm and timbre afresh, so no two files are alike."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, fftconvolve, sosfilt

RATE = 24_000
Waveform = Callable[[np.ndarray, Generator], np.ndarray]  # from each sample's time in seconds


def _phase(hertz: np.ndarray) -> np.ndarray:
    return 2 * np.pi * np.cumsum(hertz) / RATE


def _wave(time: np.ndarray, random: Generator, slowest: float, fastest: float) -> np.ndarray:
    return np.sin(2 * np.pi * (random.uniform(slowest, fastest) * time + random.random()))


def _partials(phase: np.ndarray, gains: list[float]) -> np.ndarray:
    return np.sum([gain * np.sin(order * phase) for order, gain in enumerate(gains, 1)], axis=0)


def _band(signal: np.ndarray, random: Generator, low: float, high: float) -> np.ndarray:
    edges = np.array([low, high]) * random.uniform(0.92, 1.08)
    return sosfilt(butter(3, edges, "bandpass", fs=RATE, output="sos"), signal)


def _noise(time: np.ndarray, random: Generator, low: float, high: float) -> np.ndarray:
    return _band(random.standard_normal(len(time)), random, low, high)


def _since_beat(time: np.ndarray, random: Generator, shortest: float, longest: float) -> np.ndarray:
    return time % random.uniform(shortest, longest)


def beeper(time: np.ndarray, random: Generator) -> np.ndarray:
    tone = np.sin(2 * np.pi * random.uniform(2600, 3100) * time)
    is_on = _since_beat(time, random, 0.11, 0.16) < 0.08
    return tone * is_on


def bell(time: np.ndarray, random: Generator) -> np.ndarray:
    phase = 2 * np.pi * random.uniform(1500, 1800) * time
    modes = sum(np.sin(ratio * phase) * random.uniform(0.6, 1) / ratio for ratio in (1, 1.19, 2.76))
    return modes * np.exp(-2 * time / time[-1])


def bird(time: np.ndarray, random: Generator) -> np.ndarray:
    beat = _since_beat(time, random, 0.07, 0.13)
    sweep = beat / beat.max()
    return np.sin(_phase(random.uniform(5000, 5600) + 1200 * sweep)) * np.sin(np.pi * sweep)


def crackle(time: np.ndarray, random: Generator) -> np.ndarray:
    is_click = random.random(len(time)) < random.uniform(80, 160) / RATE
    clicks = is_click * random.uniform(0.5, 1, len(time))
    return _band(clicks, random, 3300, 4600)


def drum(time: np.ndarray, random: Generator) -> np.ndarray:
    beat = _since_beat(time, random, 0.1, 0.2)
    return np.sin(_phase(random.uniform(100, 140) * (1 + np.exp(-60 * beat)))) * np.exp(-14 * beat)


def horn(time: np.ndarray, random: Generator) -> np.ndarray:
    phase = 2 * np.pi * random.uniform(380, 460) * time
    return _partials(phase, [1, random.uniform(0.1, 0.3), 0.2, 0.1]) + 0.7 * np.sin(1.26 * phase)


def motor(time: np.ndarray, random: Generator) -> np.ndarray:
    strokes = np.exp(-random.uniform(100, 200) * _since_beat(time, random, 0.02, 0.035))
    return _noise(time, random, 1900, 2500) * strokes


def siren(time: np.ndarray, random: Generator) -> np.ndarray:
    pitch = random.uniform(1000, 1150) + 150 * _wave(time, random, 1.5, 4)
    return _partials(_phase(pitch), [1, 0.1])


def steam(time: np.ndarray, random: Generator) -> np.ndarray:
    return _noise(time, random, 8000, 10_500) * (1 + 0.2 * _wave(time, random, 0.3, 1))


def voice(time: np.ndarray, random: Generator) -> np.ndarray:
    pitch = random.uniform(110, 220) * (1 + 0.1 * _wave(time, random, 1, 3))
    pulses = np.diff(_phase(pitch) // (2 * np.pi), prepend=0)
    vowel = _band(pulses, random, 600, 850) + 0.2 * _band(pulses, random, 1200, 1500)
    return vowel * (1.4 + _wave(time, random, 3, 5))


def bubble(time: np.ndarray, random: Generator) -> np.ndarray:
    return np.sin(_phase(random.uniform(200, 900) * (1 + 8 * time))) * np.exp(-15 * time)


def pluck(time: np.ndarray, random: Generator) -> np.ndarray:
    return _partials(2 * np.pi * random.uniform(200, 300) * time, [1, 0.4, 0.3, 0.2, 0.1]) * np.exp(-6 * time)


def tick(time: np.ndarray, random: Generator) -> np.ndarray:
    return _noise(time, random, 500, 9000) * np.exp(-120 * _since_beat(time, random, 0.2, 0.5))


def whoosh(time: np.ndarray, random: Generator) -> np.ndarray:
    return _noise(time, random, 300, 7000) * np.sin(np.pi * time / time[-1]) ** 2


def chord(time: np.ndarray, random: Generator) -> np.ndarray:
    notes = random.uniform(130, 520) * 2 ** (np.array([0, 4, 7, 12]) / 12)
    return np.sum([_partials(2 * np.pi * note * time, [1, 0.5, 0.25]) for note in notes], axis=0)


def surf(time: np.ndarray, random: Generator) -> np.ndarray:
    return _noise(time, random, 100, 5000) * (1.1 + _wave(time, random, 0.1, 0.3)) ** 2


def thunder(time: np.ndarray, random: Generator) -> np.ndarray:
    strikes = random.random(len(time)) < 1 / RATE
    envelope = 0.1 + fftconvolve(strikes, np.exp(-3 * time))[: len(time)]
    return _noise(time, random, 30, 400) * envelope


def hum(time: np.ndarray, random: Generator) -> np.ndarray:
    mains = _partials(2 * np.pi * random.choice([50, 60]) * time, list(random.random(5)))
    return mains + _noise(time, random, 50, 10_000)


def room(time: np.ndarray, random: Generator) -> np.ndarray:
    return 6 * _noise(time, random, 40, 400) + _noise(time, random, 100, 10_500)


def traffic(time: np.ndarray, random: Generator) -> np.ndarray:
    return 8 * _noise(time, random, 60, 1200) * (1.5 + _wave(time, random, 0.05, 0.2)) + room(time, random)


# Each sound with its shortest and longest duration in seconds.
Palette = dict[Waveform, tuple[float, float]]
TARGETS: Palette = dict.fromkeys((beeper, bell, bird, drum, horn, voice), (0.5, 2.0))
TARGETS |= dict.fromkeys((crackle, motor, siren, steam), (3.0, 6.0))
NON_TARGETS: Palette = dict.fromkeys((bubble, pluck, tick, whoosh), (0.25, 1.0))
BACKGROUNDS: Palette = dict.fromkeys((hum, room, traffic), (11.0, 14.0))
UNHEARD: Palette = dict.fromkeys((chord, surf, thunder, tick), (10.0, 10.0))
