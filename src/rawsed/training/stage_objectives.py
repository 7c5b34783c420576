"""The objectives of the multi-scale system's training stages."""

import copy
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import Dataset

from rawsed.datasets.batch import Batch
from rawsed.models.multiscale import Elements
from rawsed.training.loop import validation_loss
from rawsed.training.objectives import Objective, cross_entropy
from rawsed.training.observer import Record

_CONSISTENCY_WEIGHT = 10.0
_SLOWEST_DECAY = 0.999
_NOISE_GAIN = 10 ** (-30 / 20)


class KeepBest(Objective):
    """Keeps a copy of the weights that did best on validation, and ends with them."""

    best_loss: Tensor

    def __init__(self, model: nn.Module) -> None:
        super().__init__(model)
        self.best = copy.deepcopy(model).requires_grad_(False)
        self.register_buffer("best_loss", torch.tensor(torch.inf))

    def candidate(self) -> nn.Module:
        return self.model

    def validate(self, examples: Dataset[Batch], plans: list[Any]) -> Record:
        loss = validation_loss(Objective(self.candidate()).eval(), examples, plans)["validation_loss"]
        if loss < self.best_loss:
            self.best.load_state_dict(self.candidate().state_dict())
            self.best_loss.fill_(loss)
        return {"validation_loss": loss, "best_validation_loss": self.best_loss.item()}

    def finish(self) -> None:
        self.model.load_state_dict(self.best.state_dict())


class BackEndOnly(KeepBest):
    """Leaves the front ends' weights and running statistics as they are."""

    model: Elements

    def __init__(self, model: Elements) -> None:
        super().__init__(model)
        model.front_ends.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(False)
        self.model.back_ends.train(mode)
        return self


class MeanTeacher(BackEndOnly):
    """A noisy student learns the pseudo-labels and agrees with its own moving average, which is what is kept."""

    def __init__(self, model: Elements) -> None:
        super().__init__(model)
        self.teacher = copy.deepcopy(model).requires_grad_(False)

    def candidate(self) -> nn.Module:
        return self.teacher

    def forward(self, batch: Batch) -> Tensor:
        inputs = batch.inputs
        noise = torch.randn_like(inputs) * inputs.square().mean(1, keepdim=True).sqrt() * _NOISE_GAIN
        logits = self.model(inputs + noise).float()
        consistency = functional.mse_loss(logits.sigmoid(), self.teacher(inputs).float().sigmoid())
        return cross_entropy(logits, batch) + _CONSISTENCY_WEIGHT * consistency

    def after_step(self, step: int) -> None:
        average = get_ema_multi_avg_fn(decay=min(1 - 1 / (step + 1), _SLOWEST_DECAY))
        average(list(self.teacher.back_ends.parameters()), list(self.model.back_ends.parameters()), step)
