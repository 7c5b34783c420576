"""Gathering and checking what `rawsed train` learns from."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tabulate import tabulate

from rawsed.audio.reading import audio_info, read_blocks
from rawsed.audio.writing import write_blocks
from rawsed.errors import InputError, Say, name_some
from rawsed.labels.hold_out import hold_out
from rawsed.labels.options import ReadOptions
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.labels.table import Event, event_table
from rawsed.models.architecture import Architecture
from rawsed.scenes.bank import BankSplit, open_splits
from rawsed.training.cosine import BATCH_SIZE
from rawsed.training.loop import Batch
from rawsed.training.mixing import FreshScenes
from rawsed.training.sampling import Excerpts
from rawsed.training.segments import Segments
from rawsed.training.sizing import Example

Draw = Callable[[np.random.Generator, int], Batch]
MOST_CLASSES = 1000
_SCENES_PER_CLASS, _FEWEST_SCENES, _MOST_SCENES = 40, 60, 600
_FEWEST_STEPS, _BANK_STEPS = 10, 50  # per epoch


def _check_classes(classes: list[str], source: Path, say: Say) -> None:
    if not classes:
        raise InputError(f"{source}: holds no events to learn from")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"{source}: has {len(classes)} classes, over the limit of {MOST_CLASSES}; is the label column right?"
        )
    spellings = defaultdict(list)
    for name in classes:
        spellings[name.casefold()].append(name)
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        say(f"Classes that differ only in letter case, kept apart: {name_some(alike)}")


def _say_counts(unit: str, examples: dict[str, list[Example]], held_out: dict[str, int], say: Say) -> None:
    rows = [
        (name, len(own), held_out.get(name, 0), f"{np.median([offset - onset for _, onset, offset in own]):.3f}")
        for name, own in examples.items()
    ]
    say(tabulate(rows, ["class", f"training {unit}", f"validation {unit}", "median seconds"], disable_numparse=True))
    if untuned := [name for name in examples if not held_out.get(name)]:
        say(f"Nothing to validate on, so the threshold stays at 0.5: {name_some(untuned)}")


class LabelledData:
    """Recordings with time-stamped labels."""

    def __init__(self, audio: Path, labels: Path, options: ReadOptions, scratch: Path, seed: int, say: Say) -> None:
        recordings = labelled_recordings(audio, labels, say, options)
        _check_classes(recordings.classes, labels, say)
        self.scratch, self.files = scratch, list(recordings.paths.values())
        self.train, self.held_out = hold_out(recordings, scratch / "parts", seed, say)
        self.classes = self.train.classes
        if lost := sorted(set(recordings.classes) - set(self.classes)):
            raise InputError(f"{labels}: no event of {name_some(lost)} is left to train on; add more recordings")
        self.examples: dict[str, list[Example]] = {name: [] for name in self.classes}
        for name, onset, offset, label in self.train.events.itertuples(index=False):
            self.examples[label].append((self.train.paths[name], onset, offset))
        for split, part in (("Training", self.train), ("Validation", self.held_out)):
            say(f"{split}: {len(part.paths)} recordings, {sum(part.durations.values()) / 60:.1f} minutes")
        _say_counts("events", self.examples, self.held_out.events.event_label.value_counts().to_dict(), say)

    def recordings(self, sizes: Architecture) -> Recordings:
        return self.train.converted(self.scratch / "train", sizes.sample_rate, copy_all=False)

    def validation(self, sizes: Architecture) -> Recordings:
        return self.held_out.converted(self.scratch / "validation", sizes.sample_rate, copy_all=False)

    def batches(self, sizes: Architecture) -> tuple[Draw, int]:
        """A source of random batches, and the steps in an epoch."""
        segments = Segments(self.recordings(sizes), self.classes, sizes)
        return Excerpts(segments).batch, max(math.ceil(len(segments) / BATCH_SIZE), _FEWEST_STEPS)


@dataclass
class BankData:
    """A sound bank's train and validation splits. Its eval split is never opened."""

    bank: Path
    scratch: Path
    seed: int
    say: Say

    def __post_init__(self) -> None:
        self.splits = open_splits(self.bank, ["train", "validation"])
        self.classes = list(self.splits["train"].targets)
        self.files = [path for split in self.splits.values() for path in split.files()]
        _check_classes(self.classes, self.bank, self.say)
        self.examples: dict[str, list[Example]] = {
            name: [(path, 0.0, audio_info(path).duration) for path in paths]
            for name, paths in self.splits["train"].targets.items()
        }
        for path in (path for split in self.splits.values() for paths in split.targets.values() for path in paths):
            if not any(block.any() for block in read_blocks(path, audio_info(path).sample_rate)):
                raise InputError(f"{path}: is silent, so it cannot be an event")
        held_out = {name: len(paths) for name, paths in self.splits["validation"].targets.items()}
        _say_counts("sounds", self.examples, held_out, self.say)

    def _written(self, split: BankSplit, sizes: Architecture, count: int, varied: bool) -> Recordings:
        scenes, random = FreshScenes(split, self.classes, sizes, varied), np.random.default_rng(self.seed)
        paths = {f"{index}.wav": self.scratch / split.name / f"{index}.wav" for index in range(count)}
        events: list[Event] = []
        for name, path in paths.items():
            mix, spans = scenes.scene(random)
            events += [(name, *span) for span in spans]
            with write_blocks(path, sizes.sample_rate) as write:
                write(mix)
        return Recordings(paths, dict.fromkeys(paths, scenes.seconds), event_table(events))

    def _scene_count(self) -> int:
        return min(max(_SCENES_PER_CLASS * len(self.classes), _FEWEST_SCENES), _MOST_SCENES)

    def recordings(self, sizes: Architecture) -> Recordings:
        return self._written(self.splits["train"], sizes, 3 * self._scene_count(), varied=True)

    def validation(self, sizes: Architecture) -> Recordings:
        return self._written(self.splits["validation"], sizes, self._scene_count(), varied=False)

    def batches(self, sizes: Architecture) -> tuple[Draw, int]:
        return FreshScenes(self.splits["train"], self.classes, sizes).batch, _BANK_STEPS
