"""LOGX's back end on a filter bank that is learned from the waveform."""

from rawsed.models.contrast import ContrastSettings
from rawsed.models.gabor import GaborBank
from rawsed.models.network import Network
from rawsed.models.registry import register_model
from rawsed.models.spec import ModelSpec
from rawsed.models.with_encoder import network_with_any_encoder


@register_model("RAWX", settings=ContrastSettings, log_mel_twin="LOGX", takes_encoder=True)
def rawx(spec: ModelSpec) -> Network:
    return network_with_any_encoder(spec, GaborBank(spec.frame, spec.settings.bands))
