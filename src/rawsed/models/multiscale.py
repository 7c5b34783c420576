"""Lee, Kim and Jeong's system: four element networks on windows of 0.1 to 0.4 s, gated by an activity detector.

Sequences are (batch, channels, 1, steps) and channels-last. `channels` is the base width, 64 in full.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.errors import InputError
from rawsed.models.gru import Gru
from rawsed.models.layers import BatchNorm, Dropout, glorot, pad_same
from rawsed.models.network import Chain, Network
from rawsed.models.spec import ModelSpec
from rawsed.models.time_convolution import TimeConvolution

SCALES = (1, 2, 3, 4)  # window lengths in frames
GATE_THRESHOLD = 0.4
_SMALLEST_FRAME = 3**6
_WINDOWS_IN_CACHE = 32


def _convolution(inputs: int, outputs: int, taps: int = 3, bias: bool = False) -> nn.Conv2d:
    layer = glorot(nn.Conv2d(inputs, outputs, (1, taps), padding=(0, taps // 2), bias=bias))
    return layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class Plain(nn.Module):
    """Convolution, batch norm, ReLU and max-pool."""

    def __init__(self, convolution: nn.Conv2d, pool: int = 3) -> None:
        super().__init__()
        self.convolution = convolution
        self.norm = BatchNorm(convolution.out_channels)
        self.pool = pool

    def forward(self, steps: Tensor) -> Tensor:
        return self.norm.rectify_and_pool(self.convolution(steps), self.pool)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        first = Plain(_convolution(inputs, outputs), pool=1)
        self.path = nn.Sequential(first, Dropout(0.2), _convolution(outputs, outputs), BatchNorm(outputs))
        projection = [] if inputs == outputs else [_convolution(inputs, outputs, 1), BatchNorm(outputs)]
        self.shortcut = nn.Sequential(*projection)

    def forward(self, steps: Tensor) -> Tensor:
        return functional.max_pool2d(self.path(steps) + self.shortcut(steps), (1, 3)).relu()


class ChannelAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.squeeze = glorot(nn.Linear(channels, channels // 8))
        self.expand = glorot(nn.Linear(channels // 8, channels))

    def forward(self, steps: Tensor) -> Tensor:
        hidden = self.squeeze(steps.mean((2, 3))).sigmoid() + self.squeeze(steps.amax((2, 3))).sigmoid()
        return steps * self.expand(hidden).sigmoid()[..., None, None]


class ElementFrontEnd(nn.Module):
    """Windows to the joined outputs of the last three modules. A frame under 3**7 samples leaves out the last pool."""

    def __init__(self, width: int, frame: int) -> None:
        super().__init__()
        self.last_pool = 3 if frame >= 3 * _SMALLEST_FRAME else 1
        self.early = nn.Sequential(
            Plain(glorot(TimeConvolution(1, width, (1, 3), (1, 3), bias=False)), pool=1),
            Plain(_convolution(width, width)),
            Plain(_convolution(width, width)),
            Residual(width, 2 * width),
            Residual(2 * width, 2 * width),
            ChannelAttention(2 * width),
        )
        self.fifth = Plain(_convolution(2 * width, 2 * width))
        self.sixth = Plain(_convolution(2 * width, 4 * width), self.last_pool)

    def forward(self, windows: Tensor) -> Tensor:
        attended = self.early(windows[:, None, None])
        fifth = self.fifth(attended)
        pooled = (
            functional.max_pool2d(attended, (1, 3 * self.last_pool)),
            functional.max_pool2d(fifth, (1, self.last_pool)),
        )
        return torch.cat([*pooled, self.sixth(fifth)], 1)


class ElementBackEnd(nn.Module):
    def __init__(self, width: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.convolution = nn.Sequential(_convolution(8 * width, 4 * width, bias=True), nn.ReLU(), Dropout(dropout))
        self.attention = glorot(nn.Linear(4 * width, 4 * width))
        self.output = glorot(nn.Linear(4 * width, classes))

    def forward(self, steps: Tensor) -> Tensor:
        features = self.convolution(steps).amax((2, 3))
        return self.output(features * self.attention(features).sigmoid())


class Elements(nn.Module):
    """The longest windows (batch, samples) to each network's ungated logits (networks, batch, classes)."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.frame = spec.frame
        width = spec.settings.channels
        self.front_ends = nn.ModuleList(ElementFrontEnd(width, spec.frame) for _ in SCALES)
        self.back_ends = nn.ModuleList(ElementBackEnd(width, spec.classes, spec.settings.dropout) for _ in SCALES)

    def forward(self, windows: Tensor) -> Tensor:
        logits = []
        for scale, front_end, back_end in zip(SCALES, self.front_ends, self.back_ends, strict=True):
            first = (SCALES[-1] - scale) * self.frame // 2
            logits.append(back_end(front_end(windows[:, first : first + scale * self.frame])))
        return torch.stack(logits)


