"""The HTK mel scale."""

import torch
from torch import Tensor


def to_mel(hertz: Tensor) -> Tensor:
    return 1127 * torch.log1p(hertz / 700)
