"""The parts of the spectrograms that encoders were trained on."""

import torch
from torch import Tensor
from torch.nn import functional

from rawsed.models.mel_scale import to_mel

SAMPLE_RATE = 16_000
HOP = 160
WINDOW = 400


def centred_windows(waveforms: Tensor, count: int) -> Tensor:
    """(batch, count, WINDOW), where window i is centred on the i-th hop. Silence fills what is missing."""
    lead = (WINDOW - HOP) // 2
    padded = functional.pad(waveforms, (lead, count * HOP + lead - waveforms.shape[1]))
    return padded.unfold(1, WINDOW, HOP)


def power_spectrum(windows: Tensor, fft_size: int) -> Tensor:
    squares = torch.view_as_real(torch.fft.rfft(windows, fft_size)).square_()
    return squares[..., 0] + squares[..., 1]


def htk_filters(fft_size: int, bands: int, lowest_hz: float, highest_hz: float) -> Tensor:
    """(bins, bands) triangles of peak 1, linear on the HTK mel scale."""
    bins = to_mel(torch.linspace(0, SAMPLE_RATE / 2, fft_size // 2 + 1, dtype=torch.float64))
    lowest, highest = to_mel(torch.tensor([lowest_hz, highest_hz], dtype=torch.float64)).tolist()
    edges = torch.linspace(lowest, highest, bands + 2, dtype=torch.float64)
    return (1 - (bins[:, None] - edges[1:-1]).abs() / (edges[1] - edges[0])).clamp(min=0).float()
