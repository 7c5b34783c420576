"""The thesis's 2D body on a log-mel spectrogram."""

from rawsed.models.cnn2d import Cnn2d
from rawsed.models.crnn import crnn, register_crnn
from rawsed.models.log_mel import LogMel
from rawsed.models.network import Network
from rawsed.models.spec import ModelSpec


@register_crnn("LOG2D")
def log2d(spec: ModelSpec) -> Network:
    front_end = LogMel(spec.sample_rate, spec.frame, spec.settings.bands)
    return crnn(spec, front_end, Cnn2d(spec))
