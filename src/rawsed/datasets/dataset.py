"""What a detector learns from."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from rawsed.audio.bands import Band
from rawsed.audio.reading import audio_info
from rawsed.datasets.mixing import FreshScenes
from rawsed.datasets.sizing import Example, class_bands
from rawsed.labels.recordings import Recordings
from rawsed.labels.table import join_tables
from rawsed.models.spec import ModelSpec
from rawsed.scenes.bank import BankSplit

_SCENES_PER_CLASS = 40  # for validation. A fixed training set has three times as many
_FEWEST_SCENES = 60
_MOST_SCENES = 600


@dataclass(frozen=True)
class Dataset:
    """Recordings to train and validate on, or the banks whose scenes stand in for them.

    The training recordings may be time-stamped, tagged or unlabelled, in any mixture.
    """

    train: Recordings = field(default_factory=Recordings)
    validation: Recordings = field(default_factory=Recordings)
    bank: BankSplit | None = None
    validation_bank: BankSplit | None = None
    bands: dict[str, Band] = field(default_factory=dict)  # where each class has sound, once it is ready for a model

    @cached_property
    def classes(self) -> list[str]:
        return list(self.bank.targets) if self.bank else self.train.classes

    @property
    def events(self) -> pd.DataFrame:
        """Those of the training and the validation recordings."""
        return join_tables([self.train.events, self.validation.events])

    @cached_property
    def examples(self) -> dict[str, list[Example]]:
        """Where each class can be heard. Which recordings were held out makes no difference."""
        if self.bank:
            sounds = self.bank.targets.items()
            return {name: [Example(path, 0.0, audio_info(path).duration) for path in paths] for name, paths in sounds}
        examples = defaultdict(list)
        for part in (self.train, self.validation):
            for name, onset, offset, label in part.events.itertuples(index=False):
                examples[label].append(Example(part.paths[name], onset, offset))
        return {name: sorted(examples[name]) for name in self.classes}

    def fresh_scenes(self, spec: ModelSpec) -> FreshScenes | None:
        return FreshScenes(self.bank, self.classes, spec) if self.bank else None

    def ready_for(self, spec: ModelSpec, scratch: Path, seed: int, fixed_scenes: bool) -> "Dataset":
        """With WAV files at the model's rate, written to `scratch` where there are none.

        A bank gives the validation scenes, and with `fixed_scenes` a set of training scenes too.
        """
        train = self.train.converted(scratch / "train", spec.sample_rate, copy_all=False)
        validation = self.validation.converted(scratch / "validation", spec.sample_rate, copy_all=False)
        count = min(max(_SCENES_PER_CLASS * len(self.classes), _FEWEST_SCENES), _MOST_SCENES)
        if self.validation_bank:
            plain = FreshScenes(self.validation_bank, self.classes, spec, varied=False)
            validation = plain.write(scratch / "validation scenes", count, seed)
        if fixed_scenes and (scenes := self.fresh_scenes(spec)):
            train = Recordings.join([scenes.write(scratch / "scenes", 3 * count, seed), train])
        return replace(self, train=train, validation=validation, bands=class_bands(self.examples, spec.sample_rate))
