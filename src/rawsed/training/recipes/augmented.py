"""The recipe of LOGX and RAWX: random, augmented batches, and Muon with a warm-up and a linear decay."""

import math
from collections.abc import Iterator
from functools import partial

import torch

from rawsed.checking import BatchSize, LearningRate
from rawsed.datasets.dataset import Dataset
from rawsed.datasets.excerpts import Excerpts
from rawsed.datasets.recorders import Rerecorded
from rawsed.datasets.segments import Segments
from rawsed.models.layers import BatchNorm
from rawsed.models.network import Network
from rawsed.training.event_objective import EventObjective
from rawsed.training.length import STEADY_SHARE
from rawsed.training.loop import Training, validation_loss
from rawsed.training.muon import Muon
from rawsed.training.recipe import Recipe

_WARM_UP = 0.03  # share of the training
_WEIGHT_DECAY = 0.1
_SLOWEST_NORM_RATE = 0.05  # the thesis's 0.01 needs a thousand steps to forget its start
_FEWEST_STEPS = 10  # in an epoch that is one pass over the data
_STEPS_BETWEEN_CHECKS = 100  # the epoch of a training whose length is not given in epochs


def _is_hidden_matrix(name: str, values: torch.Tensor) -> bool:
    return values.ndim > 1 and name.startswith(("body", "head.gru", "projection")) and "bias" not in name


def muon(network: torch.nn.Module) -> Muon:
    hidden = [values for name, values in network.named_parameters() if _is_hidden_matrix(name, values)]
    others = [values for name, values in network.named_parameters() if not _is_hidden_matrix(name, values)]
    groups = [
        {"params": hidden, "orthogonal": True, "weight_decay": _WEIGHT_DECAY},
        {"params": others, "orthogonal": False, "weight_decay": 0.0},
    ]
    return Muon(groups, betas=(0.9, 0.98), fused=True)


class AugmentedRecipe(Recipe):
    name = "augmented"
    mixes_scenes = True

    batch_size: BatchSize = 8
    learning_rate: LearningRate = 5e-3  # at its peak

    def schedule(self, share_done: float) -> float:
        warmed = min(0.1 + share_done / _WARM_UP, 1)
        decayed = min((1 - share_done) / (1 - STEADY_SHARE), 1)
        return self.learning_rate * warmed * decayed

    def trainings(self, network: Network, dataset: Dataset, seed: int) -> Iterator[Training]:
        for norm in network.modules():
            if isinstance(norm, BatchNorm):
                norm.rate = max(norm.rate, _SLOWEST_NORM_RATE)
        spec = network.spec
        varied = dataset.fresh_scenes(spec) or Excerpts(dataset.train, dataset.classes, spec)
        examples = Rerecorded(varied, [dataset.bands[name] for name in dataset.classes], spec.sample_rate)
        one_pass = max(math.ceil(len(examples) / self.batch_size), _FEWEST_STEPS)
        steps = self.steps_per_epoch or (one_pass if self.epochs else _STEPS_BETWEEN_CHECKS)
        objective = EventObjective(network)
        held_out = Segments(dataset.validation, dataset.classes, spec)
        yield Training(
            objective,
            muon(network),
            examples,
            plan_epoch=lambda random: [examples.plan(random, self.batch_size) for _ in range(steps)],
            validate=partial(validation_loss, objective, held_out, held_out.sample(self.batch_size, steps // 10)),
            seed=seed,
            epochs=self.epochs,
            schedule=self.schedule,
        )
