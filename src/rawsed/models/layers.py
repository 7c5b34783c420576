"""Layers with the thesis's Keras conventions: "same" padding, batch norm settings and initialisation."""

from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.models.dispatch import kernels_fit

Layer = TypeVar("Layer", nn.Linear, nn.Conv1d, nn.Conv2d)


def pad_same(signal: Tensor, kernel: int, stride: int = 1) -> Tensor:
    """Zero-pad the last axis so that a convolution gives ceil(length / stride) steps; odd padding goes right."""
    total = max(kernel - 1 - (signal.shape[-1] - 1) % stride, 0)
    return functional.pad(signal, (total // 2, total - total // 2))


def correlate_strided(signals: Tensor, filters: Tensor, stride: int) -> Tensor:
    """(batch, samples) with (filters, taps) to (batch, steps, filters). A matrix product is faster, but not in ONNX."""
    if torch.jit.is_tracing():
        return functional.conv1d(signals[:, None], filters[:, None], stride=stride).transpose(1, 2)
    return signals.unfold(1, filters.shape[1], stride) @ filters.T


def glorot(layer: Layer) -> Layer:
    nn.init.xavier_uniform_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def dropout_mask(like: Tensor, shape: tuple[int, ...], rate: float) -> Tensor:
    return functional.dropout(like.new_ones(shape), rate)


class Dropout(nn.Dropout):
    """Dropout. On the CPU, drawing torch's mask can cost as much as the convolution before it."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p and kernels_fit(values, values.numel())):
            return super().forward(values)
        from rawsed.kernels.pointwise import Drop

        return Drop.apply(values, self.p, int(torch.randint(1 << 31, ())))


class BatchNorm(nn.BatchNorm1d):
    """Batch norm over axis 1 of any tensor, which can also work from moments measured elsewhere."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int, momentum: float = 0.01) -> None:
        super().__init__(channels, eps=1e-3, momentum=momentum)
        self.rate = momentum

    def forward(self, values: Tensor) -> Tensor:
        return functional.batch_norm(
            values, self.running_mean, self.running_var, self.weight, self.bias, self.training, self.rate, self.eps
        )

    def scale_and_shift(self, moments: Tensor | None, count: int) -> tuple[Tensor, Tensor]:
        """The affine map for a batch of `count` values with this mean and variance, which count only in training."""
        mean = self.running_mean
        variance = self.running_var
        if self.training and moments is not None:
            mean, variance = moments
            with torch.no_grad():
                self.running_mean.lerp_(mean, self.rate)
                self.running_var.lerp_(variance * (count / max(count - 1, 1)), self.rate)
        scale = self.weight * torch.rsqrt(variance + self.eps)
        return scale, self.bias - scale * mean

    def rectify_and_pool(self, values: Tensor, window: int) -> Tensor:
        """Batch norm, ReLU and a max-pool over the last axis of (batch, channels, rows, length)."""
        batch, channels, rows, length = values.shape
        if not kernels_fit(values, channels):
            return functional.max_pool2d(self(values), (1, window)).relu()
        if window == 1 and not self.training:
            return self.rectify_picked(values.permute(0, 2, 3, 1).contiguous(), None, 0)
        from rawsed.kernels.pooling import PickAndMeasure

        channels_last = values.permute(0, 2, 3, 1).reshape(batch * rows, length, channels)
        picked, moments = PickAndMeasure.apply(channels_last, self.weight.detach().sign(), window, self.training)
        return self.rectify_picked(picked.unflatten(0, (batch, rows)), moments, batch * rows * length)

    def rectify_picked(self, picked: Tensor, moments: Tensor | None, count: int) -> Tensor:
        """Batch norm and ReLU on the channels-last values that a kernel picked from `count` with these moments."""
        from rawsed.kernels.pointwise import Rectify

        return Rectify.apply(picked, torch.stack(self.scale_and_shift(moments, count))).permute(0, 3, 1, 2)
