"""Scenes mixed afresh from a sound bank, with varied sounds and synthetic decoys."""

from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch.utils.data import Dataset

from rawsed.audio.effects import add_at, fade
from rawsed.audio.loudness import at_loudness
from rawsed.audio.reading import audio_info, read_audio
from rawsed.audio.writing import write_blocks
from rawsed.datasets.batch import Batch
from rawsed.datasets.decoys import decoy
from rawsed.datasets.targets import frame_targets, narrowed
from rawsed.datasets.variation import blend, vary
from rawsed.labels.recordings import Recordings
from rawsed.labels.table import Event, event_table
from rawsed.models.spec import ModelSpec
from rawsed.scenes.bank import BankSplit
from rawsed.scenes.cleanup import Span, clean_events
from rawsed.scenes.recipe import SCENE_SECONDS

_SCENES_PER_EPOCH = 400
_VARIANTS_PER_LABEL = 128
_MOST_VARIANTS = 3200
_SHARE_OF_DECOYS = 0.25
_SHARE_RENEWED = {"target": 0.25, "non_target": 0.1, "background": 0.04}
_SHARE_BLENDED = 0.3
_CACHED_SOURCES = 2000
_LONGEST_SOURCE = 3  # in segments
_BACKGROUND_LUFS = (-65.0, -22.0)
_SNR_DB = (3.0, 33.0)


class Sound(NamedTuple):
    """A variant of one of a label's sounds. Making one costs more than mixing it, so a label keeps its latest."""

    role: str
    label: str  # empty for a decoy
    slot: int  # among the label's kept variants
    seed: int


class Scene(NamedTuple):
    background: Sound
    sounds: list[Sound]
    seed: int  # of their levels and times


