"""Batches for the multi-scale system: windows around steps drawn at random across clips."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import filtfilt, iirnotch
from torch.utils.data import Dataset

from rawsed.audio.reading import read_audio
from rawsed.datasets.batch import Batch
from rawsed.datasets.targets import FrameLabels
from rawsed.labels.recordings import Recordings
from rawsed.models.multiscale import SCALES
from rawsed.models.spec import ModelSpec

BatchPlan = tuple[np.ndarray, int | None]  # a batch's steps, counted across the clips, and the seed of their notches
_NOTCH_HERTZ = (100.0, 8000.0)
_NOTCH_QUALITY = (1.0, 5.0)


class Clip(NamedTuple):
    path: Path
    targets: np.ndarray  # booleans (steps, classes)
    mask: np.ndarray

    @classmethod
    def known(cls, path: Path, targets: np.ndarray) -> "Clip":
        return cls(path, targets, np.ones_like(targets))


def labelled_clips(recordings: Recordings, classes: Sequence[str], spec: ModelSpec) -> list[Clip]:
    labels = FrameLabels(recordings, classes, spec)
    whole = (labels.of(index, 0, math.ceil(length / spec.frame)) for index, length in enumerate(labels.lengths))
    pairs = zip(recordings.paths.values(), whole, strict=True)
    return [Clip(path, targets > 0, mask > 0) for path, (targets, mask) in pairs]


def random_notch(random: np.random.Generator, sample_rate: int) -> Callable[[np.ndarray], np.ndarray]:
    """A zero-phase second-order notch with a log-uniform centre."""
    centre = np.exp(random.uniform(np.log(_NOTCH_HERTZ[0]), np.log(min(_NOTCH_HERTZ[1], 0.45 * sample_rate))))
    numerator, denominator = iirnotch(centre, random.uniform(*_NOTCH_QUALITY), sample_rate)
    return lambda samples: filtfilt(numerator, denominator, samples)


class Windows(Dataset[Batch]):
    """With `any_class`, the one target is whether some class is present."""

    def __init__(self, clips: list[Clip], spec: ModelSpec, any_class: bool = False) -> None:
        self.clips = clips
        self.spec = spec
        self.any_class = any_class
        self.firsts = np.cumsum([0, *(len(clip.targets) for clip in clips)])

    def __len__(self) -> int:
        return int(self.firsts[-1])

    def plans(self, random: np.random.Generator, size: int, count: int, notched: bool = False) -> list[BatchPlan]:
        """With `notched`, each clip gets one notch filter for all of these batches."""
        notch_seed = int(random.integers(2**32)) if notched else None
        batches = random.choice(len(self), (count, size), replace=count * size > len(self))
        return [(steps, notch_seed) for steps in batches]

    def __getitem__(self, plan: BatchPlan) -> Batch:
        steps, notch_seed = plan
        clips = np.searchsorted(self.firsts, steps, "right") - 1
        places = list(zip(clips.tolist(), (steps - self.firsts[clips]).tolist(), strict=True))
        targets = np.array([self.clips[clip].targets[step] for clip, step in places], np.float32)
        mask = np.array([self.clips[clip].mask[step] for clip, step in places], np.float32)
        if self.any_class:
            targets = targets.max(1, keepdims=True)
            mask = np.maximum(mask.min(1, keepdims=True), targets)
        return Batch(np.stack([self._window(clip, step, notch_seed) for clip, step in places]), targets, mask)

    def _window(self, clip: int, step: int, notch_seed: int | None) -> np.ndarray:
        frame = self.spec.frame
        rate = self.spec.sample_rate
        margin = 0 if notch_seed is None else frame  # lets the filter settle
        start = step * frame - (SCALES[-1] - 1) * frame // 2 - margin
        lead = max(-start, 0)
        window = np.zeros(SCALES[-1] * frame + 2 * margin, np.float32)
        samples = read_audio(self.clips[clip].path, rate, (start + lead) / rate, (len(window) - lead) / rate)
        window[lead:][: len(samples)] = samples[: len(window) - lead]
        if notch_seed is None:
            return window
        return random_notch(np.random.default_rng([notch_seed, clip]), rate)(window)[margin:-margin].astype(np.float32)
