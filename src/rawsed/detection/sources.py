"""What a detector listens to: a file or an array, as mono blocks at the model's rate."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from rawsed.audio.bands import Band, BandMeter
from rawsed.audio.channels import to_mono
from rawsed.audio.reading import AudioStream, audio_by_name, audio_info, resample_blocks
from rawsed.detection.decoding import Found
from rawsed.detection.frequency_bounds import Span, measure_bounds
from rawsed.errors import InputError, handling_warnings
from rawsed.files import AnyPath, relative_name, text_name

Audio = AnyPath | np.ndarray
ChannelChoice = Literal["mix", "each"] | int
_MOST_CHANNELS = 1024
_SAMPLES_PER_BLOCK = 1 << 18


def name_recordings(inputs: Sequence[Path]) -> dict[str, Path]:
    """Name each recording by its path below the folder it was found in, or a single file by its own name.

    If two names would be the same, all are paths from the folder that holds every input.
    """
    names: dict[Path, tuple[str, Path]] = {}
    for given in inputs:
        found = audio_by_name(given) if given.is_dir() else {text_name(given.name): given}
        for name, path in found.items():
            names.setdefault(Path(os.path.normpath(path.absolute())), (name, path))
    if len(by_name := dict(names.values())) == len(names):
        return by_name
    root = Path(os.path.commonpath(list(names)))
    return {relative_name(whole, root): path for whole, (_, path) in names.items()}


def recordings_of(audio: Audio | Sequence[AnyPath]) -> Mapping[str, Audio]:
    """An array, or the recordings that a path or a list of paths stands for, by name."""
    if isinstance(audio, np.ndarray):
        return {"array": audio}
    paths = list(audio) if isinstance(audio, Iterable) and not isinstance(audio, str) else [audio]
    if strangers := [one for one in paths if not isinstance(one, str | os.PathLike)]:
        raise InputError(f"audio is a path, a list of paths or a NumPy array, not {type(strangers[0]).__name__}")
    return name_recordings([Path(one) for one in paths])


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
        if not (isinstance(rate, int | float | np.number) and rate > 0):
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
        elif isinstance(audio, str | os.PathLike):
            if Path(audio).is_dir():
                raise InputError(f"{audio}: is a folder; give one recording")
            self.stream = AudioStream(Path(audio), model_rate, channel)
            self.title = os.fspath(Path(audio))
        else:
            raise InputError(f"one recording is a path or a NumPy array, not {type(audio).__name__}")
        self.name = text_name(Path(self.title).name)
        self.model_rate = model_rate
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

    def frequency_bounds(self, rows: Sequence[Found]) -> list[Band]:
        """Read the blocks again, and measure the band of each event that was found in them."""
        spans = [Span(onset, offset, label) for _, onset, offset, label, _ in rows]
        stream = self.stream
        if isinstance(stream, AudioStream):  # a reading that stops early would shorten its duration
            stream = AudioStream(stream.path, stream.sample_rate, stream.channel)
        with handling_warnings(lambda warning: None):  # the first reading gave them
            return measure_bounds(stream, self.model_rate, self.duration, spans)