class FreshScenes(Dataset[Batch]):
    """With `varied` off the sounds are mixed as they are, which suits validation."""

    def __init__(self, bank: BankSplit, classes: list[str], spec: ModelSpec, varied: bool = True) -> None:
        self.classes = classes
        self.spec = spec
        self.varied = varied
        self.seconds = spec.segment / spec.sample_rate
        self.sources = {"target": bank.targets, "non_target": bank.non_targets, "background": bank.backgrounds}
        labels = sum(map(len, self.sources.values()))
        self._slots = min(max(_MOST_VARIANTS // labels, 4), _VARIANTS_PER_LABEL) if varied else 1
        self._planned: dict[tuple[str, str], dict[int, Sound]] = defaultdict(dict)  # by role and label, then slot
        self._counts: Counter[tuple[str, str]] = Counter()
        self._made: dict[tuple[str, str, int], tuple[int, np.ndarray]] = {}  # each slot's seed and samples
        self._read = lru_cache(_CACHED_SOURCES)(read_audio)

    def __len__(self) -> int:
        return _SCENES_PER_EPOCH

    def _choose(self, role: str, random: np.random.Generator) -> Sound:
        labels = list(self.sources[role])
        is_decoy = self.varied and role != "target" and (not labels or random.random() < _SHARE_OF_DECOYS)
        label = "" if is_decoy else labels[random.integers(len(labels))]
        variants = self._planned[role, label]
        if self.varied and variants and random.random() > _SHARE_RENEWED[role]:
            return variants[int(random.integers(len(variants)))]
        oldest = self._counts[role, label] % self._slots
        self._counts[role, label] += 1
        variants[oldest] = Sound(role, label, oldest, int(random.integers(2**63)))
        return variants[oldest]

    def _plan_scene(self, random: np.random.Generator) -> Scene:
        roles = ["target"] * random.integers(0 if self.varied else 1, 6)
        if self.sources["non_target"] or self.varied:
            roles += ["non_target"] * random.integers(6 if self.varied else 4)
        if self.varied and random.random() < 0.25:  # steady noise as an event, or any long noise would be a target
            roles.append("background")
        background, *sounds = (self._choose(role, random) for role in ["background", *roles])
        return Scene(background, sounds, int(random.integers(2**63)))

    def plan(self, random: np.random.Generator, size: int) -> list[Scene]:
        return [self._plan_scene(random) for _ in range(size)]

    def _original(self, sound: Sound, random: np.random.Generator) -> np.ndarray:
        size = self.spec.segment
        if not sound.label:
            length = size if sound.role == "background" else int(size * 2 ** random.uniform(-3.5, -0.3))
            return decoy(length, self.spec.sample_rate, random)
        paths = self.sources[sound.role][sound.label]
        path = paths[random.integers(len(paths))]
        longest = _LONGEST_SOURCE * self.seconds
        part = int(random.integers(max(int(audio_info(path).duration / longest), 1)))
        samples = self._read(path, self.spec.sample_rate, part * longest, longest)
        return samples[random.integers(max(len(samples) - size, 0) + 1) :][:size]

    def _make(self, sound: Sound) -> np.ndarray:
        """The sound at 0 LUFS."""
        rate = self.spec.sample_rate
        random = np.random.default_rng(sound.seed)
        samples = self._original(sound, random)
        if self.varied:
            if random.random() < _SHARE_BLENDED:
                samples = blend(samples, self._original(sound, random), random)
            strength = 1 if sound.role == "target" else 2  # only targets must stay recognisable
            samples = vary(samples, rate, random, strength)[: self.spec.segment]
        else:
            samples = at_loudness(samples, rate, 0)
        return samples if sound.role == "background" else fade(samples, min(rate // 100, len(samples) // 10))

    def _samples(self, sound: Sound) -> np.ndarray:
        place = sound.role, sound.label, sound.slot
        if place not in self._made or self._made[place][0] != sound.seed:
            self._made[place] = sound.seed, self._make(sound)
        return self._made[place][1]

    def mix(self, scene: Scene, silence: np.ndarray) -> list[Span]:
        """Add the scene to a segment of silence, and return its events."""
        size = len(silence)
        rate = self.spec.sample_rate
        random = np.random.default_rng(scene.seed)
        floor = random.uniform(*_BACKGROUND_LUFS)
        level = floor - (random.uniform(0, 60) if self.varied and random.random() < 0.05 else 0)
        background = self._samples(scene.background)
        for start in range(-random.integers(len(background)), size, len(background)):
            add_at(silence, background, start, 10 ** (level / 20))
        events = []
        for sound in scene.sounds:
            samples = self._samples(sound)
            if sound.role == "background":
                samples = samples[: random.integers(len(samples) // 8, len(samples) + 1)]
            overhang = len(samples) // 2 if self.varied and random.random() < 0.15 else 0
            start = int(random.integers(-overhang, size - len(samples) + overhang + 1))
            add_at(silence, samples, start, 10 ** ((floor + random.uniform(*_SNR_DB)) / 20))
            if sound.role == "target":
                events.append((start / rate, (start + len(samples)) / rate, sound.label))
        # DESED's clean-up, scaled down for the shorter segments that short sounds get.
        return clean_events(events, self.seconds, min(self.seconds / SCENE_SECONDS, 1))

    def __getitem__(self, scenes: list[Scene]) -> Batch:
        spec = self.spec
        mixes = np.zeros((len(scenes), spec.segment), np.float32)
        targets = []
        for events in map(self.mix, scenes, mixes):
            rate = spec.sample_rate
            rows = [(onset * rate, offset * rate, self.classes.index(label)) for onset, offset, label in events]
            spans = narrowed(np.array(rows, int).reshape(-1, 3), spec.frame)
            targets.append(frame_targets(spans, 0, spec.frames, spec.frame, spec.classes))
        return Batch(mixes, np.stack(targets), np.ones_like(targets))

    def write(self, folder: Path, count: int, seed: int) -> Recordings:
        """A fixed set of scenes."""
        paths = {f"{index}.wav": folder / f"{index}.wav" for index in range(count)}
        events: list[Event] = []
        for name, scene in zip(paths, self.plan(np.random.default_rng(seed), count), strict=True):
            samples = np.zeros(self.spec.segment, np.float32)
            events += [(name, *span) for span in self.mix(scene, samples)]
            with write_blocks(paths[name], self.spec.sample_rate) as write:
                write(samples)
        return Recordings(paths, dict.fromkeys(paths, self.seconds), event_table(events))
