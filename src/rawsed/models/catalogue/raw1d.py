"""The thesis's 1D body on its learned audio representation."""

from rawsed.models.cnn1d import Cnn1d
from rawsed.models.crnn import crnn, register_crnn
from rawsed.models.lar import Lar
from rawsed.models.network import Network
from rawsed.models.spec import ModelSpec


@register_crnn("RAW1D", log_mel_twin="LOG1D", twin_2d="RAW2D")
def raw1d(spec: ModelSpec) -> Network:
    front_end = Lar(spec.frame, spec.settings.bands)
    return crnn(spec, front_end, Cnn1d(spec), final_dropout=False)
