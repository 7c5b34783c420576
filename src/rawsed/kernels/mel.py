"""Summing a spectrum's magnitudes into triangular bands, each over its own few bins."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from rawsed.kernels.compiling import kernel
from rawsed.kernels.simd import LANES, fma, lane_sum, load, splat


@partial(kernel, fastmath={"afn", "contract"})
def _sum_bands(spectra: np.ndarray, filters: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    magnitudes = np.zeros(filters.shape[1], np.float32)
    for frame, spectrum in enumerate(spectra):
        for index in range(len(spectrum) // 2):
            real = spectrum[2 * index]
            imaginary = spectrum[2 * index + 1]
            magnitudes[index] = np.sqrt(real * real + imaginary * imaginary)
        for band in range(len(spans)):
            total = splat(0.0)
            for index in range(spans[band, 0], spans[band, 1], LANES):
                total = fma(load(magnitudes, index), load(filters, band * len(magnitudes) + index), total)
            out[frame, band] = lane_sum(total)


class BandSums:
    """`spectra.abs() @ filters` for filters that are zero outside a range of bins."""

    def __init__(self, filters: Tensor) -> None:
        self.filters = np.ascontiguousarray(np.pad(filters.T.numpy(), ((0, 0), (0, LANES))))
        used = self.filters > 0
        self.spans = np.column_stack([used.argmax(1), (used * np.arange(1, used.shape[1] + 1)).max(1)])

    def __call__(self, spectra: Tensor) -> Tensor:
        rows = torch.view_as_real(spectra).reshape(-1, 2 * spectra.shape[-1])
        out = rows.new_empty(len(rows), len(self.spans))
        _sum_bands(rows.numpy(), self.filters, self.spans, out.numpy())
        return out.unflatten(0, spectra.shape[:-1])
