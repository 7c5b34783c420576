"""Running a network over audio of any length."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import numpy as np
import torch

from rawsed.models.dispatch import precision
from rawsed.models.network import Network
from rawsed.streams import overlapping_windows

_SAMPLES_PER_BATCH = {"cpu": 250_000, "cuda": 2_500_000}


def frame_scores(
    network: Network, blocks: Iterable[np.ndarray], overlap: bool = True, mixed_precision: bool = False
) -> Iterator[np.ndarray]:
    """Yield probabilities (frames, classes) in float32 for mono blocks at the network's rate.

    With `overlap`, the frames at either end of a segment are context only. Without, segments run end to end,
    as in the thesis.
    """
    hop, segment = network.hop, network.architecture.segment
    device = next(network.parameters()).device
    windows = overlapping_windows(blocks, segment, network.context * hop if overlap else 0)
    while batch := list(islice(windows, max(_SAMPLES_PER_BATCH[device.type] // segment, 1))):
        for length, alike in groupby(batch, lambda window: network.padded_length(len(window[0]))):
            waveforms, kept = zip(*alike, strict=True)
            padded = np.zeros((len(waveforms), length), np.float32)
            for row, waveform in zip(padded, waveforms, strict=True):
                row[: len(waveform)] = waveform
            with torch.inference_mode(), precision(device, mixed_precision):
                scores = network(torch.from_numpy(padded).to(device)).float().sigmoid().cpu().numpy()
            for window, part in zip(scores, kept, strict=True):
                yield window[part.start // hop : -(-part.stop // hop)]
