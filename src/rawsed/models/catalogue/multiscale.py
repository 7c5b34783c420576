"""Lee, Kim and Jeong's multi-scale system, which has steps of 0.1 s."""

from dataclasses import dataclass

from rawsed.models.multiscale import SCALES, MultiScale
from rawsed.models.network import Network
from rawsed.models.registry import register_model
from rawsed.models.spec import Framing, ModelSpec, share, width

_FRAMING = Framing(
    frame=lambda sample_rate: sample_rate // 10,
    frames_per_segment=lambda frame: 104,
    context=lambda frames: SCALES[-1] // 2,
    follows_events=False,
)


@dataclass(frozen=True)
class MultiScaleSettings:
    channels: int = width(64)
    dropout: float = share(0.5)  # of the back ends


@register_model("MULTISCALE", settings=MultiScaleSettings, recipe="multiscale", framing=_FRAMING)
def multiscale(spec: ModelSpec) -> Network:
    return MultiScale(spec)
