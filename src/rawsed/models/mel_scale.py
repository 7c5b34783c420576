"""The HTK mel scale."""

import torch
from torch import Tensor


def to_mel(hertz: Tensor) -> Tensor:
    return 1127 * torch.log1p(hertz / 700)


def mel_triangles(sample_rate: int, fft_size: int, bands: int, lowest_mel: float, highest_mel: float) -> Tensor:
    """(bins, bands) triangles of peak 1, linear on this scale."""
    bins = to_mel(torch.linspace(0, sample_rate / 2, fft_size // 2 + 1, dtype=torch.float64))[:, None]
    edges = torch.linspace(lowest_mel, highest_mel, bands + 2, dtype=torch.float64)
    return (1 - (bins - edges[1:-1]).abs() / (edges[1] - edges[0])).clamp(min=0).float()
