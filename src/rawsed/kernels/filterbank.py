"""The LAR block's two filter layers and its pool, a few channels of one segment at a time.

Both filters, and the gradients of their inputs and weights, are the same correlation, which runs from
registers. Only the pooled samples and each channel's moments go back to torch.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rawsed.kernels.compiling import kernel
from rawsed.kernels.correlation import correlate
from rawsed.kernels.pooling import add_moments, mean_and_variance, moment_gradient, pick, spread
from rawsed.kernels.simd import LANES, if_greater, load, splat, store, tanh
from rawsed.kernels.tensors import aligned_empty, as_array, for_each

_MARGIN = 64  # zero rows either side of a signal: half the longest filter
_IDENTITY = np.stack([np.ones(LANES, np.float32), np.zeros(LANES, np.float32)])


@kernel
def activate(filtered: np.ndarray, bias: np.ndarray, squash: bool, out: np.ndarray) -> None:
    """`out = tanh(filtered + bias)` if `squash`, or else the absolute value of that sum."""
    shift = load(bias, 0)
    for offset in range(0, filtered.size, LANES):
        value = load(filtered, offset) + shift
        store(out, offset, tanh(value) if squash else if_greater(value, 0.0, value, 0.0 - value))


@kernel
def through_activation(filtered: np.ndarray, bias: np.ndarray, squash: bool, gradient: np.ndarray) -> None:
    """Multiply `gradient` by the slope of `activate`, in place."""
    shift = load(bias, 0)
    for offset in range(0, filtered.size, LANES):
        value = load(filtered, offset) + shift
        if squash:
            value = tanh(value)
            slope = 1.0 - value * value
        else:
            slope = if_greater(value, 0.0, 1.0, if_greater(0.0, value, -1.0, splat(0.0)))
        store(gradient, offset, load(gradient, offset) * slope)


@dataclass(frozen=True)
class Options:
    """The arguments of `FilterAndPick` that need no gradient."""

    frame: int
    squash: bool  # tanh after the first filter, not the absolute value
    paired: bool  # neighbouring channels are pooled together, and the first layer is pooled too
    norms: np.ndarray  # (branches, 2, channels): each batch norm's weight and bias
    running: np.ndarray | None  # (branches, 2, channels): fixed means and variances, or None for the batch's
    eps: float
    differentiable: bool
    rounded: bool  # products in bfloat16


class _Tile:
    """One group of channels: its weights, and scratch rows for one segment."""

    def __init__(self, group: int, samples: int, options: Options, bias: Tensor, filters: tuple[Tensor, ...]) -> None:
        self.channels = slice(group * LANES, (group + 1) * LANES)
        self.squash = options.squash
        self.rounded = options.rounded
        self.bias = as_array(bias[self.channels])
        self.stem, *self.branches = (as_array(taps[self.channels].T) for taps in filters)
        self.filtered = aligned_empty(samples, LANES)
        self.padded = _padded_rows(samples)
        self.activated = self.padded[_MARGIN:-_MARGIN]

    def run_stem(self, waveform: np.ndarray) -> None:
        correlate(waveform, self.stem, self.filtered, False, self.rounded)
        activate(self.filtered, self.bias, self.squash, self.activated)

    def input_of(self, taps: np.ndarray) -> np.ndarray:
        return self.padded[_MARGIN - (len(taps) - 1) // 2 :]


def _padded_rows(samples: int) -> np.ndarray:
    rows = aligned_empty(samples + 2 * _MARGIN, LANES)
    rows[:_MARGIN] = rows[-_MARGIN:] = 0
    return rows


class FilterAndPick(torch.autograd.Function):
    """Map padded waveforms to the samples that win the pool and to the branches' moments.

    The samples are (layers, batch, frames, channels), before their batch norm: the branches, then the first
    layer if `options.paired`. `filters` are the first layer's taps, then each branch's, as (channels, taps).
    """

    @staticmethod
    def forward(context: Any, padded: Tensor, options: Options, bias: Tensor, *filters: Tensor) -> tuple[Tensor, ...]:
        waveforms = as_array(padded)
        channels, taps = filters[0].shape
        batch = len(waveforms)
        samples = waveforms.shape[1] - taps + 1
        groups = channels // LANES
        branches = len(filters) - 1
        picked = aligned_empty(groups, branches + options.paired, batch, 1, samples // options.frame, LANES)
        positions = aligned_empty(*picked.shape)
        keep = options.differentiable or options.running is None
        outputs = aligned_empty(groups, branches, batch if keep else 1, 1, samples, LANES)
        moments = np.zeros((branches, 2, channels), np.float32) if options.running is None else options.running

        def run_group(group: int) -> None:
            tile = _Tile(group, samples, options, bias, filters)
            totals = np.zeros((branches, 2, LANES))

            def pool(values: np.ndarray, affine: np.ndarray, layer: int, segment: int) -> None:
                place = group, layer, segment
                pick(values, affine, options.frame, options.paired, picked[place], positions[place])

            def pool_branch(branch: int, segment: int) -> None:
                weight, shift = options.norms[branch, :, tile.channels]
                mean, variance = moments[branch, :, tile.channels]
                scale = weight / np.sqrt(variance + options.eps)
                affine = np.stack([scale, shift - scale * mean])
                pool(outputs[group, branch, segment * keep], affine, branch, segment)

            for segment, waveform in enumerate(waveforms):
                tile.run_stem(waveform)
                if options.paired:
                    pool(tile.activated[None], _IDENTITY, branches, segment)
                for branch, weights in enumerate(tile.branches):
                    output = outputs[group, branch, segment * keep, 0]
                    correlate(tile.input_of(weights), weights, output, False, options.rounded)
                    if options.running is None:
                        add_moments(output, totals[branch])
                    else:
                        pool_branch(branch, segment)
            if options.running is None:
                for branch in range(branches):
                    moments[branch, :, tile.channels] = mean_and_variance(totals[branch], batch * samples)
                    for segment in range(batch):
                        pool_branch(branch, segment)

        for_each(run_group, groups)
        context.options = options
        context.arrays = (waveforms, outputs, positions, moments)
        context.save_for_backward(bias, *filters)
        winners = torch.from_numpy(picked[:, :, :, 0]).movedim(0, 3).flatten(3)
        return winners, torch.from_numpy(moments.copy())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        options = context.options
        waveforms, outputs, positions, moments = context.arrays
        bias, *filters = context.saved_tensors
        groups, branches, batch, _, samples, _ = outputs.shape
        of_picked = as_array(gradients[0].unflatten(3, (groups, LANES)).movedim(3, 0).unsqueeze(3))
        of_moments = as_array(gradients[1])
        of_filters = [np.zeros((groups, taps.shape[1], LANES), np.float32) for taps in filters]
        of_bias = np.zeros((groups, 2, LANES))

        def run_group(group: int) -> None:
            tile = _Tile(group, samples, options, bias, tuple(filters))
            of_padded = _padded_rows(samples)
            of_stem = aligned_empty(samples, LANES)
            of_output = of_padded[_MARGIN:-_MARGIN]

            def unpool(values: np.ndarray, affine: np.ndarray, layer: int, segment: int, out: np.ndarray) -> None:
                place = group, layer, segment
                spread(values, affine, options.frame, of_picked[place], positions[place], out[None])

            for segment, waveform in enumerate(waveforms):
                tile.run_stem(waveform)
                if options.paired:
                    unpool(tile.activated[None], 0 * _IDENTITY, branches, segment, of_stem)
                for branch, weights in enumerate(tile.branches):
                    own = np.s_[branch, :, tile.channels]
                    affine = moment_gradient(moments[own], of_moments[own], batch * samples)
                    unpool(outputs[group, branch, segment], affine, branch, segment, of_output)
                    correlate(tile.input_of(weights), of_output, of_filters[1 + branch][group], True, options.rounded)
                    flipped = np.ascontiguousarray(weights[::-1])
                    add = options.paired or branch > 0
                    correlate(of_padded[_MARGIN - len(weights) // 2 :], flipped, of_stem, add, options.rounded)
                through_activation(tile.filtered, tile.bias, options.squash, of_stem)
                add_moments(of_stem, of_bias[group])
                correlate(waveform, of_stem, of_filters[0][group], True, options.rounded)

        for_each(run_group, groups)
        context.arrays = None
        of_taps = (torch.from_numpy(taps).transpose(1, 2).flatten(0, 1) for taps in of_filters)
        return None, None, torch.from_numpy(of_bias[:, 0]).flatten().float(), *of_taps
