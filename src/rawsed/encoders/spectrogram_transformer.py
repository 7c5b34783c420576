"""The first layers of the Audio Spectrogram Transformer (AST), on input of any length."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from rawsed.encoders.base import Encoder, Features
from rawsed.encoders.spectrogram import HOP, SAMPLE_RATE, WINDOW, centred_windows, htk_filters, power_spectrum
from rawsed.encoders.transformer import transformer
from rawsed.models.dispatch import full_precision

_FFT_SIZE = 512
_PRE_EMPHASIS = 0.97
_SUMMARIES = 2  # the tokens before the patches


class SpectrogramTransformer(Encoder):
    """The mean and the maximum over frequency of the patches' states."""

    sample_rate = SAMPLE_RATE
    window: Tensor
    filters: Tensor

    def __init__(
        self,
        bands: int,
        windows: int,
        patch: int,
        band_stride: int,
        time_stride: int,
        mean: float,
        spread: float,
        stack: dict[str, Any],
    ) -> None:
        super().__init__()
        width = stack["width"]
        self.widths = (2 * width,)
        self.patch = patch
        self.time_stride = time_stride
        self.mean = mean
        self.spread = spread
        self.rows = (bands - patch) // band_stride + 1
        self.columns = (windows - patch) // time_stride + 1
        self.patches = nn.Conv2d(1, width, patch, (band_stride, time_stride))
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.distillation_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.zeros(1, _SUMMARIES + self.rows * self.columns, width))
        self.layers = transformer(**stack)
        self.register_buffer("window", torch.hann_window(WINDOW, periodic=False), persistent=False)
        self.register_buffer("filters", htk_filters(_FFT_SIZE, bands, 20, SAMPLE_RATE / 2), persistent=False)

    def encode(self, waveforms: Tensor) -> list[Features]:
        patches = self.patches(self.log_mel(waveforms).mT[:, None]).permute(0, 2, 3, 1)
        states = torch.cat([self._states(piece) for piece in patches.split(self.columns, 2)], 2)
        pooled = torch.cat([states.mean(1), states.amax(1)], 2)
        return [Features(pooled, first=self.patch * HOP / 2, step=self.time_stride * HOP)]

    def _states(self, patches: Tensor) -> Tensor:
        """(batch, rows, columns, width) to the same."""
        batch, rows, columns, _ = patches.shape
        summaries = torch.cat([self.class_token, self.distillation_token], 1) + self.positions[:, :_SUMMARIES]
        positions = self.positions[:, _SUMMARIES:].unflatten(1, (rows, -1))[:, :, :columns]
        tokens = torch.cat([summaries.expand(batch, -1, -1), (positions + patches).flatten(1, 2)], 1)
        return self.layers(tokens)[:, _SUMMARIES:].unflatten(1, (rows, columns))

    def log_mel(self, waveforms: Tensor) -> Tensor:
        """Kaldi's filter bank, standardised, as (batch, windows, bands)."""
        with full_precision(waveforms):
            windows = centred_windows(waveforms, max(math.ceil(waveforms.shape[1] / HOP), self.patch))
            windows = windows - windows.mean(2, keepdim=True)
            emphasised = windows - _PRE_EMPHASIS * windows.roll(1, 2)  # the window hides the sample that wraps round
            power = power_spectrum(emphasised * self.window, _FFT_SIZE) @ self.filters
            return (power.clamp(min=torch.finfo(power.dtype).eps).log() - self.mean) / self.spread
