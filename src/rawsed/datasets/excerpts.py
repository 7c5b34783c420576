"""Random excerpts of labelled recordings: at other speeds, mixed with each other and with decoys."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch.utils.data import Dataset

from rawsed.audio.effects import add_at, fade
from rawsed.audio.reading import read_audio, resample
from rawsed.datasets.batch import Batch
from rawsed.datasets.decoys import decoy
from rawsed.datasets.segments import Segments
from rawsed.datasets.targets import narrowed, targets_and_mask
from rawsed.labels.recordings import Recordings
from rawsed.models.spec import ModelSpec

_GAIN_DB = 10.0
_SHARE_AT_EVENTS = 0.5
_SHARE_RESAMPLED = 0.5
_SPEED_OCTAVES = 0.12
_SHARE_LOOPED = 0.9  # of the recordings that are shorter than a segment. The others are followed by silence
_MOST_LOOPS = 100
_SHARE_MIXED = 0.5
_MIXED_DB = (-15.0, 0.0)  # against the first excerpt
_SILENCE = 1e-6  # RMS
_SHARE_WITH_DECOY = 0.25
_DECOY_DB = (-15.0, 5.0)


class Excerpt(NamedTuple):
    """A segment's samples, and the spans in it of events and of unchecked stretches."""

    samples: np.ndarray
    events: np.ndarray
    unchecked: np.ndarray


def _rms(samples: np.ndarray) -> float:
    return float(np.sqrt(samples @ samples / len(samples))) + 1e-10


def _moved(spans: np.ndarray, starts: Sequence[int], speed: float, size: int) -> np.ndarray:
    """The spans that an excerpt of `size` samples holds, if it plays the recording from each of `starts`."""
    rows = np.concatenate([spans - (start, start, 0) for start in starts])
    rows = np.round(rows / (speed, speed, 1)).astype(np.int64)
    return rows[(rows[:, 1] > 0) & (rows[:, 0] < size)]


class Excerpts(Dataset[Batch]):
    """Half of the excerpts start anywhere, and half hold an event of a random class, so that rare events are seen."""

    def __init__(self, recordings: Recordings, classes: Sequence[str], spec: ModelSpec) -> None:
        self.spec = spec
        self.segments = Segments(recordings, classes, spec)
        self.labels = self.segments.labels
        owners = np.repeat(np.arange(len(self.labels.events)), [len(spans) for spans in self.labels.events])
        firsts, ends, indices = np.concatenate(self.labels.events).T
        events = np.column_stack([owners, firsts, ends])
        self.events_by_class = [events[indices == index] for index in np.unique(indices)]

    def __len__(self) -> int:
        return len(self.segments)

    def plan(self, random: np.random.Generator, size: int) -> list[int]:
        """A seed for each of a batch's examples."""
        return random.integers(2**63, size=size).tolist()

    def _place(self, random: np.random.Generator) -> tuple[int, int]:
        """A recording, and a sample in it that the excerpt is to hold."""
        if random.random() < _SHARE_AT_EVENTS:
            events = self.events_by_class[random.integers(len(self.events_by_class))]
            recording, first, end = events[random.integers(len(events))]
            return recording, int(random.integers(first, end + 1))
        recording, _ = self.segments.places[random.integers(len(self.segments))]
        return recording, int(random.integers(self.labels.lengths[recording]))

    def _excerpt(self, random: np.random.Generator) -> Excerpt:
        rate = self.spec.sample_rate
        size = self.spec.segment
        speed = 2 ** random.uniform(-_SPEED_OCTAVES, _SPEED_OCTAVES) if random.random() < _SHARE_RESAMPLED else 1
        needed = round(size * speed)
        recording, inside = self._place(random)
        length = self.labels.lengths[recording]
        start = int(np.clip(inside - random.integers(needed), 0, max(length - needed, 0)))
        heard = read_audio(self.segments.paths[recording], rate, start / rate, needed / rate)
        starts = [start]
        if needed / _MOST_LOOPS < length < needed and random.random() < _SHARE_LOOPED:
            turn = int(random.integers(length))
            starts = list(range(turn, -needed, -length))
            heard = np.resize(np.roll(heard, -turn), needed)
        samples = np.zeros(size, np.float32)
        add_at(samples, resample(heard, speed, 1), 0)
        spans = (own[recording] for own in (self.labels.events, self.labels.unchecked))
        return Excerpt(samples, *(_moved(own, starts, speed, size) for own in spans))

    def _example(self, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        spec = self.spec
        random = np.random.default_rng(seed)
        samples, events, unchecked = self._excerpt(random)
        level = _rms(samples)
        if random.random() < _SHARE_MIXED and level > _SILENCE:  # or the other's events would be scaled away
            other = self._excerpt(random)
            add_at(samples, other.samples, 0, 10 ** (random.uniform(*_MIXED_DB) / 20) * level / _rms(other.samples))
            events = np.concatenate([events, other.events])
            unchecked = np.concatenate([unchecked, other.unchecked])
        if random.random() < _SHARE_WITH_DECOY:
            sound = decoy(int(spec.segment * 2 ** random.uniform(-4, -1)), spec.sample_rate, random)
            start = int(random.integers(spec.segment - len(sound) + 1))
            gain = 10 ** (random.uniform(*_DECOY_DB) / 20) * level / _rms(sound)
            add_at(samples, fade(sound, len(sound) // 20), start, gain)
        samples *= np.float32(10 ** (random.uniform(-_GAIN_DB, _GAIN_DB) / 20))
        return samples, *targets_and_mask(narrowed(events, spec.frame), unchecked, 0, spec.frames, spec)

    def __getitem__(self, seeds: list[int]) -> Batch:
        return Batch(*map(np.stack, zip(*map(self._example, seeds), strict=True)))
