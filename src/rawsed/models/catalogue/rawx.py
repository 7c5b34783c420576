"""LOGX's back end on a filter bank that is learned from the waveform."""

from rawsed.models.contrast import ContrastSettings, contrast_network
from rawsed.models.gabor import GaborBank
from rawsed.models.network import Network
from rawsed.models.registry import register_model
from rawsed.models.spec import ModelSpec


@register_model("RAWX", settings=ContrastSettings, log_mel_twin="LOGX")
def rawx(spec: ModelSpec) -> Network:
    return contrast_network(spec, GaborBank(spec.frame, spec.settings.bands))
