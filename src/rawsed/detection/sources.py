"""What a detector listens to: a file or an array, as mono blocks at the model's rate."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from rawsed.audio.bands import BandMeter
from rawsed.audio.channels import to_mono
from rawsed.audio.reading import AudioStream, audio_info, resample_blocks
from rawsed.errors import InputError
from rawsed.files import text_name

Audio = str | os.PathLike[str] | np.ndarray
ChannelChoice = Literal["mix", "each"] | int
_MOST_CHANNELS = 1024
_SAMPLES_PER_BLOCK = 1 << 18


def chosen_channels(audio: Audio, choice: ChannelChoice) -> list[int | None]:
    """The channels to listen to, one after another, counted from 1. None is the mix."""
    if choice == "mix":
        return [None]
    if choice != "each":
        return [choice]
    if isinstance(audio, np.ndarray):
        return list(range(1, 1 + (audio.shape[1] if audio.ndim == 2 else 1)))
    return list(range(1, 1 + audio_info(Path(audio)).channels))


class _ArrayStream:
    """An array of (samples,) or (samples, channels), read as `AudioStream` reads a file."""

    def __init__(self, samples: np.ndarray, rate: int | None, model_rate: int, channel: int | None) -> None:
        if not rate or rate < 0:
            raise InputError("an array needs its sample_rate, in Hz")
        if samples.ndim not in (1, 2) or not samples.size or samples[0].size > min(_MOST_CHANNELS, len(samples)):
            raise InputError(f"an array must be (samples,) or (samples, channels), not {samples.shape}")
        if samples.dtype.kind != "f" and samples.dtype not in (np.int16, np.int32):
            raise InputError(f"an array must hold floats, or 16- or 32-bit PCM, not {samples.dtype}")
        self.samples = samples.reshape(len(samples), -1)
        self.lowest_rate = rate
        self.model_rate = model_rate
        self.channel = channel
        self.duration = len(samples) / rate

    def __iter__(self) -> Iterator[np.ndarray]:
        samples = self.samples
        scale = np.float32(1 if samples.dtype.kind == "f" else -1 / np.iinfo(samples.dtype).min)
        starts = range(0, len(samples), _SAMPLES_PER_BLOCK)
        blocks = (samples[start : start + _SAMPLES_PER_BLOCK].astype(np.float32) * scale for start in starts)
        mono = to_mono(blocks, self.lowest_rate, self.channel, "array")
        return resample_blocks(mono, self.lowest_rate, self.model_rate)


class Source:
    """Its duration and highest frequency are known once its blocks have been read."""

    def __init__(
        self, audio: Audio, rate: int | None, model_rate: int, channel: int | None, measure_band: bool
    ) -> None:
        if channel is not None and not (isinstance(channel, int | np.integer) and channel > 0):
            raise InputError(f"a channel is a number from 1, not {channel!r}")
        self.stream: AudioStream | _ArrayStream
        if isinstance(audio, np.ndarray):
            self.stream = _ArrayStream(audio, rate, model_rate, channel)
            self.title = "array"
        else:
            self.stream = AudioStream(Path(audio), model_rate, channel)
            self.title = os.fspath(Path(audio))
        self.name = text_name(Path(self.title).name)
        self.meter = BandMeter(model_rate) if measure_band else None

    def __iter__(self) -> Iterator[np.ndarray]:
        samples = 0
        for block in self.meter.watch(self.stream) if self.meter else self.stream:
            samples += len(block)
            yield block
        if not samples:
            raise InputError(f"{self.title}: holds no audio")

    @property
    def duration(self) -> float:
        return self.stream.duration

    def highest_frequency(self) -> float:
        rate = self.stream.lowest_rate
        return self.meter.highest_frequency(rate) if self.meter else rate / 2
