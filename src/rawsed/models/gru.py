"""A GRU layer with the thesis's dropout."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor, nn

from rawsed.models.dispatch import full_precision, kernels_fit
from rawsed.models.layers import dropout_mask

# Masked weights are new tensors at every step, so cuDNN has to gather them.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")


class Gru(nn.Module):
    """One GRU layer: (batch, steps, features) to (directions, batch, steps, units), with torch's gate order.

    Dropout masks are fixed over time. Inputs get one per example and direction. The state entering the recurrent
    products gets one per gate and direction, by dropping columns of the recurrent weights.
    """

    def __init__(self, features: int, units: int, dropout: float = 0.0, directions: int = 2) -> None:
        super().__init__()
        self.dropout = dropout

        def matrices(initialise: Callable[[Tensor], Tensor], columns: int) -> nn.Parameter:
            return nn.Parameter(torch.stack([initialise(torch.empty(3 * units, columns)) for _ in range(directions)]))

        self.input_weights = matrices(nn.init.xavier_uniform_, features)
        self.state_weights = matrices(nn.init.orthogonal_, units)
        self.input_bias = nn.Parameter(torch.zeros(directions, 3 * units))
        self.state_bias = nn.Parameter(torch.zeros(directions, 3 * units))

    def forward(self, steps: Tensor) -> Tensor:
        state_weights = self.state_weights
        directions, _, units = state_weights.shape
        inputs = [steps] * directions
        if self.training and self.dropout:
            inputs = [steps * dropout_mask(steps, (len(steps), 1, steps.shape[2]), self.dropout) for _ in inputs]
            mask = dropout_mask(state_weights, (directions, 3, 1, units), self.dropout)
            state_weights = (state_weights.unflatten(1, (3, units)) * mask).flatten(1, 2)
        run = self._with_kernels if kernels_fit(steps, units) else self._with_torch
        return torch.stack(_reverse_second(run(inputs, state_weights)))

    def _with_kernels(self, inputs: list[Tensor], state_weights: Tensor) -> list[Tensor]:
        from rawsed.kernels.recurrence import Recurrence

        terms = [
            nn.functional.linear(steps, weights, bias)
            for steps, weights, bias in zip(inputs, self.input_weights, self.input_bias, strict=True)
        ]
        with full_precision(state_weights):
            return list(Recurrence.apply(torch.stack(_reverse_second(terms)).float(), state_weights, self.state_bias))

    def _with_torch(self, inputs: list[Tensor], state_weights: Tensor) -> list[Tensor]:
        start = state_weights.new_zeros(1, inputs[0].shape[0], state_weights.shape[2])
        states = []
        with full_precision(start):
            for direction, steps in enumerate(_reverse_second(inputs)):
                tensors = (self.input_weights, state_weights, self.input_bias, self.state_bias)
                weights = [tensor[direction] for tensor in tensors]
                states.append(torch.gru(steps.to(start), start, weights, True, 1, 0.0, self.training, False, True)[0])
        return states


def _reverse_second(directions: list[Tensor]) -> list[Tensor]:
    return [directions[0], *(steps.flip(1) for steps in directions[1:])]
