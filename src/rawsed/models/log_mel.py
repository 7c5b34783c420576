"""The log-mel front end."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.models.dispatch import full_precision, kernels_fit
from rawsed.models.layers import correlate_strided
from rawsed.models.mel_scale import mel_triangles, to_mel

_SPECTRUM_VALUES_IN_CACHE = 1 << 18


def mel_filters(sample_rate: int, fft_size: int, bands: int, lowest: float) -> Tensor:
    """(bins, bands) triangles of peak 1, linear on the HTK mel scale, from `lowest` Hz to half the rate."""
    highest_mel = to_mel(torch.tensor(sample_rate / 2, dtype=torch.float64)).item()
    return mel_triangles(sample_rate, fft_size, bands, to_mel(torch.tensor(lowest)).item(), highest_mel)


class LogMel(nn.Module):
    """Waveforms to (batch, 1, frames, bands) in dB. The defaults are the thesis's, whose frames are not centred."""

    window: Tensor
    filters: Tensor

    def __init__(
        self,
        sample_rate: int,
        hop: int,
        bands: int,
        window: int = 1026,
        fft_size: int = 2048,
        lowest: float = 80.0,
        centred: bool = False,
    ) -> None:
        super().__init__()
        self.hop = hop
        self.fft_size = fft_size
        lead = (window - hop) // 2 if centred else 0
        self.padding = (lead, fft_size - hop - lead)
        hann = functional.pad(torch.hann_window(window), (0, fft_size - window))
        self.register_buffer("window", hann, persistent=False)
        self.register_buffer("filters", mel_filters(sample_rate, fft_size, bands, lowest), persistent=False)

    def forward(self, waveforms: Tensor) -> Tensor:
        with full_precision(waveforms):
            padded = functional.pad(waveforms, self.padding)
            if torch.jit.is_tracing():
                mel = self._mel_without_fft(padded)
            elif waveforms.is_cuda:
                mel = self._mel(padded)
            else:
                step = max(1, _SPECTRUM_VALUES_IN_CACHE * self.hop // (padded.shape[1] * self.fft_size))
                mel = torch.cat([self._mel(part) for part in padded.split(step)])
            return 20 * torch.log10(mel.clamp(min=1e-5)).unsqueeze(1)

    def _mel(self, padded: Tensor) -> Tensor:
        spectrum = torch.fft.rfft(padded.unfold(1, self.fft_size, self.hop) * self.window)
        if kernels_fit(padded) and not padded.requires_grad:
            return self._band_sums(spectrum)
        squares = torch.view_as_real(spectrum).square()
        return (squares[..., 0] + squares[..., 1]).sqrt() @ self.filters

    @cached_property
    def _band_sums(self) -> Callable[[Tensor], Tensor]:
        from rawsed.kernels.mel import BandSums

        return BandSums(self.filters)

    def _mel_without_fft(self, padded: Tensor) -> Tensor:
        """For ONNX, with the transform as a bank of filters."""
        turns = np.outer(np.arange(self.fft_size // 2 + 1), np.arange(self.fft_size)) / self.fft_size
        real, imaginary = (
            correlate_strided(padded, torch.from_numpy(wave(2 * np.pi * turns)).float() * self.window, self.hop)
            for wave in (np.cos, np.sin)
        )
        return (real * real + imaginary * imaginary).sqrt() @ self.filters
