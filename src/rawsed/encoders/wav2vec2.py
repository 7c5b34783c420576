"""wav2vec2's convolutions and first layers."""

import math
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from rawsed.encoders.base import Encoder, Features
from rawsed.encoders.transformer import transformer


class _Block(nn.Module):
    """A convolution, a norm over time ("group"), over channels ("layer") or none, and GELU."""

    def __init__(self, convolution: nn.Conv1d, norm: str | None) -> None:
        super().__init__()
        channels = convolution.out_channels
        self.convolution = convolution
        self.norm: nn.Module = nn.Identity()
        if norm:
            self.norm = nn.LayerNorm(channels) if norm == "layer" else nn.GroupNorm(channels, channels)

    def forward(self, signals: Tensor) -> Tensor:
        signals = self.convolution(signals)
        if isinstance(self.norm, nn.LayerNorm):
            return functional.gelu(self.norm(signals.mT).mT)
        return functional.gelu(self.norm(signals))


class Wav2Vec2(Encoder):
    def __init__(
        self,
        sample_rate: int,
        standardise: bool,
        channels: list[int],
        kernels: list[int],
        strides: list[int],
        bias: bool,
        norm: str,
        position_kernel: int,
        position_groups: int,
        stack: dict[str, Any],
    ) -> None:
        super().__init__()
        width = stack["width"]
        self.sample_rate = sample_rate
        self.widths = (width,)
        self.standardise = standardise
        self.stride = math.prod(strides)
        self.span = 1 + sum((kernel - 1) * math.prod(strides[:index]) for index, kernel in enumerate(kernels))
        self.blocks = nn.Sequential()
        for index, inputs in enumerate([1, *channels[:-1]]):
            convolution = nn.Conv1d(inputs, channels[index], kernels[index], strides[index], bias=bias)
            self.blocks.append(_Block(convolution, norm if norm == "layer" or index == 0 else None))
        self.block_norm = nn.LayerNorm(channels[-1], stack["epsilon"])
        self.widen = nn.Linear(channels[-1], width)
        self.positions = nn.Conv1d(width, width, position_kernel, padding=position_kernel // 2, groups=position_groups)
        self.token_norm = nn.Identity() if stack["norm_first"] else nn.LayerNorm(width, stack["epsilon"])
        self.layers = transformer(**stack)

    def encode(self, waveforms: Tensor) -> list[Features]:
        waveforms = functional.pad(waveforms, (0, max(self.span - waveforms.shape[1], 0)))
        if self.standardise:
            waveforms = functional.layer_norm(waveforms, waveforms.shape[1:], eps=1e-7)
        tokens = self.widen(self.block_norm(self.blocks(waveforms[:, None]).mT))
        positions = functional.gelu(self.positions(tokens.mT)).mT[:, : tokens.shape[1]]
        states = self.layers(self.token_norm(tokens.float() + positions))
        return [Features(states, first=self.span / 2, step=self.stride)]
