"""The GRU's loop over time. torch's CPU version spends most of each step on dispatch."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from rawsed.kernels.compiling import kernel
from rawsed.kernels.simd import (
    LANES,
    Triple,
    fma,
    load,
    load_three,
    shared,
    sigmoid,
    splat,
    store,
    store_three,
    tanh,
)
from rawsed.kernels.tensors import aligned_empty, as_array, for_each

_EXAMPLES_AT_ONCE = 4  # they share each load of the weights, and keep twelve sums in flight


def _packed(weights: Tensor) -> np.ndarray:
    """A copy of weights (directions, gates, inputs, outputs) in the order that `_multiply` reads."""
    tiles = weights.detach().unflatten(3, (-1, LANES)).permute(0, 3, 2, 1, 4)
    packed = aligned_empty(*tiles.shape)
    packed[:] = tiles.numpy()
    return packed


@njit(inline="always")
def _add_terms(sums: Triple, rows: np.ndarray, offset: int, gate_stride: int, weights: Triple) -> Triple:
    return (
        fma(shared(rows, offset), weights[0], sums[0]),
        fma(shared(rows, offset + gate_stride), weights[1], sums[1]),
        fma(shared(rows, offset + 2 * gate_stride), weights[2], sums[2]),
    )


@njit(inline="always")
def _multiply(rows: np.ndarray, count: int, gate_stride: int, weights: np.ndarray, out: np.ndarray) -> None:
    """For the first `count` rows, each gate's matrix times the row's values from `gate * gate_stride` on."""
    units = weights.shape[1]
    width = rows.shape[1]
    for tile in range(len(weights)):
        first = second = third = fourth = splat(0.0), splat(0.0), splat(0.0)
        start = tile * units * 3 * LANES
        if count == 1:
            for unit in range(units):
                first = _add_terms(first, rows, unit, gate_stride, load_three(weights, start + unit * 3 * LANES, LANES))
        else:
            for unit in range(units):
                columns = load_three(weights, start + unit * 3 * LANES, LANES)
                first = _add_terms(first, rows, unit, gate_stride, columns)
                second = _add_terms(second, rows, width + unit, gate_stride, columns)
                third = _add_terms(third, rows, 2 * width + unit, gate_stride, columns)
                fourth = _add_terms(fourth, rows, 3 * width + unit, gate_stride, columns)
        for row, sums in enumerate((first, second, third, fourth)):
            store_three(out, row * 3 * units + tile * LANES, units, sums)


@kernel
def _advance(inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray, states: np.ndarray, gates: np.ndarray) -> None:
    """Fill `states[:, 1:]`, and `gates` with reset, update, candidate and the candidate's recurrent term."""
    batch, steps, _ = inputs.shape
    units = weights.shape[1]
    products = np.empty((_EXAMPLES_AT_ONCE, 3 * units), np.float32)
    for first in range(0, batch, _EXAMPLES_AT_ONCE):
        current = np.zeros((_EXAMPLES_AT_ONCE, units), np.float32)
        count = min(batch - first, _EXAMPLES_AT_ONCE)
        for step in range(steps):
            _multiply(current, count, 0, weights, products)
            for row in range(count):
                at = (first + row) * steps + step
                for lane in range(0, units, LANES):
                    terms = load_three(inputs, at * 3 * units + lane, units)
                    shifts = load_three(bias, lane, units)
                    reset, update, recurrent = load_three(products, row * 3 * units + lane, units)
                    reset = sigmoid(reset + shifts[0] + terms[0])
                    update = sigmoid(update + shifts[1] + terms[1])
                    recurrent = recurrent + shifts[2]
                    new = tanh(fma(reset, recurrent, terms[2]))
                    state = fma(update, load(current, row * units + lane) - new, new)
                    store(current, row * units + lane, state)
                    store(states, (at + first + row + 1) * units + lane, state)
                    store_three(gates, at * 4 * units + lane, units, (reset, update, new))
                    store(gates, (at * 4 + 3) * units + lane, recurrent)


@kernel
def _retrace(
    of_states: np.ndarray,
    weights: np.ndarray,
    states: np.ndarray,
    gates: np.ndarray,
    of_inputs: np.ndarray,
    of_products: np.ndarray,
) -> None:
    """Fill the gradients of the gates' input terms and of their recurrent products."""
    batch, steps, units = of_states.shape
    for first in range(0, batch, _EXAMPLES_AT_ONCE):
        count = min(batch - first, _EXAMPLES_AT_ONCE)
        kept = np.zeros((_EXAMPLES_AT_ONCE, units), np.float32)
        current = np.zeros((_EXAMPLES_AT_ONCE, 3 * units), np.float32)
        through_gates = np.zeros_like(current)
        for step in range(steps - 1, -1, -1):
            for row in range(count):
                at = (first + row) * steps + step
                for lane in range(0, units, LANES):
                    reset, update, new = load_three(gates, at * 4 * units + lane, units)
                    parts = load_three(through_gates, row * 3 * units + lane, units)
                    total = load(of_states, at * units + lane) + load(kept, row * units + lane)
                    total = total + parts[0] + parts[1] + parts[2]
                    of_new = total * (1.0 - update) * (1.0 - new * new)
                    previous = load(states, (at + first + row) * units + lane)
                    of_update = total * (previous - new) * update * (1.0 - update)
                    of_reset = of_new * load(gates, (at * 4 + 3) * units + lane) * reset * (1.0 - reset)
                    store(kept, row * units + lane, total * update)
                    store_three(of_inputs, at * 3 * units + lane, units, (of_reset, of_update, of_new))
                    store_three(of_products, at * 3 * units + lane, units, (of_reset, of_update, of_new * reset))
                    store_three(current, row * 3 * units + lane, units, (of_reset, of_update, of_new * reset))
            _multiply(current, count, units, weights, through_gates)


class Recurrence(torch.autograd.Function):
    """States (directions, batch, steps, units) from the input terms and each direction's recurrent weights and bias."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        directions, batch, steps, _ = inputs.shape
        units = weights.shape[2]
        states = inputs.new_zeros(directions, batch, steps + 1, units)
        gates = inputs.new_empty(directions, batch, steps, 4 * units)
        packed = _packed(weights.unflatten(1, (3, units)).mT)
        arrays = as_array(inputs), packed, *map(as_array, (bias, states, gates))
        for_each(lambda direction: _advance(*(array[direction] for array in arrays)), directions)
        context.save_for_backward(weights, states, gates)
        return states[:, :, 1:]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        weights, states, gates = context.saved_tensors
        of_inputs, of_products = (gates.new_empty(*gates.shape[:3], weights.shape[1]) for _ in range(2))
        packed = _packed(weights.unflatten(1, (3, -1)))
        arrays = as_array(gradients[0]), packed, *map(as_array, (states, gates, of_inputs, of_products))
        for_each(lambda direction: _retrace(*(array[direction] for array in arrays)), len(weights))
        of_products = of_products.flatten(1, 2)
        of_weights = of_products.mT @ states[:, :, :-1].flatten(1, 2)
        return of_inputs, of_weights, of_products.sum(1)
