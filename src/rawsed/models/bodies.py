"""The thesis's convolutional bodies. Each gives (batch, frames, features)."""

from math import ceil
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.errors import InputError
from rawsed.models.architecture import Architecture
from rawsed.models.dispatch import kernels_fit
from rawsed.models.layers import BatchNorm, Dropout, correlate_strided, glorot, pad_same

_FEW_PLANES = 4


class PlaneBlock(nn.Module):
    """3x3 convolution, batch norm, ReLU and a max-pool over frequency."""

    def __init__(self, convolution: nn.Conv2d, norm: BatchNorm, pool: int, norm_over_time: bool = False) -> None:
        super().__init__()
        self.convolution, self.norm, self.pool, self.norm_over_time = convolution, norm, pool, norm_over_time
        self.convolution.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: Tensor) -> Tensor:
        if planes.shape[1] <= _FEW_PLANES and not self.norm_over_time and kernels_fit(planes, self.norm.num_features):
            return self._in_one_kernel(planes)
        planes = self.convolution(planes)
        if self.norm_over_time:
            return functional.max_pool2d(self.norm(planes.transpose(1, 2)).transpose(1, 2), (1, self.pool)).relu()
        return self.norm.rectify_and_pool(planes, self.pool)

    def _in_one_kernel(self, planes: Tensor) -> Tensor:
        from rawsed.kernels.first_block import ConvolveAndPick

        weights, bias, signs = self.convolution.weight, self.convolution.bias, self.norm.weight.detach().sign()
        bias = torch.zeros_like(signs) if bias is None else bias
        picked, moments = ConvolveAndPick.apply(planes, weights, bias, signs, self.pool, self.norm.training)
        return self.norm.rectify_picked(picked, moments, planes[:, 0].numel())


class Cnn2d(nn.Module):
    """Three blocks on (batch, planes, frames, bands).

    The author's wiring normalises each time index instead of each channel, and scrambles time in the final reshape.
    """

    def __init__(self, architecture: Architecture, planes: int = 1) -> None:
        super().__init__()
        channels, bands = architecture.channels, architecture.bands
        self.scrambled = architecture.wiring == "author"
        normalised = architecture.segment // architecture.frame if self.scrambled else channels
        self.blocks = nn.Sequential()
        for pool in (ceil(bands * 5 / 128), 2, 2):
            convolution = glorot(nn.Conv2d(planes, channels, 3, padding=1))
            self.blocks.append(PlaneBlock(convolution, BatchNorm(normalised), pool, self.scrambled))
            self.blocks.append(Dropout(architecture.dropout))
            planes, bands = channels, bands // pool
        self.features = channels * bands

    def forward(self, planes: Tensor) -> Tensor:
        order = (0, 3, 2, 1) if self.scrambled else (0, 2, 3, 1)
        return self.blocks(planes).permute(order).reshape(planes.shape[0], planes.shape[2], self.features)


class ChannelBlock(nn.Sequential):
    """On (batch, frames, channels): a convolution along time, batch norm, ReLU and a max-pool over four channels."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(glorot(nn.Conv2d(inputs, 4 * outputs, (3, 1), padding=(1, 0))), BatchNorm(4 * outputs))

    def forward(self, steps: Tensor) -> Tensor:
        convolution, norm = cast(nn.Conv2d, self[0]), cast(BatchNorm, self[1])
        padded = functional.pad(steps, (0, 0, 1, 1))
        neighbours = torch.cat([padded[:, :-2], steps, padded[:, 2:]], 2)  # a matrix product has the faster gradient
        wide = functional.linear(neighbours, convolution.weight[..., 0].transpose(1, 2).flatten(1), convolution.bias)
        rectified = norm.rectify_and_pool(wide[:, None].permute(0, 3, 1, 2), 1)
        return functional.max_pool1d(rectified.permute(0, 2, 3, 1)[:, 0], 4)


class Cnn1d(nn.Module):
    """Three blocks along time, with the bands as channels."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.features = width = architecture.channels
        self.blocks = nn.ModuleList(ChannelBlock(inputs, width) for inputs in (architecture.bands, width, width))
        self.dropout = Dropout(architecture.dropout)

    def forward(self, planes: Tensor) -> Tensor:
        steps = planes[:, 0]
        for block in self.blocks:
            steps = self.dropout(block(steps))
        return steps


class TimeConvolution(nn.Conv2d):
    """A convolution along the last axis of (batch, channels, 1, steps), with a channels-last result.

    torch lays out a one-channel input's result channels-first, so that case is a matrix product instead.
    """

    def forward(self, steps: Tensor) -> Tensor:
        if self.in_channels > 1:
            return super().forward(steps)
        outputs = correlate_strided(steps[:, 0, 0], self.weight.flatten(1), self.stride[1])
        return (outputs if self.bias is None else outputs + self.bias.to(outputs.dtype))[:, None].permute(0, 3, 1, 2)


class Pure1d(nn.Module):
    """Five strided convolutions straight on the waveform. At frame 64 the last two keep their input's rate."""

    _POOLS = ((8, 4), (8, 2), (2, 1))  # size and stride after the first three convolutions

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        if architecture.frame not in (64, 256):
            raise InputError(f"PURE1D has frames of 64 or 256 samples, not {architecture.frame}")
        width, self.fine = architecture.channels, architecture.frame == 64
        self.features = 2 * width
        widths, strides = (1, width, width, width, width, 2 * width), (2, 2, 2, *[1 if self.fine else 2] * 2)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                glorot(TimeConvolution(widths[index], widths[index + 1], (1, taps), (1, strides[index]))),
                nn.ReLU(),
                BatchNorm(widths[index + 1]),
                Dropout(architecture.dropout),
            )
            for index, taps in enumerate((64, 32, 16, 8, 4))
        )
        self.blocks.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.geometry = list(zip((64, 32, 16, 8, 4), strides, strict=True))

    def forward(self, waveforms: Tensor) -> Tensor:
        steps = waveforms[:, None, None]
        for index, block in enumerate(self.blocks):
            steps = block(pad_same(steps, *self.geometry[index]))
            if index < len(self._POOLS):
                size, stride = self._POOLS[index]
                steps = functional.max_pool2d(steps, (1, size), (1, stride))
            if index == 2 and self.fine:
                steps = torch.cat([steps[..., :1], steps, steps[..., -1:]], -1)
        return steps[:, :, 0].transpose(1, 2)
