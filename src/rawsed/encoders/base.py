"""What every encoder is and gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

_SAMPLES_IN_CACHE = 660_000  # a CPU is faster on parts of a batch


class Features(NamedTuple):
    """Evenly spaced feature vectors. Their positions are in the encoder's samples, from the waveform's start."""

    values: Tensor  # (batch, steps, width)
    first: float  # the centre of the first step
    step: float


class Encoder(nn.Module, ABC):
    """Maps waveforms (batch, samples) at `sample_rate` to one `Features` for each of `widths`. It never trains."""

    sample_rate: int
    widths: tuple[int, ...]

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, waveforms: Tensor) -> list[Features]:
        if waveforms.device.type != "cpu":
            return self.encode(waveforms)
        parts = [self.encode(part) for part in waveforms.split(max(_SAMPLES_IN_CACHE // waveforms.shape[1], 1))]
        return [
            alike[0]._replace(values=torch.cat([one.values for one in alike])) for alike in zip(*parts, strict=True)
        ]

    @abstractmethod
    def encode(self, waveforms: Tensor) -> list[Features]:
        """The features of part of a batch."""


@dataclass(frozen=True)
class Pretrained:
    """What was read from an encoder's files."""

    kind: str
    sizes: dict[str, Any]  # the keywords of that kind's class
    weights: dict[str, Tensor]
