"""RAW2D_LAR3 with tanh in place of its rectifiers."""

from rawsed.models.cnn2d import Cnn2d
from rawsed.models.crnn import crnn, register_crnn
from rawsed.models.lar import Lar
from rawsed.models.network import Network
from rawsed.models.spec import ModelSpec


@register_crnn("RAW2D_LAR3_TANH")
def raw2d_lar3_tanh(spec: ModelSpec) -> Network:
    front_end = Lar(spec.frame, spec.settings.bands, branch_taps=(32, 64, 128), squash=True)
    return crnn(spec, front_end, Cnn2d(spec, planes=3))
