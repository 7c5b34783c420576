"""Max-pooling ahead of batch norm.

Batch norm and the activation after it are monotonic, so the pool can choose its samples first and only
those need normalising. The rest of the input reaches the loss through the batch's mean and variance alone,
which makes its gradient an affine function of itself. Arrays are (rows, length, channels).
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rawsed.kernels.compiling import kernel
from rawsed.kernels.simd import LANES, fma, if_equal, if_greater, load, splat, store, swap_neighbours
from rawsed.kernels.tensors import as_array

_ROWS_PER_SUM = 64  # float32 partial sums stay accurate over this many rows


@kernel
def add_moments(values: np.ndarray, totals: np.ndarray) -> None:
    """Add each channel's sum and sum of squares to the float64 `totals` (2, channels)."""
    channels = values.shape[-1]
    rows = values.size // channels
    partial = np.empty((2, channels), np.float32)
    for first in range(0, rows, _ROWS_PER_SUM):
        for lane in range(0, channels, LANES):
            total = splat(0.0)
            squares = splat(0.0)
            for row in range(first, min(first + _ROWS_PER_SUM, rows)):
                value = load(values, row * channels + lane)
                total = total + value
                squares = fma(value, value, squares)
            store(partial, lane, total)
            store(partial, channels + lane, squares)
        for channel in range(channels):
            totals[0, channel] += partial[0, channel]
            totals[1, channel] += partial[1, channel]


def mean_and_variance(totals: np.ndarray, count: int) -> np.ndarray:
    mean, square = totals / count
    return np.stack([mean, np.maximum(square - mean**2, 0)]).astype(np.float32)


@kernel
def pick(
    values: np.ndarray, affine: np.ndarray, window: int, paired: bool, picked: np.ndarray, positions: np.ndarray
) -> None:
    """Copy from each window the value that maximises `affine[0] * value + affine[1]`, and note its position.

    With `paired`, neighbouring channels share the position that maximises their rectified sum.
    """
    rows, length, channels = values.shape
    windows = length // window
    for row in range(rows):
        for index in range(windows):
            for lane in range(0, channels, LANES):
                scale = load(affine, lane)
                shift = load(affine, channels + lane)
                start = (row * length + index * window) * channels + lane
                best = splat(-np.inf)
                chosen = load(values, start)
                position = splat(0.0)
                here = splat(0.0)
                for step in range(window):
                    value = load(values, start + step * channels)
                    key = fma(value, scale, shift)
                    if paired:
                        key = if_greater(key, 0.0, key, 0.0)
                        key = key + swap_neighbours(key)
                    chosen = if_greater(key, best, value, chosen)
                    position = if_greater(key, best, here, position)
                    best = if_greater(key, best, key, best)
                    here = here + 1.0
                store(picked, (row * windows + index) * channels + lane, chosen)
                store(positions, (row * windows + index) * channels + lane, position)


@kernel
def spread(
    values: np.ndarray, affine: np.ndarray, window: int, gradient: np.ndarray, positions: np.ndarray, out: np.ndarray
) -> None:
    """`out = affine[0] * values + affine[1]`, plus the picked values' `gradient` at their positions."""
    rows, length, channels = values.shape
    windows = length // window
    for row in range(rows):
        for index in range((length + window - 1) // window):
            for lane in range(0, channels, LANES):
                scale = load(affine, lane)
                shift = load(affine, channels + lane)
                sparse = splat(0.0)
                position = splat(0.0)
                here = splat(0.0)
                if index < windows:
                    sparse = load(gradient, (row * windows + index) * channels + lane)
                    position = load(positions, (row * windows + index) * channels + lane)
                for step in range(index * window, min((index + 1) * window, length)):
                    offset = (row * length + step) * channels + lane
                    dense = fma(load(values, offset), scale, shift)
                    store(out, offset, if_equal(position, here, dense + sparse, dense))
                    here = here + 1.0


def moment_gradient(moments: np.ndarray, gradient: np.ndarray, count: int) -> np.ndarray:
    """The `affine` of `spread`, from the mean and variance and the loss's gradient for them."""
    scale = 2 * gradient[1] / count
    return np.stack([scale, gradient[0] / count - scale * moments[0]]).astype(np.float32)


class PickAndMeasure(torch.autograd.Function):
    """From (rows, length, channels): each window's extreme in the direction of `signs`, and the channels' moments."""

    @staticmethod
    def forward(context: Any, values: Tensor, signs: Tensor, window: int, measure: bool) -> tuple[Tensor, Tensor]:
        values = values.contiguous()
        rows, length, channels = values.shape
        picked, positions = (values.new_empty(rows, length // window, channels) for _ in range(2))
        affine = as_array(torch.stack([signs, torch.zeros_like(signs)]))
        pick(as_array(values), affine, window, False, as_array(picked), as_array(positions))
        totals = np.zeros((2, channels))
        if measure:
            add_moments(as_array(values), totals)
        context.window = window
        context.moments = mean_and_variance(totals, rows * length)
        context.save_for_backward(values, positions)
        return picked, torch.from_numpy(context.moments)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        values, positions = context.saved_tensors
        of_picked, of_moments = map(as_array, gradients)
        affine = moment_gradient(context.moments, of_moments, values.shape[0] * values.shape[1])
        out = torch.empty_like(values)
        spread(as_array(values), affine, context.window, of_picked, as_array(positions), as_array(out))
        return out, None, None, None
