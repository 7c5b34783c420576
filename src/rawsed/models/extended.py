"""The project's own models, LOGX and RAWX: one back end on a log-mel or a learned filter bank."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.models.architecture import Architecture
from rawsed.models.bodies import PlaneBlock
from rawsed.models.dispatch import full_precision
from rawsed.models.head import Gru
from rawsed.models.layers import BatchNorm, Dropout
from rawsed.models.log_mel import LogMel
from rawsed.models.network import Network

# Bands are laid out as if the audio had this rate, so they keep their shape from speech to ultrasound.
NOMINAL_RATE, LOWEST_HERTZ = 24_000, 40.0
STEPS_PER_FRAME = 2
_FLOOR_STEPS = 8
_EQUALISER_POINTS, _EQUALISER_DB = 6, 3.0
_SHARE_MUFFLED, _MUFFLED_DB = 0.06, (25.0, 70.0)


def analysis_window(frame: int) -> int:
    return max(1 << math.ceil(math.log2(frame)), min(2 * frame, 512))


def log_mel_front_end(sizes: Architecture) -> LogMel:
    window = analysis_window(sizes.frame)
    hop, fft_size = sizes.frame // STEPS_PER_FRAME, max(window, 512)
    return LogMel(NOMINAL_RATE, hop, sizes.bands, window, fft_size, LOWEST_HERTZ, centred=True)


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

    def __init__(self, sizes: Architecture) -> None:
        super().__init__()
        planes, bands = 2 * STEPS_PER_FRAME, sizes.bands
        self.blocks = nn.Sequential()
        for quarters in (1, 2, 4, 4, 4):
            channels, pool = math.ceil(sizes.channels * quarters / 64) * 16, min(bands, 2)
            convolution = nn.Conv2d(planes, channels, 3, padding=1, bias=False)
            self.blocks.append(PlaneBlock(convolution, BatchNorm(channels, momentum=0.05), pool))
            planes, bands = channels, bands // pool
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

    def __init__(self, sizes: Architecture, features: int) -> None:
        super().__init__()
        self.dropout, self.gru = Dropout(sizes.dropout), Gru(features, sizes.units)
        self.dense = nn.Linear(2 * sizes.units + features, sizes.classes)
        nn.init.constant_(self.dense.bias, -2.0)  # most frames hold no given class

    def forward(self, steps: Tensor) -> Tensor:
        steps = self.dropout(steps)
        states = self.gru(steps)
        with full_precision(steps):
            return self.dense(torch.cat([self.dropout(states[0]), self.dropout(states[1]), steps.to(states)], 2))


class Extended(Network):
    whole_segments = False

    def __init__(self, sizes: Architecture, front_end: nn.Module) -> None:
        body = ContrastCnn(sizes)
        super().__init__(sizes, front_end, body, GruHead(sizes, body.features))
