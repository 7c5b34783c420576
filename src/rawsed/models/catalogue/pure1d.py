"""The thesis's model without a front end."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.errors import InputError
from rawsed.models.crnn import crnn, register_crnn
from rawsed.models.layers import BatchNorm, Dropout, glorot, pad_same
from rawsed.models.network import Network
from rawsed.models.spec import ModelSpec
from rawsed.models.time_convolution import TimeConvolution

_TAPS = (64, 32, 16, 8, 4)
_POOLS = ((8, 4), (8, 2), (2, 1))  # size and stride after the first three convolutions


class Pure1d(nn.Module):
    """Five strided convolutions straight on the waveform. At frame 64 the last two keep their input's rate."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        if spec.frame not in (64, 256):
            raise InputError(f"PURE1D has frames of 64 or 256 samples, not {spec.frame}")
        width = spec.settings.channels
        self.fine = spec.frame == 64
        self.features = 2 * width
        self.strides = (2, 2, 2, 1, 1) if self.fine else (2, 2, 2, 2, 2)
        widths = (1, width, width, width, width, 2 * width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                glorot(TimeConvolution(widths[index], widths[index + 1], (1, taps), (1, self.strides[index]))),
                nn.ReLU(),
                BatchNorm(widths[index + 1]),
                Dropout(spec.settings.dropout),
            )
            for index, taps in enumerate(_TAPS)
        )
        self.blocks.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, waveforms: Tensor) -> Tensor:
        steps = waveforms[:, None, None]
        for index, block in enumerate(self.blocks):
            steps = block(pad_same(steps, _TAPS[index], self.strides[index]))
            if index < len(_POOLS):
                size, stride = _POOLS[index]
                steps = functional.max_pool2d(steps, (1, size), (1, stride))
            if index == 2 and self.fine:
                steps = torch.cat([steps[..., :1], steps, steps[..., -1:]], -1)
        return steps[:, :, 0].transpose(1, 2)


@register_crnn("PURE1D")
def pure1d(spec: ModelSpec) -> Network:
    return crnn(spec, nn.Identity(), Pure1d(spec))
