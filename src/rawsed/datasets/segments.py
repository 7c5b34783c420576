"""Segments of labelled recordings, read from disk a batch at a time."""

from collections.abc import Sequence

import numpy as np
from torch.utils.data import Dataset

from rawsed.audio.reading import read_audio
from rawsed.datasets.batch import Batch
from rawsed.datasets.targets import FrameLabels
from rawsed.labels.recordings import Recordings
from rawsed.models.spec import ModelSpec

Place = tuple[int, int]  # a recording's number, and a first sample in it


class Segments(Dataset[Batch]):
    """Each recording is cut end to end into the model's segments, and its last one is padded with zeros."""

    def __init__(self, recordings: Recordings, classes: Sequence[str], spec: ModelSpec) -> None:
        self.spec = spec
        self.paths = list(recordings.paths.values())
        self.labels = FrameLabels(recordings, classes, spec)
        starts = [np.arange(0, length, spec.segment) for length in self.labels.lengths]
        owners = np.repeat(np.arange(len(starts)), [len(own) for own in starts])
        self.places = np.column_stack([owners, np.concatenate(starts)])

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, places: Sequence[Place] | np.ndarray) -> Batch:
        rate = self.spec.sample_rate
        size = self.spec.segment
        waveforms = np.zeros((len(places), size), np.float32)
        for waveform, (recording, start) in zip(waveforms, places, strict=True):
            samples = read_audio(self.paths[recording], rate, start / rate, size / rate)[:size]
            waveform[: len(samples)] = samples
        labels = [self.labels.of(recording, start, self.spec.frames) for recording, start in places]
        return Batch(waveforms, *map(np.stack, zip(*labels, strict=True)))

    def shuffled(self, random: np.random.Generator, size: int, steps: int | None) -> list[np.ndarray]:
        """The places for one pass, or for `steps` batches in which no segment repeats before all have been used."""
        count = steps * size if steps else len(self)
        passes = [random.permutation(len(self)) for _ in range(0, count, len(self))]
        return np.split(self.places[np.concatenate(passes)[:count]], range(size, count, size))

    def sample(self, size: int, steps: int) -> list[np.ndarray]:
        """The places for the same few batches at every call, and at least one."""
        return self.shuffled(np.random.default_rng(0), size, None)[: max(steps, 1)]
