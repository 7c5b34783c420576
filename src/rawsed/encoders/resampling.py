"""Changing a batch's sample rate on any device."""

import math
from fractions import Fraction

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.models.dispatch import full_precision

_ZERO_CROSSINGS = 16  # of the sinc, on either side
_PASS_BAND = 0.97  # share of the lower rate's band
_SMALLEST_BLOCK = 64  # output samples. Fewer make the matrix product slow
_LARGEST_DENOMINATOR = 1000


class Resampler(nn.Module):
    """A polyphase windowed-sinc filter without delay. `ratio` is within 0.05 % of the rates' own."""

    filters: Tensor

    def __init__(self, source_rate: int, target_rate: int) -> None:
        super().__init__()
        self.ratio = Fraction(target_rate, source_rate).limit_denominator(_LARGEST_DENOMINATOR)
        periods = math.ceil(_SMALLEST_BLOCK / self.ratio.numerator)
        self.hop = periods * self.ratio.denominator
        cutoff = _PASS_BAND * min(float(self.ratio), 1)
        self.margin = math.ceil(_ZERO_CROSSINGS / cutoff)
        inputs = torch.arange(-self.margin, self.hop + self.margin, dtype=torch.float64)
        outputs = torch.arange(periods * self.ratio.numerator, dtype=torch.float64) / float(self.ratio)
        crossings = cutoff * (inputs[:, None] - outputs)
        hann = torch.cos(math.pi / 2 * (crossings / _ZERO_CROSSINGS).clamp(-1, 1)).square()
        self.register_buffer("filters", (cutoff * crossings.sinc() * hann).float(), persistent=False)

    def forward(self, waveforms: Tensor) -> Tensor:
        if self.ratio == 1:
            return waveforms
        samples = waveforms.shape[1]
        padded = functional.pad(waveforms, (self.margin, self.margin + -samples % self.hop))
        with full_precision(waveforms):
            blocks = padded.unfold(1, len(self.filters), self.hop).contiguous() @ self.filters
        return blocks.flatten(1)[:, : math.ceil(samples * self.ratio)]
