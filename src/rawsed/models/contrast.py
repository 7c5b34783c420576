"""What LOGX and RAWX share: a back end that sees each band's level and its contrast with the background."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.errors import InputError
from rawsed.models.dispatch import full_precision
from rawsed.models.gru import Gru
from rawsed.models.layers import BatchNorm, Dropout
from rawsed.models.network import Chain
from rawsed.models.plane_block import PlaneBlock
from rawsed.models.spec import ModelSpec, share, width

# Bands are laid out as if the audio had this rate, so they keep their shape from speech to ultrasound.
NOMINAL_RATE = 24_000
LOWEST_HERTZ = 40.0
STEPS_PER_FRAME = 2
_FLOOR_STEPS = 8
_EQUALISER_POINTS = 6
_EQUALISER_DB = 3.0
_SHARE_MUFFLED = 0.06
_MUFFLED_DB = (25.0, 70.0)


@dataclass(frozen=True)
class ContrastSettings:
    bands: int = width(64)
    channels: int = width(64)
    units: int = width(96)  # per GRU direction
    dropout: float = share(0.1)


def analysis_window(frame: int) -> int:
    """The samples that a front end looks at for one step."""
    return max(1 << math.ceil(math.log2(frame)), min(2 * frame, 512))


def _random_tone(count: int, bands: int, device: torch.device) -> Tensor:
    """Each example's gains in dB: a smooth equaliser, and for a few a low-pass with a random corner and depth."""
    knots = _EQUALISER_DB * torch.randn(count, 1, _EQUALISER_POINTS, device=device)
    chance, corner, depth = torch.rand(3, count, 1, 1, device=device)
    above_corner = torch.linspace(0, 1, bands, device=device) - (0.1 + 0.5 * corner**2)
    cut = (8 * above_corner).clamp(0, 1) * (_MUFFLED_DB[0] + depth * (_MUFFLED_DB[1] - _MUFFLED_DB[0]))
    return functional.interpolate(knots, bands, mode="linear", align_corners=True) - cut * (chance < _SHARE_MUFFLED)


class ContrastCnn(nn.Module):
    """Five blocks on each band's level and on its height above its quietest moment, which no fixed filter changes.

    A frame's steps enter as separate planes, so nothing is pooled over time. Training changes the tone at random.
    """

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        planes = 2 * STEPS_PER_FRAME
        bands = spec.settings.bands
        self.blocks = nn.Sequential()
        for quarters in (1, 2, 4, 4, 4):
            channels = math.ceil(spec.settings.channels * quarters / 64) * 16
            pool = min(bands, 2)
            convolution = nn.Conv2d(planes, channels, 3, padding=1, bias=False)
            self.blocks.append(PlaneBlock(convolution, BatchNorm(channels, momentum=0.05), pool))
            planes = channels
            bands = bands // pool
        self.features = planes * bands

    def forward(self, decibels: Tensor) -> Tensor:
        level = decibels[:, 0]
        if self.training:
            level = level + _random_tone(len(level), level.shape[2], level.device)
        level = torch.maximum(level, level.amax((1, 2), keepdim=True) - 90)  # digital silence would be the floor
        by_band = functional.pad(level.transpose(1, 2), (0, _FLOOR_STEPS - 1), "replicate")
        floor = functional.avg_pool1d(by_band, _FLOOR_STEPS).amin(2)[:, None]
        planes = torch.stack([(level + 20) / 30, (level - floor) / 10 - 1], 3)
        batch, _, bands, _ = planes.shape
        frames = planes.reshape(batch, -1, STEPS_PER_FRAME, bands, 2).transpose(2, 3).flatten(3)
        return self.blocks(frames.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2)


class GruHead(nn.Module):
    """One bidirectional GRU, then a dense layer on its states and its input."""

    def __init__(self, spec: ModelSpec, features: int) -> None:
        super().__init__()
        self.dropout = Dropout(spec.settings.dropout)
        self.gru = Gru(features, spec.settings.units)
        self.dense = nn.Linear(2 * spec.settings.units + features, spec.classes)
        nn.init.constant_(self.dense.bias, -4.0)  # most frames hold no given class

    def forward(self, steps: Tensor) -> Tensor:
        steps = self.dropout(steps)
        states = self.gru(steps)
        with full_precision(steps):
            return self.dense(torch.cat([self.dropout(states[0]), self.dropout(states[1]), steps.to(states)], 2))


def contrast_network(spec: ModelSpec, front_end: nn.Module) -> Chain:
    """The back end on a front end that gives (batch, 1, steps, bands) in dB, with two steps to a frame."""
    if spec.frame % 8:
        raise InputError(f"{spec.name} cannot have frames of {spec.frame} samples; use a multiple of 8")
    body = ContrastCnn(spec)
    return Chain(front_end, body, GruHead(spec, body.features))
