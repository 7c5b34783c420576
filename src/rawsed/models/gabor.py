"""RAWX's front end: a bank of Gabor filters whose centres and widths are learned from the waveform."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight

from rawsed.models.contrast import LOWEST_HERTZ, NOMINAL_RATE, STEPS_PER_FRAME, analysis_window
from rawsed.models.dispatch import full_precision
from rawsed.models.mel_scale import to_mel

_OUTPUTS_PER_STEP = 4  # filter outputs whose power is averaged into one step


class GaborBank(nn.Module):
    """Waveforms to (batch, 1, steps, bands) in dB: quadrature filters, their mean power, and a learned floor.

    The filters start on the mel scale. Widths and floors are learned as logarithms and centres as mels, so
    that one learning rate suits every band.
    """

    def __init__(self, frame: int, bands: int) -> None:
        super().__init__()
        self.stride = frame // (STEPS_PER_FRAME * _OUTPUTS_PER_STEP)
        self.taps = round(analysis_window(frame) / 2 / self.stride) * self.stride
        lowest, highest = to_mel(torch.tensor([LOWEST_HERTZ, NOMINAL_RATE / 2])).tolist()
        self.spacing = (highest - lowest) / (bands + 1)
        self.centres = nn.Parameter(lowest / self.spacing + torch.arange(1.0, bands + 1))  # in band spacings
        self.log_widths = nn.Parameter(torch.zeros(bands))
        self.log_floors = nn.Parameter(torch.zeros(bands))

    def filters(self) -> Tensor:
        """(2 * bands, taps): the cosine filters, then the sine ones."""
        shifted = 700 * torch.exp(self.centres * self.spacing / 1127)[:, None]
        radians = 2 * math.pi / NOMINAL_RATE
        width = 0.5 * shifted * self.spacing / 1127 * self.log_widths.exp()[:, None] * radians
        time = torch.arange(self.taps, device=width.device) - (self.taps - 1) / 2
        envelope = torch.exp(-0.5 * (time * width) ** 2) * torch.cos(math.pi * time / self.taps)
        envelope = envelope * (self.taps / envelope.sum(1, keepdim=True))
        phase = (shifted - 700) * radians * time
        return torch.cat([envelope * phase.cos(), envelope * phase.sin()])

    def learned_filters(self) -> dict[str, Tensor]:
        """The filters by kind, for the report."""
        return dict(zip(("cosine", "sine"), self.filters().chunk(2), strict=True))

    def forward(self, waveforms: Tensor) -> Tensor:
        rounded = torch.is_autocast_enabled(waveforms.device.type)
        with full_precision(waveforms):
            spare = self.taps - self.stride
            padded = functional.pad(waveforms, (spare // 2, spare - spare // 2))
            # With a stride's samples as channels, the filters are short convolutions and nothing is copied.
            phases = padded.reshape(padded.shape[0], 1, -1, self.stride).permute(0, 3, 1, 2)
            filters = self.filters().reshape(-1, 1, self.taps // self.stride, self.stride).permute(0, 3, 1, 2)
            if rounded and filters.requires_grad and not waveforms.requires_grad:
                power = _PowerWithRoundedGradient.apply(phases, filters)
            else:
                power = _mean_power(_outputs(phases, filters))
            return 10 * torch.log10(power + 1e-9 * self.log_floors.exp()).unsqueeze(1)


def _outputs(phases: Tensor, filters: Tensor) -> Tensor:
    """(batch, steps, a step's outputs of both filters, bands)."""
    outputs = functional.conv2d(phases, filters).permute(0, 2, 3, 1)
    return outputs.reshape(outputs.shape[0], -1, 2 * _OUTPUTS_PER_STEP, filters.shape[0] // 2)


def _mean_power(outputs: Tensor) -> Tensor:
    return (outputs * outputs).mean(2)


class _PowerWithRoundedGradient(torch.autograd.Function):
    """The filters run in float32, since rounding would bury faint bands. Their gradient can bear bfloat16."""

    @staticmethod
    def forward(context: Any, phases: Tensor, filters: Tensor) -> Tensor:
        kept = []
        powers = []
        for part in phases.split(len(phases) if phases.is_cuda else 1):  # one segment's outputs fit a CPU's cache
            outputs = _outputs(part, filters)
            kept.append(outputs.bfloat16())
            powers.append(_mean_power(outputs))
        context.save_for_backward(phases, filters, torch.cat(kept))
        return torch.cat(powers)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        phases, filters, outputs = context.saved_tensors
        of_outputs = outputs * (gradients[0] * (2 / outputs.shape[2])).bfloat16()[:, :, None]
        as_planes = of_outputs.reshape(len(phases), 1, -1, len(filters)).permute(0, 3, 1, 2)
        return None, conv2d_weight(phases.bfloat16(), filters.shape, as_planes).float()
