"""The block that the 2D bodies are made of."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.models.dispatch import kernels_fit
from rawsed.models.layers import BatchNorm

_FEW_PLANES = 4


class PlaneBlock(nn.Module):
    """3x3 convolution, batch norm, ReLU and a max-pool over frequency."""

    def __init__(self, convolution: nn.Conv2d, norm: BatchNorm, pool: int, norm_over_time: bool = False) -> None:
        super().__init__()
        self.convolution = convolution
        self.norm = norm
        self.pool = pool
        self.norm_over_time = norm_over_time
        self.convolution.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: Tensor) -> Tensor:
        if planes.shape[1] <= _FEW_PLANES and not self.norm_over_time and kernels_fit(planes, self.norm.num_features):
            return self._in_one_kernel(planes)
        planes = self.convolution(planes)
        if self.norm_over_time:
            return functional.max_pool2d(self.norm(planes.transpose(1, 2)).transpose(1, 2), (1, self.pool)).relu()
        return self.norm.rectify_and_pool(planes, self.pool)

    def _in_one_kernel(self, planes: Tensor) -> Tensor:
        from rawsed.kernels.first_block import ConvolveAndPick

        weights = self.convolution.weight
        bias = self.convolution.bias
        signs = self.norm.weight.detach().sign()
        bias = torch.zeros_like(signs) if bias is None else bias
        picked, moments = ConvolveAndPick.apply(planes, weights, bias, signs, self.pool, self.norm.training)
        return self.norm.rectify_picked(picked, moments, planes[:, 0].numel())
