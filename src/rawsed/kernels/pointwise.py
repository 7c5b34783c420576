"""Element-wise steps, each in one pass over memory."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rawsed.kernels.compiling import kernel
from rawsed.kernels.simd import LANES, fma, if_greater, load, splat, store, uniform
from rawsed.kernels.tensors import as_array

_ROWS_IN_CACHE = 32


@kernel
def _drop(values: np.ndarray, rate: float, seed: int, out: np.ndarray) -> None:
    gain = splat(1 / (1 - rate))
    for offset in range(0, values.size, LANES):
        store(out, offset, if_greater(rate, uniform(seed, offset), 0.0, load(values, offset) * gain))


class Drop(torch.autograd.Function):
    """Dropout whose mask is a function of the seed, so the backward pass draws it again instead of storing it."""

    @staticmethod
    def forward(context: Any, values: Tensor, rate: float, seed: int) -> Tensor:
        memory_order = sorted(range(values.ndim), key=values.stride().__getitem__, reverse=True)
        context.draw = rate, seed, memory_order
        return Drop._masked(values, *context.draw)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return Drop._masked(gradients[0], *context.draw), None, None

    @staticmethod
    def _masked(values: Tensor, rate: float, seed: int, memory_order: list[int]) -> Tensor:
        out = torch.empty_permuted(values.shape, memory_order, dtype=values.dtype)
        flat_values = as_array(values.permute(memory_order)).ravel()
        flat_out = as_array(out.permute(memory_order)).ravel()
        _drop(flat_values, rate, seed, flat_out)
        return out


@kernel
def _rectify(values: np.ndarray, affine: np.ndarray, out: np.ndarray) -> None:
    channels = affine.shape[1]
    for row in range(0, values.size, channels):
        for lane in range(0, channels, LANES):
            value = fma(load(values, row + lane), load(affine, lane), load(affine, channels + lane))
            store(out, row + lane, if_greater(0.0, value, 0.0, value))


@kernel
def _rectify_backward(
    values: np.ndarray, affine: np.ndarray, gradient: np.ndarray, of_values: np.ndarray, of_affine: np.ndarray
) -> None:
    channels = affine.shape[1]
    for first in range(0, values.size, channels * _ROWS_IN_CACHE):
        for lane in range(0, channels, LANES):
            scale = load(affine, lane)
            shift = load(affine, channels + lane)
            of_scale = splat(0.0)
            of_shift = splat(0.0)
            for offset in range(first + lane, min(first + channels * _ROWS_IN_CACHE, values.size), channels):
                value = load(values, offset)
                passed = if_greater(fma(value, scale, shift), 0.0, load(gradient, offset), 0.0)
                of_scale = fma(passed, value, of_scale)
                of_shift = of_shift + passed
                store(of_values, offset, passed * scale)
            store(of_affine, lane, load(of_affine, lane) + of_scale)
            store(of_affine, channels + lane, load(of_affine, channels + lane) + of_shift)


class Rectify(torch.autograd.Function):
    """`relu(values * affine[0] + affine[1])` for contiguous values whose last axis is the channel."""

    @staticmethod
    def forward(context: Any, values: Tensor, affine: Tensor) -> Tensor:
        out = torch.empty_like(values)
        _rectify(as_array(values), as_array(affine), as_array(out))
        context.save_for_backward(values, affine)
        return out

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        values, affine = context.saved_tensors
        results = torch.empty_like(values), torch.zeros_like(affine)
        _rectify_backward(*map(as_array, (values, affine, gradients[0], *results)))
        return results
