"""Muon for a network's hidden matrices, and AdamW for the rest."""

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ITERATIONS = 5
_QUINTIC = (3.4445, -4.7750, 2.0315)  # Keller Jordan's coefficients, the steepest at zero that still converge
_ADAM_RMS = 0.2  # a typical AdamW update, so that both can share a learning rate


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring all singular values near 1 by Newton-Schulz iterations."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalise(matrices.mT).mT
    linear, cubic, quintic = _QUINTIC
    matrices = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = linear * matrices + (cubic * gram + quintic * gram @ gram) @ matrices
    return matrices


class Muon(torch.optim.AdamW):
    """AdamW, except in groups marked `orthogonal`. torch's own Muon takes neither convolutions nor stacked matrices."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        groups = self.param_groups
        self.param_groups = [group for group in groups if not group["orthogonal"]]
        super().step()
        self.param_groups = groups
        for group in groups:
            for weights in group["params"]:
                if group["orthogonal"] and weights.grad is not None:  # a frozen weight has none
                    self._step_orthogonally(weights, weights.grad, group["lr"], group["weight_decay"])

    def _step_orthogonally(self, weights: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[weights]
        state.setdefault("step", torch.zeros(()))  # AdamW expects one when it loads a state
        momentum = state.setdefault("momentum", torch.zeros_like(weights))
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        ahead = gradient.lerp(momentum, _MOMENTUM)
        update = orthogonalise(ahead.flatten(1) if ahead.ndim == 4 else ahead)
        size = rate * _ADAM_RMS * max(update.shape[-2:]) ** 0.5
        weights.mul_(1 - rate * decay)
        weights.sub_(update.reshape(weights.shape), alpha=size)
