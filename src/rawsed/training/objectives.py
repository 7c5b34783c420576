"""What the loop minimises. An objective's state is part of the checkpoint."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.datasets.batch import Batch


def cross_entropy(logits: Tensor, batch: Batch) -> Tensor:
    """Binary, and the mean over every axis. Several networks' logits can share the targets."""
    return functional.binary_cross_entropy_with_logits(logits.float(), batch.targets.expand_as(logits), batch.mask)


class Objective(nn.Module):
    """Binary cross-entropy between a model's logits and frame targets. Subclasses change the loss or add state."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, batch: Batch) -> Tensor:
        return cross_entropy(self.model(batch.inputs), batch)

    def after_step(self, step: int) -> None:
        """Called after each update, counting from 0."""

    def finish(self) -> None:
        """Called after the last epoch."""


def adam(model: nn.Module, learning_rate: float) -> torch.optim.Optimizer:
    """Adam with Keras's epsilon."""
    return torch.optim.Adam(model.parameters(), learning_rate, eps=1e-7, fused=True)
