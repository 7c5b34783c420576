"""Running a network over audio of any length."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import numpy as np
import torch

from rawsed.models.dispatch import precision, true_float32
from rawsed.models.network import Network
from rawsed.streams import overlapping_windows

_SAMPLES_PER_BATCH = 250_000
_MOST_SAMPLES_ON_CUDA = 2_500_000
_CUDA_BYTES_PER_SAMPLE = 8000  # an estimate of twice what the largest model, RAW2D with 128 filters, needs


def samples_per_batch(device: torch.device) -> int:
    """On a CUDA GPU, as many as its free memory holds."""
    if device.type != "cuda":
        return _SAMPLES_PER_BATCH
    free, _ = torch.cuda.mem_get_info(device)
    reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return min((free + reusable) // _CUDA_BYTES_PER_SAMPLE, _MOST_SAMPLES_ON_CUDA)


def frame_scores(
    network: Network, blocks: Iterable[np.ndarray], overlap: bool = True, mixed_precision: bool = False
) -> Iterator[np.ndarray]:
    """Yield probabilities (frames, classes) in float32 for mono blocks at the network's rate.

    With `overlap`, the frames at either end of a segment are context only. Without, segments run end to end,
    as in the thesis.
    """
    spec = network.spec
    hop = spec.frame
    device = next(network.parameters()).device
    windows = overlapping_windows(blocks, spec.segment, spec.context * hop if overlap else 0)
    batch_size = max(samples_per_batch(device) // spec.segment, 1)
    while batch := list(islice(windows, batch_size)):
        for length, alike in groupby(batch, lambda window: spec.padded_length(len(window[0]))):
            waveforms, kept = zip(*alike, strict=True)
            padded = np.zeros((len(waveforms), length), np.float32)
            for row, waveform in zip(padded, waveforms, strict=True):
                row[: len(waveform)] = waveform
            with torch.inference_mode(), precision(device, mixed_precision), true_float32(device):
                scores = network(torch.from_numpy(padded).to(device)).float().sigmoid().cpu().numpy()
            for window, part in zip(scores, kept, strict=True):
                yield window[part.start // hop : -(-part.stop // hop)]