class ActivityDetector(nn.Module):
    """The longest windows to the logit (batch, 1) that some class is on. It has the paper's size at every width."""

    def __init__(self) -> None:
        super().__init__()
        self.taps = (64, 32, 16)
        self.convolutions = nn.ModuleList(
            glorot(TimeConvolution(inputs, outputs, (1, taps), (1, 2)))
            for inputs, outputs, taps in zip((1, 16, 32), (16, 32, 64), self.taps, strict=True)
        )
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.grus = nn.ModuleList(Gru(64, 64, directions=1) for _ in range(2))
        self.output = glorot(nn.Linear(64, 2))

    def forward(self, windows: Tensor) -> Tensor:
        steps = windows[:, None, None]
        for convolution, taps in zip(self.convolutions, self.taps, strict=True):
            steps = functional.max_pool2d(convolution(pad_same(steps, taps, 2)), (1, 4)).relu()
        steps = steps[:, :, 0].transpose(1, 2)
        for gru in self.grus:
            steps = gru(steps)[0]
        both = self.output(steps[:, -1])
        return both[:, 1:] - both[:, :1]  # a softmax over two outputs is the sigmoid of their difference


class CentredWindows(nn.Module):
    """Waveforms to the longest window around each frame, (batch, frames, samples), with zeros outside."""

    def __init__(self, frame: int) -> None:
        super().__init__()
        self.frame = frame

    def forward(self, waveforms: Tensor) -> Tensor:
        spare = (SCALES[-1] - 1) * self.frame
        padded = functional.pad(waveforms, (spare // 2, spare - spare // 2))
        cells = padded.reshape(waveforms.shape[0], -1, self.frame)
        return torch.cat([cells[:, first : first - SCALES[-1] + 1 or None] for first in range(SCALES[-1])], 2)


def _each_window(network: Callable[[Tensor], Tensor], windows: Tensor) -> Tensor:
    flat = windows.flatten(0, 1)
    whole = torch.is_grad_enabled() or flat.is_cuda or torch.jit.is_tracing()
    outputs = torch.cat([network(part) for part in ([flat] if whole else flat.split(_WINDOWS_IN_CACHE))])
    return outputs.reshape(windows.shape[0], windows.shape[1], -1)


class _EachWindow(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor) -> Tensor:
        return _each_window(self.network, windows)


class MultiScale(Chain):
    """Its body is the element networks and its head is the activity detector that gates their mean."""

    body: Elements
    head: ActivityDetector

    def __init__(self, spec: ModelSpec) -> None:
        if spec.frame < _SMALLEST_FRAME:
            raise InputError(f"MULTISCALE needs frames of at least {_SMALLEST_FRAME} samples, not {spec.frame}")
        super().__init__(CentredWindows(spec.frame), Elements(spec), ActivityDetector())

    def forward(self, waveforms: Tensor) -> Tensor:
        return torch.logit(_each_window(self._gated, self.front_end(waveforms)).float(), 1e-7)

    def activity_network(self) -> Network:
        """The activity detector alone, as a network with one class."""
        network = Chain(self.front_end, nn.Identity(), _EachWindow(self.head))
        network.spec = self.spec
        return network

    def _gated(self, windows: Tensor) -> Tensor:
        return self.body(windows).sigmoid().mean(0) * (self.head(windows).sigmoid() >= GATE_THRESHOLD)
