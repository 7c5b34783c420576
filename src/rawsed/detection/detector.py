"""A trained network with all it needs to turn audio into events."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rawsed.audio.bands import Band, missing_band
from rawsed.audio.filters import apply_taps
from rawsed.audio.noise import gain_to, noise_level
from rawsed.audio.reading import AudioStream, read_audio
from rawsed.detection.decoding import Found, Rule, Timeline, found_table, stream_runs
from rawsed.detection.inference import frame_scores
from rawsed.detection.scores import Scores, frame_edges
from rawsed.detection.smoothing import Smoothing
from rawsed.detection.sources import Audio, ChannelChoice, Source, chosen_channels
from rawsed.errors import InputWarning
from rawsed.labels.recordings import Recordings
from rawsed.labels.table import join_tables
from rawsed.models.network import Network


@dataclass
class Detector:
    """Audio is a path, or an array of (samples,) or (samples, channels) with its `sample_rate`."""

    network: Network
    classes: list[str]
    smoothing: Smoothing
    rules: list[Rule]
    noise_level: float | None = None  # each recording is scaled so that its noise has this RMS
    mixed_precision: bool = False  # bfloat16 where the hardware has it
    bands: dict[str, Band] = field(default_factory=dict)  # where each class's training examples have sound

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
        channel: ChannelChoice = "mix",
        on_scores: Callable[[np.ndarray], object] | None = None,
    ) -> pd.DataFrame:
        """The event table, with each event's highest score as its `confidence`.

        `threshold` replaces the model's per-class ones. `channel` is "mix", "each" or a number from 1; the last two
        add a `channel` column. `on_scores` is given each block of smoothed scores.
        """
        detector = self if threshold is None else self.at_threshold(threshold)
        tables = []
        for number in chosen_channels(audio, channel):
            table = found_table(detector.find(self.source(audio, sample_rate, number), on_scores))
            tables.append(table if number is None else table.assign(channel=number))
        return join_tables(tables)

    def source(self, audio: Audio, sample_rate: int | None = None, channel: int | None = None) -> Source:
        return Source(audio, sample_rate, self.sample_rate, channel, measure_band=bool(self.bands))

    def find(self, source: Source, on_scores: Callable[[np.ndarray], object] | None = None) -> list[Found]:
        """The rows of `detect`. Building a table would take as long as the network does on a short recording."""
        blocks = self.smoothing.stream(self._checked_scores(source))
        runs = stream_runs(_observed(blocks, on_scores) if on_scores else blocks, self.rules)
        return Timeline(self.classes, self.hop, {source.name: source.duration}, [0]).found(runs, self.rules)

    def _checked_scores(self, source: Source) -> Iterator[np.ndarray]:
        """`raw_scores`, and at their end a warning if the recording lacks frequencies that the classes use."""
        yield from self.raw_scores(source)
        if lack := missing_band(source.highest_frequency(), self.bands, self.sample_rate):
            warnings.warn(InputWarning(f"{source.title}: {lack}"), stacklevel=1)

    def scores(
        self, audio: Audio, sample_rate: int | None = None, *, smooth: bool = True, channel: int | None = None
    ) -> pd.DataFrame:
        """One row per frame: `onset`, `offset` and a column for each class. Without a `channel`, they are mixed."""
        source = self.source(audio, sample_rate, channel)
        blocks = self._checked_scores(source)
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
            blocks = AudioStream(path, rate) if taps is None else [apply_taps(read_audio(path, rate), taps)]
            values[name] = np.concatenate(list(self.raw_scores(blocks, overlap)))
        return Scores(self.classes, self.network.hop / rate, values, recordings.durations)


def _observed(blocks: Iterable[np.ndarray], observe: Callable[[np.ndarray], object]) -> Iterator[np.ndarray]:
    for block in blocks:
        observe(block)
        yield block
