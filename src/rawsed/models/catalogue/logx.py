"""The default model: the contrast back end on a log-mel spectrogram."""

from rawsed.models.contrast import (
    LOWEST_HERTZ,
    NOMINAL_RATE,
    STEPS_PER_FRAME,
    ContrastSettings,
    analysis_window,
)
from rawsed.models.log_mel import LogMel
from rawsed.models.network import Network
from rawsed.models.registry import register_model
from rawsed.models.spec import ModelSpec
from rawsed.models.with_encoder import network_with_any_encoder

_SMALLEST_FFT = 512


@register_model("LOGX", settings=ContrastSettings, takes_encoder=True)
def logx(spec: ModelSpec) -> Network:
    window = analysis_window(spec.frame)
    hop = spec.frame // STEPS_PER_FRAME
    fft_size = max(window, _SMALLEST_FFT)
    front_end = LogMel(NOMINAL_RATE, hop, spec.settings.bands, window, fft_size, LOWEST_HERTZ, centred=True)
    return network_with_any_encoder(spec, front_end)
