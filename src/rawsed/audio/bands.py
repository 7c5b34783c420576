"""Whether a recording holds the frequencies that a model's classes use."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from rawsed.errors import name_some

_MOST_OF_A_BAND = 0.9  # a recording that reaches this share of a band's width is taken to hold it
_FFT_SIZE = 512
_WINDOW = np.kaiser(_FFT_SIZE, 12).astype(np.float32)  # leaks less than the noise of 16-bit audio
_SAMPLES_BETWEEN_FRAMES = 8192
_CLIFF_DB = 15  # from the mean level below to the highest above; in steady noise those are 10 to 15 dB apart already
_CLIFF_BINS = 12  # the widest fall that counts as a cliff
_BELOW_ROLL_OFF = 0.85  # of the band; every recorder and resampler has a cliff above this
_PLATEAU_BINS = 16  # below a cliff; a tone's peak is narrower


class Band(NamedTuple):
    low_hz: float
    high_hz: float


def missing_band(highest_hz: float, bands: Mapping[str, Band], model_rate: int) -> str | None:
    """What a model misses in a recording that ends at `highest_hz`. Without `bands`, any of its range may matter."""
    lacking = [
        f"{name} ({low / 1000:.3g} to {high / 1000:.3g} kHz)"
        for name, (low, high) in bands.items()
        if highest_hz < low + _MOST_OF_A_BAND * (high - low)
    ]
    if lacking:
        return f"so events may be missed of {name_some(lacking)}"
    if not bands and highest_hz < _MOST_OF_A_BAND * model_rate / 2:
        return f"but the model hears up to {model_rate / 2000:g} kHz, so events may be missed"
    return None


class BandMeter:
    """Finds where a recording's spectrum ends, as it does after resampling from a lower rate or lossy coding."""

    def __init__(self, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self.frames = 0
        self.loudest = np.full(_FFT_SIZE // 2 + 1, -np.inf)  # in dB, for each frequency
        self.summed = np.zeros(_FFT_SIZE // 2 + 1)

    def watch(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Pass mono blocks on, and measure a sample of them."""
        for block in blocks:
            first = min(len(block), _SAMPLES_BETWEEN_FRAMES) // 4
            starts = np.arange(first, len(block) - _FFT_SIZE, _SAMPLES_BETWEEN_FRAMES)
            frames = block[starts[:, None] + np.arange(_FFT_SIZE)]
            frames = frames[frames.any(1)]
            levels = 20 * np.log10(np.abs(np.fft.rfft(frames * _WINDOW)) + 1e-12)
            self.frames += len(levels)
            self.loudest = np.maximum(self.loudest, levels.max(0, initial=-np.inf))
            self.summed += levels.sum(0)
            yield block

    def highest_frequency(self, recorded_rate: int) -> float:
        """The frequency in Hz at which the recording's spectrum ends.

        That is where the usual level falls off a cliff that no sound rises above, or else half the lower rate.
        """
        possible = min(recorded_rate, self.sample_rate) / 2
        bin_hz = self.sample_rate / _FFT_SIZE
        usual = self.summed / max(self.frames, 1)
        loudest_above = np.maximum.accumulate(self.loudest[::-1])[::-1]
        edges = np.arange(_PLATEAU_BINS, int(_BELOW_ROLL_OFF * possible / bin_hz))
        plateaus = usual[edges[:, None] - np.arange(1, _PLATEAU_BINS + 1)].min(1)
        cliffs = np.flatnonzero(plateaus > loudest_above[edges + _CLIFF_BINS] + _CLIFF_DB)
        if not self.frames or not len(cliffs):
            return possible
        plateau = plateaus[cliffs[-1]]
        highest = float(np.flatnonzero(usual >= plateau)[-1] * bin_hz)
        return highest if highest < _BELOW_ROLL_OFF * possible else possible
