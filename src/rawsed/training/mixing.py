"""Scenes mixed afresh from a sound bank for every batch, with varied sounds and synthetic decoys."""

from collections import defaultdict, deque
from functools import lru_cache
from pathlib import Path

import numpy as np

from rawsed.audio.effects import fade
from rawsed.audio.loudness import at_loudness
from rawsed.audio.reading import audio_info, read_audio
from rawsed.labels.frames import frame_targets, narrowed
from rawsed.models.architecture import Architecture
from rawsed.scenes.bank import BankSplit, Sources
from rawsed.scenes.cleanup import Span, clean_events
from rawsed.scenes.mixer import add_at
from rawsed.scenes.recipe import SCENE_SECONDS
from rawsed.training.decoys import decoy
from rawsed.training.loop import Batch
from rawsed.training.variation import blend, vary

_VARIANTS_PER_LABEL, _MOST_VARIANTS, _SHARE_OF_DECOYS = 128, 3200, 0.25
_SHARE_RENEWED = {"target": 0.25, "non_target": 0.1, "background": 0.04}
_SHARE_BLENDED = 0.3
_CACHED_SOURCES, _LONGEST_SOURCE = 2000, 3  # files; segments
_BACKGROUND_LUFS, _SNR_DB = (-65.0, -22.0), (3.0, 33.0)


class FreshScenes:
    """With `varied` off the sounds are mixed as they are, which suits validation."""

    def __init__(self, bank: BankSplit, classes: list[str], sizes: Architecture, varied: bool = True) -> None:
        self.bank, self.classes, self.sizes, self.varied = bank, classes, sizes, varied
        self.rate, self.seconds = sizes.sample_rate, sizes.segment / sizes.sample_rate
        labels = len(bank.targets) + len(bank.non_targets) + len(bank.backgrounds)
        kept = min(max(_MOST_VARIANTS // labels, 4), _VARIANTS_PER_LABEL)
        self._variants: dict[tuple[str, str], deque[np.ndarray]] = defaultdict(lambda: deque(maxlen=kept))
        self._read = lru_cache(_CACHED_SOURCES)(self._read_part)
        self._durations = {path: audio_info(path).duration for path in bank.files()}

    def _read_part(self, path: Path, part: int) -> np.ndarray:
        length = _LONGEST_SOURCE * self.seconds
        return read_audio(path, self.rate, part * length, length)

    def _original(self, role: str, paths: list[Path] | None, random: np.random.Generator) -> np.ndarray:
        size = self.sizes.segment
        if paths is None:
            length = size if role == "background" else int(size * 2 ** random.uniform(-3.5, -0.3))
            return decoy(length, self.rate, random)
        path = paths[random.integers(len(paths))]
        parts = max(int(self._durations[path] / (_LONGEST_SOURCE * self.seconds)), 1)
        sound = self._read(path, int(random.integers(parts)))
        return sound[random.integers(max(len(sound) - size, 0) + 1) :][:size]

    def _sound(self, role: str, sources: Sources, random: np.random.Generator) -> tuple[str, np.ndarray]:
        """A sound of a random label at 0 LUFS. Varying one costs more than mixing it, so variants are reused."""
        is_decoy = self.varied and role != "target" and (not sources or random.random() < _SHARE_OF_DECOYS)
        label = "" if is_decoy else list(sources)[random.integers(len(sources))]
        variants = self._variants[role, label]
        if self.varied and variants and random.random() > _SHARE_RENEWED[role]:
            return label, variants[random.integers(len(variants))]
        sound = self._original(role, sources.get(label), random)
        if self.varied and random.random() < _SHARE_BLENDED:
            sound = blend(sound, self._original(role, sources.get(label), random), random)
        if self.varied:  # sounds that are no target need not stay recognisable
            sound = vary(sound, self.rate, random, 1 if role == "target" else 2)[: self.sizes.segment]
        else:
            sound = at_loudness(sound, self.rate, 0)
        if role != "background":
            sound = fade(sound, min(self.rate // 100, len(sound) // 10))
        if self.varied:
            variants.append(sound)
        return label, sound

    def scene(self, random: np.random.Generator, mix: np.ndarray | None = None) -> tuple[np.ndarray, list[Span]]:
        """A scene and its events. It is added to `mix` if that is given."""
        size, floor = self.sizes.segment, random.uniform(*_BACKGROUND_LUFS)
        background = self._sound("background", self.bank.backgrounds, random)[1]
        level = floor - (random.uniform(0, 60) if self.varied and random.random() < 0.05 else 0)
        mix = np.zeros(size, np.float32) if mix is None else mix
        for start in range(-random.integers(len(background)), size, len(background)):
            add_at(mix, background, start, 10 ** (level / 20))
        roles = [("target", self.bank.targets)] * random.integers(1 - self.varied, 6)
        if self.bank.non_targets or self.varied:
            roles += [("non_target", self.bank.non_targets)] * random.integers(4)
        if self.varied and random.random() < 0.25:  # steady noise as an event, or any long noise would be a target
            roles.append(("background", self.bank.backgrounds))
        events = []
        for role, sources in roles:
            label, sound = self._sound(role, sources, random)
            if role == "background":
                sound = sound[: random.integers(len(sound) // 8, len(sound) + 1)]
            overhang = len(sound) // 2 if self.varied and random.random() < 0.15 else 0
            start = int(random.integers(-overhang, size - len(sound) + overhang + 1))
            add_at(mix, sound, start, 10 ** ((floor + random.uniform(*_SNR_DB)) / 20))
            if role == "target":
                events.append((start / self.rate, (start + len(sound)) / self.rate, label))
        # DESED's clean-up, scaled down for the shorter segments that short sounds get.
        return mix, clean_events(events, self.seconds, min(self.seconds / SCENE_SECONDS, 1))

    def batch(self, random: np.random.Generator, size: int) -> Batch:
        mixes, targets, hop = np.zeros((size, self.sizes.segment), np.float32), [], self.sizes.frame
        for mix, events in (self.scene(random, row) for row in mixes):
            rows = [
                (onset * self.rate, offset * self.rate, self.classes.index(label)) for onset, offset, label in events
            ]
            spans = narrowed(np.array(rows, int).reshape(-1, 3), hop)
            targets.append(frame_targets(spans, 0, len(mix) // hop, hop, len(self.classes)))
        return mixes, np.stack(targets)
