"""What the thesis's models share: their settings, framing and recurrent head."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from torch import Tensor, nn

from rawsed.models.dispatch import full_precision
from rawsed.models.gru import Gru
from rawsed.models.layers import glorot
from rawsed.models.network import Chain
from rawsed.models.registry import register_model
from rawsed.models.spec import Framing, ModelSpec, share, width

_SEGMENT = 40_960
_FRAMING = Framing(
    frame=lambda sample_rate: 256,
    frames_per_segment=lambda frame: max(_SEGMENT // frame, 16),
    whole_segments=True,
    follows_events=False,
)


@dataclass(frozen=True)
class CrnnSettings:
    bands: int = width(128)  # mel bands or learned filters
    channels: int = width(128)  # of the body
    units: int = width(64)  # per GRU direction
    dropout: float = share(0.5)
    wiring: Literal["corrected", "author"] = "corrected"


# `register_model` for a model that is framed, sized and trained like the thesis's.
register_crnn = partial(register_model, settings=CrnnSettings, recipe="thesis", framing=_FRAMING)


class RecurrentHead(nn.Module):
    """Two bidirectional GRUs whose directions are multiplied, then two dense layers."""

    def __init__(self, spec: ModelSpec, features: int, final_dropout: bool = True) -> None:
        super().__init__()
        units = spec.settings.units
        dropout = spec.settings.dropout
        self.grus = nn.ModuleList(Gru(inputs, units, dropout) for inputs in (features, units))
        self.dense = nn.Sequential(
            glorot(nn.Linear(units, 32)),
            nn.Identity() if spec.settings.wiring == "author" else nn.Tanh(),
            nn.Dropout(dropout if final_dropout else 0.0),
            glorot(nn.Linear(32, spec.classes)),
        )

    def forward(self, steps: Tensor) -> Tensor:
        for gru in self.grus:
            forwards, backwards = gru(steps)
            steps = forwards * backwards
        with full_precision(steps):
            return self.dense(steps)


def crnn(spec: ModelSpec, front_end: nn.Module, body: Any, final_dropout: bool = True) -> Chain:
    """A front end and a body under the recurrent head. The body says in `features` how wide its output is."""
    return Chain(front_end, body, RecurrentHead(spec, body.features, final_dropout))
