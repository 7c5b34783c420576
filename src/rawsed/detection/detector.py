"""A trained network with all it needs to turn audio into events."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rawsed.audio.filters import apply_taps
from rawsed.audio.noise import gain_to, noise_level
from rawsed.audio.reading import audio_info, read_audio, read_blocks, resample_blocks, to_mono
from rawsed.detection.decoding import Found, Rule, Timeline, found_table, stream_runs
from rawsed.detection.inference import frame_scores
from rawsed.detection.scores import Scores, frame_edges
from rawsed.detection.smoothing import Smoothing
from rawsed.errors import InputError
from rawsed.labels.recordings import Recordings
from rawsed.models.network import Network

Audio = str | os.PathLike[str] | np.ndarray
_MOST_CHANNELS = 1024
_SAMPLES_PER_BLOCK = 1 << 18


@dataclass
class Detector:
    """Audio is a path, or an array of (samples,) or (samples, channels) with its `sample_rate`."""

    network: Network
    classes: list[str]
    smoothing: Smoothing
    rules: list[Rule]
    noise_level: float | None = None  # each recording is scaled so that its noise has this RMS
    mixed_precision: bool = False  # bfloat16 where the hardware has it

    @classmethod
    def untuned(cls, network: Network, classes: list[str]) -> "Detector":
        return cls(network, classes, Smoothing(), [Rule()] * len(classes))

    @property
    def sample_rate(self) -> int:
        return self.network.sample_rate

    @property
    def hop(self) -> float:
        """Seconds between smoothed frames."""
        return self.network.hop * self.smoothing.block / self.sample_rate

    def at_threshold(self, threshold: float) -> "Detector":
        """The same detector with one threshold for every class."""
        return replace(self, rules=[replace(rule, threshold=threshold) for rule in self.rules])

    def detect(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        threshold: float | None = None,
        on_scores: Callable[[np.ndarray], object] | None = None,
    ) -> pd.DataFrame:
        """The event table, with each event's highest score as its `confidence`.

        `threshold` replaces the model's per-class ones. `on_scores` is given each block of smoothed scores.
        """
        detector = self if threshold is None else self.at_threshold(threshold)
        return found_table(detector.find(audio, sample_rate, on_scores))

    def find(
        self, audio: Audio, sample_rate: int | None = None, on_scores: Callable[[np.ndarray], object] | None = None
    ) -> list[Found]:
        """The rows of `detect`. For a short recording, a table costs as much as the network."""
        source = _Source(audio, sample_rate, self.sample_rate)
        blocks = self.smoothing.stream(self.raw_scores(source))
        runs = stream_runs(_observed(blocks, on_scores) if on_scores else blocks, self.rules)
        return Timeline(self.classes, self.hop, {source.name: source.duration}, [0]).found(runs, self.rules)

    def scores(self, audio: Audio, sample_rate: int | None = None, *, smooth: bool = True) -> pd.DataFrame:
        """One row per frame: `onset`, `offset` and a column for each class."""
        source = _Source(audio, sample_rate, self.sample_rate)
        blocks = self.raw_scores(source)
        values = np.concatenate(list(self.smoothing.stream(blocks) if smooth else blocks))
        hop = self.hop if smooth else self.network.hop / self.sample_rate
        edges = frame_edges(len(values), hop, source.duration)
        return pd.DataFrame(
            np.column_stack([edges[:-1], edges[1:], values]), columns=["onset", "offset", *self.classes]
        )

    def raw_scores(self, blocks: Iterable[np.ndarray], overlap: bool = True) -> Iterator[np.ndarray]:
        """Unsmoothed scores for mono blocks at the model's rate, which noise normalisation goes through twice."""
        if self.noise_level:
            gain = gain_to(self.noise_level, noise_level(blocks, self.sample_rate))
            blocks = (gain * block for block in blocks)
        network = self.network.eval() if self.network.training else self.network
        return frame_scores(network, blocks, overlap, self.mixed_precision)

    def score_recordings(self, recordings: Recordings, taps: np.ndarray | None = None, overlap: bool = True) -> Scores:
        """Unsmoothed scores of whole recordings, after an FIR filter if `taps` are given."""
        rate, values = self.sample_rate, {}
        for name, path in recordings.paths.items():
            blocks = _Source(path, None, rate) if taps is None else [apply_taps(read_audio(path, rate), taps)]
            values[name] = np.concatenate(list(self.raw_scores(blocks, overlap)))
        return Scores(self.classes, self.network.hop / rate, values, recordings.durations)


def _observed(blocks: Iterable[np.ndarray], observe: Callable[[np.ndarray], object]) -> Iterator[np.ndarray]:
    for block in blocks:
        observe(block)
        yield block


class _Source:
    """Audio as mono blocks at the model's rate. Its duration is known once the blocks have been read."""

    def __init__(self, audio: Audio, rate: int | None, model_rate: int) -> None:
        self.audio, self.rate, self.model_rate, self.duration = audio, rate, model_rate, 0.0
        self.name = "array" if isinstance(audio, np.ndarray) else Path(audio).name

    def __iter__(self) -> Iterator[np.ndarray]:
        if isinstance(self.audio, np.ndarray):
            yield from self._array_blocks(self.audio)
            return
        samples = 0
        for block in read_blocks(Path(self.audio), self.model_rate):
            samples += len(block)
            yield block
        if not samples:
            raise InputError(f"{self.audio}: holds no audio")
        self.duration = min(samples / self.model_rate, audio_info(Path(self.audio)).duration)

    def _array_blocks(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        if not self.rate or self.rate < 0:
            raise InputError("an array needs its sample_rate, in Hz")
        if samples.ndim not in (1, 2) or not samples.size or samples[0].size > min(_MOST_CHANNELS, len(samples)):
            raise InputError(f"an array must be (samples,) or (samples, channels), not {samples.shape}")
        if samples.dtype.kind != "f" and samples.dtype not in (np.int16, np.int32):
            raise InputError(f"an array must hold floats, or 16- or 32-bit PCM, not {samples.dtype}")
        scale = np.float32(1 if samples.dtype.kind == "f" else -1 / np.iinfo(samples.dtype).min)
        self.duration = len(samples) / self.rate
        parts = (samples[first : first + _SAMPLES_PER_BLOCK] for first in range(0, len(samples), _SAMPLES_PER_BLOCK))
        mono = (to_mono(part.reshape(len(part), -1).astype(np.float32) * scale, self.name) for part in parts)
        return resample_blocks(mono, self.rate, self.model_rate)
