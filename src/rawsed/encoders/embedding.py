"""A model that gives one embedding for a fixed window of waveform, as BirdNET and Perch do."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rawsed.encoders.base import Encoder, Features
from rawsed.errors import InputError

Embed = Callable[[np.ndarray], np.ndarray]  # from one window's samples


def start_runtime(runtime: str, graph: bytes) -> Embed:
    """Check that the graph needs no other file, and make it ready to run on the CPU with torch's threads."""
    if runtime == "onnx":
        from rawsed.encoders.onnx_embedding import start_onnx

        return start_onnx(graph, torch.get_num_threads())
    from rawsed.encoders.tflite_embedding import start_tflite

    return start_tflite(graph, torch.get_num_threads())


class WindowEmbedding(Encoder):
    """Covers a waveform with the fewest windows, spread evenly. The graph's bytes are the module's state."""

    def __init__(self, runtime: str, sample_rate: int, window: int, width: int) -> None:
        super().__init__()
        self.runtime = runtime
        self.sample_rate = sample_rate
        self.window = window
        self.widths = (width,)
        self.graph = torch.zeros(0, dtype=torch.uint8)  # not a buffer, so that it stays on the CPU

    def get_extra_state(self) -> Tensor:
        return self.graph

    def set_extra_state(self, state: Tensor) -> None:
        if state is self.graph:
            return
        try:
            self.embed = start_runtime(self.runtime, state.numpy().tobytes())
            shape = self.embed(np.zeros(self.window, np.float32)).shape
        except InputError:
            raise
        except Exception as error:  # the runtimes' errors share no other class
            raise InputError(f"its encoder cannot be run ({error})") from error
        if shape != self.widths:
            raise InputError(f"its encoder should give {self.widths[0]} values, not {shape}")
        self.graph = state

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A runtime cannot be copied, and nothing here changes."""
        return self

    def encode(self, waveforms: Tensor) -> list[Features]:
        missing = max(self.window - waveforms.shape[1], 0)
        lead = missing // 2
        padded = functional.pad(waveforms, (lead, missing - lead)).cpu().numpy()
        count = math.ceil(padded.shape[1] / self.window)
        step = (padded.shape[1] - self.window) / (count - 1) if count > 1 else self.window
        starts = [round(index * step) for index in range(count)]
        embeddings = np.array([[self.embed(row[start : start + self.window]) for start in starts] for row in padded])
        return [Features(torch.from_numpy(embeddings).to(waveforms), first=self.window / 2 - lead, step=step)]
