"""The multi-scale system's recipe.

Stage 0 trains the activity detector on strong labels. 1 trains the element networks on strong labels and on weak ones
timed by that detector. 2 trains their back ends by mean teacher on pseudo-labels. 3 trains them on notched audio.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal, cast

import numpy as np
import torch
from pydantic import Field
from tqdm import tqdm

from rawsed.audio.noise import noise_level
from rawsed.audio.reading import read_blocks
from rawsed.checking import BatchSize, Count, LearningRate
from rawsed.datasets.dataset import Dataset
from rawsed.datasets.windows import Clip, Windows, labelled_clips
from rawsed.detection.inference import frame_scores
from rawsed.models.multiscale import GATE_THRESHOLD, MultiScale
from rawsed.models.network import Network
from rawsed.training.loop import Training
from rawsed.training.objectives import adam
from rawsed.training.recipe import Recipe
from rawsed.training.stage_objectives import BackEndOnly, KeepBest, MeanTeacher

_EPOCHS = {0: 20, 1: 30, 2: 10, 3: 5}
_TIME_SHARES = (0.2, 0.6, 0.12, 0.08)
_SGD_RATES = {2: 1e-3, 3: 1e-4}
_STEPS_IN_A_TIMED_EPOCH = 50
_FEWEST_VALIDATION_BATCHES = 4


def _scored(network: Network, clips: list[Clip]) -> Iterator[tuple[Clip, np.ndarray]]:
    for clip in tqdm(clips, "labelling clips", unit="clip", mininterval=2, leave=False, disable=not clips):
        scores = np.concatenate(list(frame_scores(network.eval(), read_blocks(clip.path, network.spec.sample_rate))))
        frames = len(clip.targets)
        yield clip, np.pad(scores, ((0, max(frames - len(scores), 0)), (0, 0)))[:frames]


def stage_clips(network: MultiScale, stage: int, dataset: Dataset) -> list[Clip]:
    """What the stage learns from. The network so far gives times to the tags, and labels to the unlabelled clips."""
    clips_of = partial(labelled_clips, classes=dataset.classes, spec=network.spec)
    if stage == 0:
        return clips_of(dataset.train.timed())
    if stage == 2:
        unlabelled = _scored(network, clips_of(dataset.train.unlabelled()))
        return [Clip.known(clip.path, scores >= 0.5) for clip, scores in unlabelled]
    # In a tagged clip, the classes whose times nobody checked are the tags.
    tagged = _scored(network.activity_network(), clips_of(dataset.train.tagged()))
    timed = [Clip.known(clip.path, ~clip.mask & (activity >= GATE_THRESHOLD)) for clip, activity in tagged]
    return clips_of(dataset.train.timed()) + timed


class MultiScaleRecipe(Recipe):
    """`epochs`, if given, is stage 1's, and the other stages scale with it."""

    name = "multiscale"
    takes_clips = True

    stages: dict[Annotated[int, Field(ge=0, le=3)], Count] = Field(default=_EPOCHS, min_length=1)  # and their epochs
    batch_size: BatchSize = 64
    learning_rate: LearningRate = 1e-3  # of stages 0 and 1
    normalise_noise: bool = True
    post_processing: Literal["event_boxes", "double_threshold", "none"] = "double_threshold"

    def noise_level(self, dataset: Dataset, sample_rate: int) -> float | None:
        paths = dataset.train.timed().paths.values() if self.normalise_noise else []
        levels = [level for path in paths if (level := noise_level(read_blocks(path, sample_rate), sample_rate))]
        return float(np.median(levels)) if levels else None

    def trainings(self, network: Network, dataset: Dataset, seed: int) -> Iterator[Training]:
        stages = [stage for stage in sorted(self.stages) if stage != 2 or dataset.train.unlabelled().paths]
        for index, stage in enumerate(stages):
            training = self._training(cast(MultiScale, network), stage, dataset, seed)
            training.time_share = _TIME_SHARES[stage] / sum(_TIME_SHARES[later] for later in stages[index:])
            training.validate()  # the starting point competes too
            yield training

    def _training(self, network: MultiScale, stage: int, dataset: Dataset, seed: int) -> Training:
        spec = network.spec
        size = self.batch_size
        windows = Windows(stage_clips(network, stage, dataset), spec, any_class=stage == 0)
        held_out = Windows(labelled_clips(dataset.validation, dataset.classes, spec), spec, any_class=stage == 0)
        steps = self.steps_per_epoch or (_STEPS_IN_A_TIMED_EPOCH if self.minutes else math.ceil(len(windows) / size))
        checks = min(max(steps // 2, _FEWEST_VALIDATION_BATCHES), math.ceil(len(held_out) / size))
        network.requires_grad_(True)
        if stage < 2:
            objective = KeepBest(network.body if stage else network.head)
            optimiser = adam(objective.model, self.learning_rate)
        else:
            objective = (MeanTeacher if stage == 2 else BackEndOnly)(network.body)
            optimiser = torch.optim.SGD(network.body.back_ends.parameters(), _SGD_RATES[stage], momentum=0.9)
        return Training(
            objective,
            optimiser,
            windows,
            plan_epoch=partial(windows.plans, size=size, count=steps, notched=stage == 3),
            validate=partial(objective.validate, held_out, held_out.plans(np.random.default_rng(0), size, checks)),
            seed=seed * len(_EPOCHS) + stage,
            epochs=math.ceil(self.stages[stage] * (self.epochs or _EPOCHS[1]) / _EPOCHS[1]),
            stage=stage,
        )
