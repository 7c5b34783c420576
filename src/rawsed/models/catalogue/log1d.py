"""The thesis's 1D body on a log-mel spectrogram."""

from rawsed.models.cnn1d import Cnn1d
from rawsed.models.crnn import crnn, register_crnn
from rawsed.models.log_mel import LogMel
from rawsed.models.network import Network
from rawsed.models.spec import ModelSpec


@register_crnn("LOG1D", twin_2d="LOG2D")
def log1d(spec: ModelSpec) -> Network:
    front_end = LogMel(spec.sample_rate, spec.frame, spec.settings.bands)
    return crnn(spec, front_end, Cnn1d(spec), final_dropout=False)
