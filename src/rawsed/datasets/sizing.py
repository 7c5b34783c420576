"""Choosing a model's sample rate and frame size from the sounds it is to learn."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import welch

from rawsed.audio.bands import Band
from rawsed.audio.reading import audio_info, read_audio

_RATES = (24_000, 32_000, 48_000, 96_000, 192_000, 256_000, 384_000)
_EXAMPLES_PER_CLASS = 12
_FFT_SIZE = 256
_WHOLE_RANGE_DB = 25  # below a class's peak
_MAIN_RANGE_DB = 15
_LONGEST_FRAME_SECONDS = 0.04
_FRAMES_PER_SHORT_EVENT = 7
_FRAMES_PER_LONG_EVENT = 256
_FEWEST_FRAMES_PER_EVENT = 1.5
_POINT_SECONDS = 0.07
_FRAME_MULTIPLE = 32


class Example(NamedTuple):
    """An event in a file."""

    path: Path
    onset: float
    offset: float

    @property
    def seconds(self) -> float:
        """How long it is taken to sound."""
        return self.offset - self.onset or _POINT_SECONDS


def _spectrum(path: Path, rate: int, start: float, seconds: float) -> np.ndarray:
    samples = read_audio(path, rate, start, seconds)
    return welch(np.pad(samples, (0, max(_FFT_SIZE - len(samples), 0))), nperseg=_FFT_SIZE)[1]


def _some(examples: list[Example]) -> list[Example]:
    return examples[:: max(len(examples) // _EXAMPLES_PER_CLASS, 1)]


def _band(examples: list[Example], rate: int, range_db: float) -> Band:
    """Where a class is within `range_db` of its peak, after the sound just before each event is taken off."""
    power = np.zeros(_FFT_SIZE // 2 + 1)
    for example in _some(examples):
        path, onset, _ = example
        seconds = min(example.seconds, 2.0)
        before = _spectrum(path, rate, onset - seconds, seconds) if onset >= seconds else 0
        excess = np.maximum(_spectrum(path, rate, onset, seconds) - 2 * before, 0)
        power += excess / max(excess.max(), 1e-30)
    bins = np.flatnonzero(power >= power.max() * 10 ** (-range_db / 10))
    return Band(float(bins[0] * rate / _FFT_SIZE), float(bins[-1] * rate / _FFT_SIZE))


def class_bands(examples: Mapping[str, list[Example]], sample_rate: int) -> dict[str, Band]:
    """The frequencies that carry most of each class's sound."""
    return {name: _band(own, sample_rate, _MAIN_RANGE_DB) for name, own in examples.items()}


def choose_sample_rate(examples_by_class: Collection[list[Example]]) -> int:
    """The recordings' usual rate, lowered (not below 24 kHz) if no class has sound in the band that is lost."""
    rates = ([audio_info(path).sample_rate for path, _, _ in _some(one)] for one in examples_by_class)
    native = max(int(np.quantile(own, 0.5, method="higher")) for own in rates)
    if native <= _RATES[0]:
        return native
    highest = max(_band(one, native, _WHOLE_RANGE_DB).high_hz for one in examples_by_class)
    return min([native, *(rate for rate in _RATES if rate >= 2.1 * highest)])


def choose_frame(examples_by_class: Iterable[list[Example]], sample_rate: int) -> int:
    """Samples per frame: seven frames to the shortest class's median event, and at most 40 ms.

    Frames are lengthened so that a segment holds the longest class's, but the shortest keeps one and a half.
    """
    lengths = [float(np.median([example.seconds for example in own])) for own in examples_by_class]
    finest = min(lengths) / _FRAMES_PER_SHORT_EVENT
    coarsest = min(lengths) / _FEWEST_FRAMES_PER_EVENT
    seconds = max(finest, max(lengths) / _FRAMES_PER_LONG_EVENT)
    samples = min(seconds, coarsest, _LONGEST_FRAME_SECONDS) * sample_rate
    return max(round(samples / _FRAME_MULTIPLE), 2) * _FRAME_MULTIPLE
