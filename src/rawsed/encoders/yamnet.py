"""YAMNet, run over a whole waveform instead of on patches of 0.96 s."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.encoders.base import Encoder, Features
from rawsed.encoders.spectrogram import HOP, SAMPLE_RATE, WINDOW, centred_windows, htk_filters, power_spectrum
from rawsed.models.dispatch import full_precision

TAPS = (11, 17, 23)  # the convolutions, counted from 1, whose outputs are the features
_BANDS = 64
_FFT_SIZE = 512
_LOG_OFFSET = 0.001


class Layer(NamedTuple):
    inputs: int
    outputs: int
    kernel: int
    stride: int
    groups: int


def _mobilenet() -> Iterator[Layer]:
    channels = 32
    yield Layer(1, channels, kernel=3, stride=2, groups=1)
    for outputs in (64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024):
        stride = 2 if outputs > channels > 32 else 1
        yield Layer(channels, channels, kernel=3, stride=stride, groups=channels)
        yield Layer(channels, outputs, kernel=1, stride=1, groups=1)
        channels = outputs


LAYERS = tuple(_mobilenet())


def _convolution(layer: Layer) -> nn.Conv2d:
    padding = layer.kernel // 2 if layer.stride == 1 else 0
    return nn.Conv2d(layer.inputs, layer.outputs, layer.kernel, layer.stride, padding, groups=layer.groups)


def _convolve(convolution: nn.Module, planes: Tensor) -> Tensor:
    if convolution.stride != (1, 1):
        planes = functional.pad(planes, (0, 1, 0, 1))
    return convolution(planes).relu_()


def _stride_at(depth: int) -> int:
    return math.prod(layer.stride for layer in LAYERS[:depth])


def _windows_for(waveforms: Tensor, multiple: int) -> int:
    return math.ceil(waveforms.shape[1] / (HOP * multiple)) * multiple


class Yamnet(Encoder):
    """The mean and the maximum over frequency of each tap."""

    sample_rate = SAMPLE_RATE
    window: Tensor
    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(map(_convolution, LAYERS[: TAPS[-1]]))
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.widths = tuple(2 * LAYERS[depth - 1].outputs for depth in TAPS)
        self.register_buffer("window", torch.hann_window(WINDOW), persistent=False)
        self.register_buffer("filters", htk_filters(_FFT_SIZE, _BANDS, 125, 7500), persistent=False)

    def encode(self, waveforms: Tensor) -> list[Features]:
        taps = self.tap(self.log_mel(waveforms, _windows_for(waveforms, _stride_at(TAPS[-1]))))
        # A strided convolution pads only at the end, so each step is centred on the last window of its stride.
        return [
            Features(values, first=(stride - 0.5) * HOP, step=stride * HOP)
            for values, stride in zip(taps, map(_stride_at, TAPS), strict=True)
        ]

    def log_mel(self, waveforms: Tensor, count: int) -> Tensor:
        """(batch, 1, count, bands)."""
        with full_precision(waveforms):
            magnitudes = power_spectrum(centred_windows(waveforms, count) * self.window, _FFT_SIZE).sqrt_()
            return torch.log(magnitudes @ self.filters + _LOG_OFFSET)[:, None]

    def tap(self, planes: Tensor) -> list[Tensor]:
        """From a log-mel spectrogram to (batch, steps, width) for each tap."""
        outputs = []
        for depth, convolution in enumerate(self.convolutions, 1):
            planes = _convolve(convolution, planes)
            if depth in TAPS:
                channels_last = planes.permute(0, 2, 3, 1)
                outputs.append(torch.cat([channels_last.mean(2), channels_last.amax(2)], 2))
        return outputs
