"""A 3x3 convolution of a few planes together with its pool, one frame at a time.

Its output is by far a body's largest tensor, and costs less to compute twice than to store.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor
from torch.nn import functional

from rawsed.kernels.compiling import kernel
from rawsed.kernels.pooling import add_moments, mean_and_variance, moment_gradient, pick, spread
from rawsed.kernels.simd import LANES, Triple, Vector, fma, load, load_three, shared, splat, store, store_three
from rawsed.kernels.tensors import aligned_empty, as_array, for_each


@njit(inline="always")
def _add_taps(total: Vector, planes: np.ndarray, at: int, taps: Triple) -> Vector:
    total = fma(shared(planes, at), taps[0], total)
    total = fma(shared(planes, at + 1), taps[1], total)
    return fma(shared(planes, at + 2), taps[2], total)


@njit(inline="always")
def _add_products(sums: Triple, planes: np.ndarray, at: int, gradient: Vector) -> Triple:
    return (
        fma(shared(planes, at), gradient, sums[0]),
        fma(shared(planes, at + 1), gradient, sums[1]),
        fma(shared(planes, at + 2), gradient, sums[2]),
    )


@kernel
def _convolve(planes: np.ndarray, frame: int, weights: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """One frame's (1, bands, channels) from padded (planes, frames, bands) and weights (planes, 3, 3, channels)."""
    count, height, width = planes.shape
    channels = len(bias)
    for lane in range(0, channels, LANES):
        for plane in range(count):
            taps = plane * 9 * channels + lane
            first = (plane * height + frame) * width
            top = load_three(weights, taps, channels)
            middle = load_three(weights, taps + 3 * channels, channels)
            bottom = load_three(weights, taps + 6 * channels, channels)
            shift = load(bias, lane)
            for band in range(width - 2):
                total = _add_taps(load(out, band * channels + lane) if plane else shift, planes, first + band, top)
                total = _add_taps(total, planes, first + width + band, middle)
                store(out, band * channels + lane, _add_taps(total, planes, first + 2 * width + band, bottom))


@kernel
def _add_weight_gradient(planes: np.ndarray, frame: int, of_row: np.ndarray, of_weights: np.ndarray) -> None:
    count, height, width = planes.shape
    channels = of_row.shape[2]
    for lane in range(0, channels, LANES):
        for plane in range(count):
            taps = plane * 9 * channels + lane
            first = (plane * height + frame) * width
            top = load_three(of_weights, taps, channels)
            middle = load_three(of_weights, taps + 3 * channels, channels)
            bottom = load_three(of_weights, taps + 6 * channels, channels)
            for band in range(width - 2):
                gradient = load(of_row, band * channels + lane)
                top = _add_products(top, planes, first + band, gradient)
                middle = _add_products(middle, planes, first + width + band, gradient)
                bottom = _add_products(bottom, planes, first + 2 * width + band, gradient)
            for row, sums in enumerate((top, middle, bottom)):
                store_three(of_weights, taps + 3 * row * channels, channels, sums)


@kernel
def _add_input_gradient(weights: np.ndarray, frame: int, of_row: np.ndarray, of_planes: np.ndarray) -> None:
    """Add one frame's share to the input's gradient.

    `of_planes` is (planes, padded frames, bands, lanes), and still has to be summed over its lanes.
    """
    count, height, bands, _ = of_planes.shape
    channels = of_row.shape[2]
    for lane in range(0, channels, LANES):
        for row in range(3 * count):
            taps = load_three(weights, 3 * row * channels + lane, channels)
            first = row // 3 * height + frame + row % 3
            below = splat(0.0)
            here = load(of_row, lane)
            for band in range(bands):
                above = load(of_row, (band + 1) * channels + lane) if band + 1 < bands else splat(0.0)
                at = (first * bands + band) * LANES
                total = fma(below, taps[2], load(of_planes, at))
                total = fma(here, taps[1], total)
                store(of_planes, at, fma(above, taps[0], total))
                below = here
                here = above


@kernel
def _forward(
    planes: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    signs: np.ndarray,
    window: int,
    row: np.ndarray,
    picked: np.ndarray,
    positions: np.ndarray,
    totals: np.ndarray,
) -> None:
    for frame in range(len(picked)):
        _convolve(planes, frame, weights, bias, row)
        pick(row, signs, window, False, picked[frame : frame + 1], positions[frame : frame + 1])
        if totals.size:
            add_moments(row, totals)


@kernel
def _backward(
    planes: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    affine: np.ndarray,
    window: int,
    row: np.ndarray,
    of_picked: np.ndarray,
    positions: np.ndarray,
    of_weights: np.ndarray,
    of_planes: np.ndarray,
) -> None:
    for frame in range(len(of_picked)):
        _convolve(planes, frame, weights, bias, row)
        spread(row, affine, window, of_picked[frame : frame + 1], positions[frame : frame + 1], row)
        _add_weight_gradient(planes, frame, row, of_weights)
        if of_planes.size:
            _add_input_gradient(weights, frame, row, of_planes)


class ConvolveAndPick(torch.autograd.Function):
    """`PickAndMeasure` of the convolution of (batch, planes, frames, bands), as (batch, frames, windows, channels)."""

    @staticmethod
    def forward(
        context: Any, planes: Tensor, weights: Tensor, bias: Tensor, signs: Tensor, window: int, measure: bool
    ) -> tuple[Tensor, Tensor]:
        batch, _, frames, bands = planes.shape
        channels = len(weights)
        padded = as_array(functional.pad(planes.float(), (1, 1, 1, 1)))
        taps = as_array(weights.permute(1, 2, 3, 0))
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        picked = torch.empty(batch, frames, bands // window, channels, dtype=dtype)
        positions = as_array(torch.empty_like(picked))
        totals = np.zeros((batch, 2 * measure, channels))
        shifts = as_array(bias)
        keys = as_array(torch.stack([signs, torch.zeros_like(signs)]))

        def run(index: int) -> None:
            results = as_array(picked[index]), positions[index], totals[index]
            _forward(padded[index], taps, shifts, keys, window, aligned_empty(1, bands, channels), *results)

        for_each(run, batch)
        moments = mean_and_variance(totals.sum(0) if measure else np.zeros((2, channels)), batch * frames * bands)
        context.arrays = padded, taps, shifts, positions, moments, window
        return picked, torch.from_numpy(moments.copy())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        padded, taps, shifts, positions, moments, window = context.arrays
        wanted = context.needs_input_grad[0]
        batch, count, height, width = padded.shape
        of_picked, of_moments = map(as_array, gradients)
        affine = moment_gradient(moments, of_moments, batch * (height - 2) * (width - 2))
        of_taps = torch.zeros(batch, *taps.shape)
        of_planes = torch.empty(batch, count * wanted, height, width - 2)

        def run(index: int) -> None:
            row = aligned_empty(1, width - 2, len(shifts))
            by_lane = torch.zeros(*of_planes.shape[1:], LANES)
            own = of_picked[index], positions[index], of_taps[index].numpy(), by_lane.numpy()
            _backward(padded[index], taps, shifts, affine, window, row, *own)
            torch.mv(by_lane.view(-1, LANES), torch.ones(LANES), out=of_planes[index].view(-1))

        for_each(run, batch)
        sums = np.zeros((2, len(shifts)))
        add_moments(of_picked, sums)
        of_bias = torch.from_numpy(sums[0] + of_moments[0]).float()  # it moves the mean too, but not the variance
        of_input = of_planes[:, :, 1:-1] if wanted else None
        of_weights = of_taps.sum(0).permute(3, 0, 1, 2)
        return of_input, of_weights, of_bias, None, None, None
