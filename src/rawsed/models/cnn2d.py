"""The thesis's 2D body."""

from math import ceil

from torch import Tensor, nn

from rawsed.models.layers import BatchNorm, Dropout, glorot
from rawsed.models.plane_block import PlaneBlock
from rawsed.models.spec import ModelSpec


class Cnn2d(nn.Module):
    """Three blocks, from (batch, planes, frames, bands) to (batch, frames, features).

    The author's wiring normalises each time index instead of each channel, and scrambles time in the final reshape.
    """

    def __init__(self, spec: ModelSpec, planes: int = 1) -> None:
        super().__init__()
        channels = spec.settings.channels
        bands = spec.settings.bands
        self.scrambled = spec.settings.wiring == "author"
        normalised = spec.frames if self.scrambled else channels
        self.blocks = nn.Sequential()
        for pool in (ceil(bands * 5 / 128), 2, 2):
            convolution = glorot(nn.Conv2d(planes, channels, 3, padding=1))
            self.blocks.append(PlaneBlock(convolution, BatchNorm(normalised), pool, self.scrambled))
            self.blocks.append(Dropout(spec.settings.dropout))
            planes = channels
            bands = bands // pool
        self.features = channels * bands

    def forward(self, planes: Tensor) -> Tensor:
        order = (0, 3, 2, 1) if self.scrambled else (0, 2, 3, 1)
        return self.blocks(planes).permute(order).reshape(planes.shape[0], planes.shape[2], self.features)
