"""What every encoder is and gives."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from torch import Tensor, nn


class Features(NamedTuple):
    """Evenly spaced feature vectors. Their positions are in the encoder's samples, from the waveform's start."""

    values: Tensor  # (batch, steps, width)
    first: float  # the centre of the first step
    step: float


class Encoder(nn.Module):
    """Maps waveforms (batch, samples) at `sample_rate` to one `Features` for each of `widths`. It never trains."""

    sample_rate: int
    widths: tuple[int, ...]

    def train(self, mode: bool = True) -> Self:
        return super().train(False)


@dataclass(frozen=True)
class Pretrained:
    """What was read from an encoder's files."""

    kind: str
    sizes: dict[str, Any]  # the keywords of that kind's class
    weights: dict[str, Tensor]
