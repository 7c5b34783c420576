"""The first layers of Whisper's encoder, on input of any length."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.encoders.base import Encoder, Features
from rawsed.encoders.spectrogram import HOP, SAMPLE_RATE, WINDOW, centred_windows, power_spectrum, slaney_filters
from rawsed.encoders.transformer import transformer
from rawsed.models.dispatch import full_precision

_DECADES = 8  # of power below the loudest that the spectrogram keeps


class Whisper(Encoder):
    sample_rate = SAMPLE_RATE
    window: Tensor
    filters: Tensor

    def __init__(self, bands: int, positions: int, stack: dict[str, Any]) -> None:
        super().__init__()
        width = stack["width"]
        self.widths = (width,)
        self.first = nn.Conv1d(bands, width, 3, padding=1)
        self.second = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.positions = nn.Parameter(torch.zeros(positions, width))
        self.layers = transformer(**stack)
        self.register_buffer("window", torch.hann_window(WINDOW), persistent=False)
        self.register_buffer("filters", slaney_filters(WINDOW, bands), persistent=False)

    def encode(self, waveforms: Tensor) -> list[Features]:
        spectrogram = self.log_mel(waveforms).transpose(1, 2)
        tokens = functional.gelu(self.second(functional.gelu(self.first(spectrogram)))).transpose(1, 2)
        pieces = tokens.split(len(self.positions), 1)
        states = [self.layers(self.positions[: piece.shape[1]] + piece) for piece in pieces]
        return [Features(torch.cat(states, 1), first=HOP / 2, step=2 * HOP)]

    def log_mel(self, waveforms: Tensor) -> Tensor:
        """(batch, windows, bands)."""
        with full_precision(waveforms):
            windows = centred_windows(waveforms, math.ceil(waveforms.shape[1] / HOP)) * self.window
            decades = (power_spectrum(windows, WINDOW) @ self.filters).clamp(min=1e-10).log10()
            return decades.maximum(decades.amax((1, 2), keepdim=True) - _DECADES) / 4 + 1
