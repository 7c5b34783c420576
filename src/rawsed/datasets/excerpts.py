"""Random excerpts of labelled recordings, at random gains."""

from collections.abc import Sequence

import numpy as np
from torch.utils.data import Dataset

from rawsed.datasets.batch import Batch
from rawsed.datasets.segments import Place, Segments
from rawsed.datasets.targets import narrowed
from rawsed.labels.recordings import Recordings
from rawsed.models.spec import ModelSpec

_GAIN_DB = 10.0


class Excerpts(Dataset[Batch]):
    """Half of the excerpts start anywhere, and half hold an event of a random class, so that rare events are seen."""

    def __init__(self, recordings: Recordings, classes: Sequence[str], spec: ModelSpec) -> None:
        self.segments = Segments(recordings, classes, spec)
        labels = self.segments.labels
        labels.events = [narrowed(spans, spec.frame) for spans in labels.events]
        owners = np.repeat(np.arange(len(labels.events)), [len(spans) for spans in labels.events])
        firsts, ends, indices = np.concatenate(labels.events).T
        events = np.column_stack([owners, firsts, ends])
        self.events_by_class = [events[indices == index] for index in np.unique(indices)]

    def __len__(self) -> int:
        return len(self.segments)

    def _place(self, random: np.random.Generator) -> Place:
        size = self.segments.spec.segment
        lengths = self.segments.labels.lengths
        if random.random() < 0.5:
            events = self.events_by_class[random.integers(len(self.events_by_class))]
            recording, first, end = events[random.integers(len(events))]
            inside = random.integers(first, end + 1)
        else:
            recording, _ = self.segments.places[random.integers(len(self.segments))]
            inside = random.integers(lengths[recording])
        return recording, np.clip(inside - random.integers(size), 0, max(lengths[recording] - size, 0))

    def plan(self, random: np.random.Generator, size: int) -> tuple[list[Place], np.ndarray]:
        """A batch's places and gains."""
        places = [self._place(random) for _ in range(size)]
        return places, (10 ** (random.uniform(-_GAIN_DB, _GAIN_DB, (size, 1)) / 20)).astype(np.float32)

    def __getitem__(self, plan: tuple[list[Place], np.ndarray]) -> Batch:
        places, gains = plan
        batch = self.segments[places]
        return batch._replace(inputs=batch.inputs * gains)
