"""Making examples sound as if another recorder or codec had stored them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
from scipy.fft import irfft, rfft
from torch.utils.data import Dataset

from rawsed.audio.bands import Band
from rawsed.datasets.batch import Batch

_SHARE_CUT = 0.4
_CUT_CORNER = (0.4, 0.98)  # as a share of the band
_CUT_WIDTH = (0.005, 0.06)
_CUT_DB = (20.0, 100.0)
_SHARE_NOISY = 0.2
_NOISE_DB = (-45.0, -12.0)  # against the example's power
_NOISE_SLOPE = (-1.0, 0.1)  # the power of frequency that its amplitude follows: from brown to a little over white
_LOWEST_NOISE = 0.005  # the share of the band below which the noise is flat


class Examples(Protocol):
    """A source of random batches. All their chance is in the plans."""

    def __len__(self) -> int: ...

    def plan(self, random: np.random.Generator, size: int) -> Any: ...

    def __getitem__(self, plan: Any) -> Batch: ...


def _top_cut(frequencies: np.ndarray, corner: float, random: np.random.Generator) -> np.ndarray:
    """The gains of a steep low-pass, as a lower sample rate or a lossy codec leaves."""
    share_of_depth = np.clip((frequencies - corner) / random.uniform(*_CUT_WIDTH), 0, 1)
    log_depth = random.uniform(*_CUT_DB) / 20 * np.log(10)
    return np.exp(share_of_depth * np.float32(-log_depth))


@cache
def _white_spectrum(bins: int) -> np.ndarray:
    """Twice as many bins as are needed, because taking a stretch is much quicker than drawing new noise."""
    return np.random.default_rng(0).standard_normal(4 * bins, np.float32).view(np.complex64)


def _noise(spectrum: np.ndarray, frequencies: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The spectrum of a steady noise floor of a random colour, below the example's level."""
    bins = len(spectrum)
    colour = np.maximum(frequencies, _LOWEST_NOISE) ** np.float32(random.uniform(*_NOISE_SLOPE))
    noise = _white_spectrum(bins)[random.integers(bins) :][:bins] * colour
    gain = 10 ** (random.uniform(*_NOISE_DB) / 20) * np.linalg.norm(spectrum) / np.linalg.norm(noise)
    return noise * np.float32(gain)


def rerecord(samples: np.ndarray, random: np.random.Generator) -> float:
    """Sometimes add a noise floor, and sometimes cut the top band, in place. Returns the share of the band left."""
    is_noisy = random.random() < _SHARE_NOISY
    corner = random.uniform(*_CUT_CORNER) if random.random() < _SHARE_CUT else 1.0
    if is_noisy or corner < 1:
        spectrum = rfft(samples)
        frequencies = np.linspace(0, 1, len(spectrum), dtype=np.float32)
        if is_noisy:
            spectrum += _noise(spectrum, frequencies, random)
        if corner < 1:
            spectrum *= _top_cut(frequencies, corner, random)
        samples[:] = irfft(spectrum, len(samples))
    return corner


class Rerecorded(Dataset[Batch]):
    """Other examples through `rerecord`. Events add no loss if the cut lies below the middle of their class's band."""

    def __init__(self, examples: Examples, bands: Sequence[Band], sample_rate: int) -> None:
        self.examples = examples
        self.middles = np.mean(bands, 1) / (sample_rate / 2)

    def __len__(self) -> int:
        return len(self.examples)

    def plan(self, random: np.random.Generator, size: int) -> tuple[Any, int]:
        return self.examples.plan(random, size), int(random.integers(2**63))

    def __getitem__(self, plan: tuple[Any, int]) -> Batch:
        own_plan, seed = plan
        batch = self.examples[own_plan]
        random = np.random.default_rng(seed)
        corners = np.array([rerecord(samples, random) for samples in batch.inputs])
        is_cut_away = corners[:, None, None] < self.middles
        return batch._replace(mask=batch.mask * (1 - is_cut_away * batch.targets))
