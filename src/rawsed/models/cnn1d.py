"""The thesis's 1D body."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.models.layers import BatchNorm, Dropout, glorot
from rawsed.models.spec import ModelSpec


class ChannelBlock(nn.Sequential):
    """On (batch, frames, channels): a convolution along time, batch norm, ReLU and a max-pool over four channels.

    Its layers have numbers and not names, because model files store their weights under those.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(glorot(nn.Conv2d(inputs, 4 * outputs, (3, 1), padding=(1, 0))), BatchNorm(4 * outputs))

    def forward(self, steps: Tensor) -> Tensor:
        convolution, norm = cast(tuple[nn.Conv2d, BatchNorm], self)
        # As a matrix product on each step and its neighbours, the convolution has a faster gradient.
        padded = functional.pad(steps, (0, 0, 1, 1))
        neighbours = torch.cat([padded[:, :-2], steps, padded[:, 2:]], 2)
        matrix = convolution.weight[..., 0].transpose(1, 2).flatten(1)
        wide = functional.linear(neighbours, matrix, convolution.bias)
        rectified = norm.rectify_and_pool(wide[:, None].permute(0, 3, 1, 2), 1)
        return functional.max_pool1d(rectified.permute(0, 2, 3, 1)[:, 0], 4)


class Cnn1d(nn.Module):
    """Three blocks along time, from (batch, 1, frames, bands) to (batch, frames, features)."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.features = width = spec.settings.channels
        self.blocks = nn.ModuleList(ChannelBlock(inputs, width) for inputs in (spec.settings.bands, width, width))
        self.dropout = Dropout(spec.settings.dropout)

    def forward(self, planes: Tensor) -> Tensor:
        steps = planes[:, 0]
        for block in self.blocks:
            steps = self.dropout(block(steps))
        return steps
