"""A trained network with all it needs to turn audio into events."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rawsed.audio.bands import Band, missing_band
from rawsed.audio.filters import apply_taps
from rawsed.audio.noise import gain_to, noise_level
from rawsed.audio.reading import AudioStream, read_audio
from rawsed.detection.decoding import Found, Rule, Timeline, found_table, stream_runs
from rawsed.detection.frequency_bounds import with_bounds
from rawsed.detection.inference import frame_scores
from rawsed.detection.scores import Scores, frame_edges
from rawsed.detection.smoothing import Smoothing
from rawsed.detection.sources import Audio, ChannelChoice, Source, chosen_channels, recordings_of
from rawsed.errors import InputError, MissingBandWarning
from rawsed.files import AnyPath
from rawsed.labels.data_frames import with_attrs
from rawsed.labels.recordings import Recordings
from rawsed.models.network import Network
from rawsed.outputs import Outputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Detector:
    """A trained network with its classes and post-processing. `rawsed.train` and `rawsed.load` give one."""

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
        return self.network.spec.sample_rate

    @property
    def hop(self) -> float:
        """Seconds between smoothed frames."""
        return self.network.spec.frame * self.smoothing.block / self.sample_rate

    def at_threshold(self, threshold: float | None) -> "Detector":
        """The same detector with one threshold for every class. None keeps its own."""
        if threshold is None:
            return self
        if not (isinstance(threshold, int | float | np.number) and 0 < threshold <= 1):
            raise InputError(f"a threshold is a number above 0 and up to 1, not {threshold!r}")
        return replace(self, rules=[replace(rule, threshold=threshold) for rule in self.rules])

    def detect(
        self,
        audio: Audio | Sequence[AnyPath],
        sample_rate: int | None = None,
        *,
        threshold: float | None = None,
        channel: ChannelChoice = "mix",
        frequency_bounds: bool = False,
        on_scores: Callable[[np.ndarray], object] | None = None,
    ) -> pd.DataFrame:
        """Find the events in recordings of any length.

        Args:
            audio: A file, a folder, a list of those, or an array of (samples,) or (samples, channels).
            sample_rate: An array's, in Hz.
            threshold: One for every class, instead of the model's own.
            channel: "mix", "each" or a number from 1. The last two add a `channel` column.
            frequency_bounds: Add `low_hz` and `high_hz`, measured in a second reading of the audio. They are NaN for
                an event that does not stand out from its background.
            on_scores: A function that is given each block of smoothed scores.

        Returns:
            One row per event: `filename`, `onset` and `offset` in seconds, `event_label`, and its highest score as
            `confidence`. A recording in a folder is named by its path below it. `attrs` lists the "empty_recordings".

        Example:
            events = detector.detect(["night.flac", "site_b"])
            events = detector.detect(samples, sample_rate=48_000)
        """
        detector = self.at_threshold(threshold)
        recordings = recordings_of(audio)
        rows: list[Found] = []
        channels: list[int | None] = []
        bounds: list[Band] = []
        for name, recording in recordings.items():
            for number in chosen_channels(recording, channel):
                source = self.source(recording, sample_rate, number)
                source.name = name
                found = detector.find(source, on_scores)
                rows += found
                channels += [number] * len(found)
                if frequency_bounds:
                    bounds += source.frequency_bounds(found)
        events = found_table(rows)
        if channel != "mix":
            events["channel"] = np.array(channels, int)
        return with_attrs(with_bounds(events, bounds) if frequency_bounds else events, recordings)

    def plot(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        threshold: float | None = None,
        channel: int | None = None,
        events: pd.DataFrame | None = None,
    ) -> "Figure":
        """Draw one recording's spectrogram above its detections.

        Args:
            audio: A file, or an array of (samples,) or (samples, channels).
            sample_rate: An array's, in Hz.
            threshold: One for every class, instead of the model's own.
            channel: A number from 1. The default is the channels' mix.
            events: The recording's events, if you have them already.

        Returns:
            A matplotlib figure.

        Example:
            detector.plot("night.flac").savefig("night.png")
        """
        from rawsed.detection.picture import draw_detections  # matplotlib is slow to import

        source = self.source(audio, sample_rate, channel)
        if events is None:
            events = found_table(self.at_threshold(threshold).find(source))
        return draw_detections(audio, sample_rate, channel, self.sample_rate, events, self.classes)

    def save(self, path: AnyPath, *, overwrite: bool = False) -> None:
        """Write the model file, which `rawsed.load` and `rawsed detect` open.

        Args:
            path: Where to write it.
            overwrite: Replace a file that rawsed did not write, or that was edited since.

        Example:
            detector.save("my.model")
        """
        from rawsed.detection.model_file import model_bytes  # it imports this module

        if not isinstance(path, str | os.PathLike):
            raise InputError(f"a model file needs a path, not {path!r}")
        outputs = Outputs(overwrite)
        outputs.claim([Path(path)])
        outputs.write(Path(path), model_bytes(self))

    def source(self, audio: Audio, sample_rate: int | None = None, channel: int | None = None) -> Source:
        return Source(audio, sample_rate, self.sample_rate, channel, measure_band=bool(self.bands))

    def find(self, source: Source, on_scores: Callable[[np.ndarray], object] | None = None) -> list[Found]:
        """One recording's events as plain rows, which are much quicker to make than a table."""
        blocks = self.smoothing.stream(self._checked_scores(source))
        runs = stream_runs(_observed(blocks, on_scores) if on_scores else blocks, self.rules)
        return Timeline(self.classes, self.hop, {source.name: source.duration}, [0]).found(runs, self.rules)

    def _checked_scores(self, source: Source) -> Iterator[np.ndarray]:
        """`raw_scores`, and at their end a warning if the recording lacks frequencies that the classes use."""
        yield from self.raw_scores(source)
        highest_hz = source.highest_frequency()
        if consequence := missing_band(highest_hz, self.bands, self.sample_rate):
            warnings.warn(MissingBandWarning(source.title, highest_hz, consequence), stacklevel=1)

    def scores(
        self, audio: Audio, sample_rate: int | None = None, *, smooth: bool = True, channel: int | None = None
    ) -> pd.DataFrame:
        """Score every frame of one recording.

        Args:
            audio: A file, or an array of (samples,) or (samples, channels).
            sample_rate: An array's, in Hz.
            smooth: Apply the model's post-processing, up to its thresholds.
            channel: A number from 1. The default is the channels' mix.

        Returns:
            One row per frame: `onset` and `offset` in seconds, and each class's score from 0 to 1.

        Example:
            scores = detector.scores("night.flac", smooth=False)
        """
        source = self.source(audio, sample_rate, channel)
        blocks = self._checked_scores(source)
        values = np.concatenate(list(self.smoothing.stream(blocks) if smooth else blocks))
        hop = self.hop if smooth else self.network.spec.frame / self.sample_rate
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
        rate = self.sample_rate
        values = {}
        for name, path in recordings.paths.items():
            blocks = AudioStream(path, rate) if taps is None else [apply_taps(read_audio(path, rate), taps)]
            values[name] = np.concatenate(list(self.raw_scores(blocks, overlap)))
        return Scores(self.classes, self.network.spec.frame / rate, values, recordings.durations)


def _observed(blocks: Iterable[np.ndarray], observe: Callable[[np.ndarray], object]) -> Iterator[np.ndarray]:
    for block in blocks:
        observe(block)
        yield block
