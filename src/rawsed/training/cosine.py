"""The project's own training recipe: random batches and Muon with a warm-up and cosine decay."""

import math
from collections.abc import Callable

import numpy as np
import torch

from rawsed.models.layers import BatchNorm
from rawsed.models.network import Network
from rawsed.training.loop import Batch, Training, mean_loss
from rawsed.training.muon import Muon
from rawsed.training.objectives import Objective
from rawsed.training.segments import Segments

BATCH_SIZE = 8
_PEAK_RATE, _WARM_UP, _WEIGHT_DECAY = 5e-3, 0.03, 0.1


def _learning_rate(share_done: float) -> float:
    return _PEAK_RATE * min(0.1 + share_done / _WARM_UP, 1) * (1 + math.cos(math.pi * share_done)) / 2


def _is_hidden_matrix(name: str, values: torch.Tensor) -> bool:
    return values.ndim > 1 and name.startswith(("body", "head.gru")) and "bias" not in name


def cosine_optimiser(model: Network) -> Muon:
    hidden, others = (
        [values for name, values in model.named_parameters() if _is_hidden_matrix(name, values) == wanted]
        for wanted in (True, False)
    )
    groups = [
        {"params": hidden, "orthogonal": True, "weight_decay": _WEIGHT_DECAY},
        {"params": others, "orthogonal": False, "weight_decay": 0.0},
    ]
    return Muon(groups, betas=(0.9, 0.98), fused=True)


def cosine_training(
    model: Network,
    draw: Callable[[np.random.Generator, int], Batch],
    held_out: Segments,
    steps_per_epoch: int,
    epochs: int,
    seed: int,
) -> Training:
    for norm in model.modules():
        if isinstance(norm, BatchNorm):
            norm.rate = max(norm.rate, 0.05)  # the thesis's 0.01 needs a thousand steps to forget its start
    objective = Objective(model)
    return Training(
        objective,
        cosine_optimiser(model),
        lambda random: (draw(random, BATCH_SIZE) for _ in range(steps_per_epoch)),
        steps_per_epoch,
        epochs,
        seed,
        validate=lambda: {"validation_loss": mean_loss(objective, held_out.sample(BATCH_SIZE, steps_per_epoch // 10))},
        schedule=_learning_rate,
    )
