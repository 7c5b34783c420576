"""Gathering and checking what `rawsed train` learns from."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from rawsed.audio.reading import audio_info, read_blocks
from rawsed.audio.suffixes import AUDIO_SUFFIXES
from rawsed.checking import existing, existing_folder
from rawsed.datasets.dataset import Dataset
from rawsed.errors import InputError, OptionError, Say, name_some
from rawsed.files import AnyPath, visible_files
from rawsed.labels.clips import listed_recordings
from rawsed.labels.hold_out import hold_out
from rawsed.labels.options import ReadOptions
from rawsed.labels.reading import label_files
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.scenes.bank import open_splits

MOST_CLASSES = 1000


def _check_classes(classes: list[str], source: Path, say: Say) -> None:
    if not classes:
        raise InputError(f"{source}: holds no events to learn from")
    if len(classes) > MOST_CLASSES:
        cause = f"has {len(classes)} classes, over the limit of {MOST_CLASSES}"
        raise InputError(f"{source}: {cause}; is the label column right?")
    spellings = defaultdict(list)
    for name in classes:
        spellings[name.casefold()].append(name)
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        say(f"Classes that differ only in letter case, kept apart: {name_some(alike)}")


def _say_counts(
    unit: str, dataset: Dataset, trained_on: Mapping[str, int], held_out: Mapping[str, int], say: Say
) -> None:
    rows = [
        (name, trained_on[name], held_out.get(name, 0), f"{np.median([one.offset - one.onset for one in own]):.3f}")
        for name, own in dataset.examples.items()
    ]
    say(tabulate(rows, ["class", f"training {unit}", f"validation {unit}", "median seconds"], disable_numparse=True))
    if untuned := [name for name in dataset.classes if not held_out.get(name)]:
        say(f"Nothing to validate on, so the threshold follows the other classes: {name_some(untuned)}")


def _labelled_dataset(recordings: Recordings, labels: Path, scratch: Path, seed: int, say: Say) -> Dataset:
    _check_classes(recordings.classes, labels, say)
    dataset = Dataset(*hold_out(recordings, scratch, seed, say))
    if lost := sorted(set(recordings.classes) - set(dataset.classes)):
        raise InputError(f"{labels}: no event of {name_some(lost)} is left to train on; add more recordings")
    for split, part in (("Training", dataset.train), ("Validation", dataset.validation)):
        say(f"{split}: {len(part.paths)} recordings, {sum(part.durations.values()) / 60:.1f} minutes")
    trained_on, held_out = (Counter(part.events.event_label) for part in (dataset.train, dataset.validation))
    _say_counts("events", dataset, trained_on, held_out, say)
    return dataset


def bank_dataset(bank: Path, say: Say) -> Dataset:
    """The bank's train and validation splits. Its eval split is never opened."""
    train, validation = open_splits(bank, ["train", "validation"]).values()
    dataset = Dataset(bank=train, validation_bank=validation)
    _check_classes(dataset.classes, bank, say)
    for path in (path for split in (train, validation) for paths in split.targets.values() for path in paths):
        if not any(block.any() for block in read_blocks(path, audio_info(path).sample_rate)):
            raise InputError(f"{path}: is silent, so it cannot be an event")
    trained_on, held_out = ({name: len(own) for name, own in one.targets.items()} for one in (train, validation))
    _say_counts("sounds", dataset, trained_on, held_out, say)
    return dataset


@dataclass(frozen=True)
class TrainingFiles:
    sounds: Path  # a folder of recordings if there are labels, and else a bank
    labels: Path | None
    weak: Path | None
    unlabelled: Path | None
    label_options: ReadOptions

    @classmethod
    def checked(
        cls,
        audio: AnyPath | None,
        labels: AnyPath | None,
        bank: AnyPath | None,
        weak: AnyPath | None,
        unlabelled: AnyPath | None,
        label_options: ReadOptions,
    ) -> "TrainingFiles":
        sounds = audio or bank
        if not sounds or bool(audio) != bool(labels) or (audio and bank):
            raise OptionError("Give either --audio and --labels, or --bank.")
        if bank and label_options != ReadOptions():
            raise OptionError("A bank has no label files, so the options for reading them do not apply.")
        tables = [existing(path) if path else None for path in (labels, weak, unlabelled)]
        return cls(existing_folder(sounds), tables[0], tables[1], tables[2], label_options)

    def options(self) -> dict[str, Any]:
        """By the names of the command's options."""
        paths = {"audio" if self.labels else "bank": self.sounds, "labels": self.labels}
        reading = {name: value for name, value in asdict(self.label_options).items() if value}
        return paths | {"weak": self.weak, "unlabelled": self.unlabelled} | reading

    def all(self) -> list[Path]:
        """Every file that training may read."""
        lists = [path for path in (self.weak, self.unlabelled) if path]
        folders = [self.sounds, *(path for path in lists if path.is_dir())]
        audio = [file for folder in folders for file in visible_files(folder, AUDIO_SUFFIXES) if file.exists()]
        return [*(label_files(self.labels) if self.labels else []), *filter(Path.is_file, lists), *audio]

    def dataset(self, scratch: Path, seed: int, say: Say) -> Dataset:
        if self.labels:
            recordings = labelled_recordings(self.sounds, self.labels, say, self.label_options)
            dataset = _labelled_dataset(recordings, self.labels, scratch / "parts", seed, say)
            labelled = list(recordings.paths.values())
        else:
            dataset = bank_dataset(self.sounds, say)
            labelled = [path for split in (dataset.bank, dataset.validation_bank) if split for path in split.files()]
        lists = [(listing, tagged) for listing, tagged in ((self.weak, True), (self.unlabelled, False)) if listing]
        known = {path.resolve() for path in labelled} if lists else set()  # they may be validation data
        clips = [self._clips(listing, tagged, known, dataset.classes, say) for listing, tagged in lists]
        return replace(dataset, train=Recordings.join([dataset.train, *clips]))

    def _clips(self, listing: Path, tagged: bool, known: set[Path], classes: list[str], say: Say) -> Recordings:
        clips = listed_recordings(
            listing, tagged, [self.sounds, listing.parent] if self.labels else [listing.parent], say
        )
        if unknown := sorted({tag for tags in clips.tags.values() for tag in tags} - set(classes)):
            say(f"{listing}: tags with no strong labels, left out: {name_some(unknown)}")
        fresh = clips.subset(name for name, path in clips.paths.items() if path.resolve() not in known)
        say(f"{listing}: {len(fresh.paths)} clips, and {len(clips.paths) - len(fresh.paths)} already labelled")
        return fresh
