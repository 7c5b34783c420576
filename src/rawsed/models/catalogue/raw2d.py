"""The thesis's 2D body on its learned audio representation."""

from rawsed.models.cnn2d import Cnn2d
from rawsed.models.crnn import crnn, register_crnn
from rawsed.models.lar import Lar
from rawsed.models.network import Network
from rawsed.models.spec import ModelSpec


@register_crnn("RAW2D", log_mel_twin="LOG2D")
def raw2d(spec: ModelSpec) -> Network:
    front_end = Lar(spec.frame, spec.settings.bands)
    return crnn(spec, front_end, Cnn2d(spec))
