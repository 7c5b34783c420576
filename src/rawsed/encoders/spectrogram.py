"""The parts of the spectrograms that encoders were trained on."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from rawsed.models.mel_scale import mel_triangles, to_mel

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
    lowest, highest = to_mel(torch.tensor([lowest_hz, highest_hz], dtype=torch.float64)).tolist()
    return mel_triangles(SAMPLE_RATE, fft_size, bands, lowest, highest)


def slaney_filters(fft_size: int, bands: int) -> Tensor:
    """(bins, bands) triangles of equal area on Slaney's mel scale, which is linear up to 15 mels at 1 kHz."""
    growth = math.log(6.4) / 27  # per mel above that
    mels = torch.linspace(0, 15 + math.log(SAMPLE_RATE / 2000) / growth, bands + 2, dtype=torch.float64)
    edges = 1000 * torch.where(mels < 15, mels / 15, torch.exp(growth * (mels - 15)))
    bins = torch.linspace(0, SAMPLE_RATE / 2, fft_size // 2 + 1, dtype=torch.float64)[:, None]
    rising = (bins - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - bins) / (edges[2:] - edges[1:-1])
    return (rising.minimum(falling).clamp(min=0) * 2 / (edges[2:] - edges[:-2])).float()
