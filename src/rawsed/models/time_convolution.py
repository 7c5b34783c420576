"""A convolution along time that can start from the waveform."""

from torch import Tensor, nn

from rawsed.models.layers import correlate_strided


class TimeConvolution(nn.Conv2d):
    """A convolution along the last axis of (batch, channels, 1, steps), with a channels-last result.

    torch lays out a one-channel input's result channels-first, so that case is a matrix product instead.
    """

    def forward(self, steps: Tensor) -> Tensor:
        if self.in_channels > 1:
            return super().forward(steps)
        outputs = correlate_strided(steps[:, 0, 0], self.weight.flatten(1), self.stride[1])
        return (outputs if self.bias is None else outputs + self.bias.to(outputs.dtype))[:, None].permute(0, 3, 1, 2)
