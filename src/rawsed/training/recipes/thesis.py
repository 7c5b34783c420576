"""The thesis's recipe: fixed segments, no augmentation and Adam at a constant rate."""

import math
from collections.abc import Iterator
from functools import partial

from rawsed.checking import BatchSize, LearningRate
from rawsed.datasets.dataset import Dataset
from rawsed.datasets.segments import Segments
from rawsed.models.network import Network
from rawsed.training.loop import Training, validation_loss
from rawsed.training.objectives import Objective, adam
from rawsed.training.recipe import Recipe


class ThesisRecipe(Recipe):
    name = "thesis"

    batch_size: BatchSize = 10
    learning_rate: LearningRate = 1e-3

    def trainings(self, network: Network, dataset: Dataset, seed: int) -> Iterator[Training]:
        objective = Objective(network)
        segments = Segments(dataset.train, dataset.classes, network.spec)
        held_out = Segments(dataset.validation, dataset.classes, network.spec)
        steps = self.steps_per_epoch or math.ceil(len(segments) / self.batch_size)
        yield Training(
            objective,
            adam(network, self.learning_rate),
            segments,
            plan_epoch=partial(segments.shuffled, size=self.batch_size, steps=self.steps_per_epoch),
            validate=partial(validation_loss, objective, held_out, held_out.sample(self.batch_size, steps // 5)),
            seed=seed,
            epochs=self.epochs,
        )
