"""Exporting a detector's network, front end included, as ONNX."""

import io
import json
import warnings

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.detection.detector import Detector
from rawsed.detection.model_file import describe
from rawsed.errors import InputError, blaming
from rawsed.models.network import Network


class _Probabilities(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, waveform: Tensor) -> Tensor:
        samples = waveform.shape[1]
        hop = self.network.spec.frame
        unit = self.network.spec.segment if self.network.spec.whole_segments else hop
        padded = functional.pad(waveform, (0, (unit - samples % unit) % unit))
        if not self.network.spec.whole_segments:
            return self.network(padded).sigmoid()
        scores = self.network(padded.reshape(-1, unit)).sigmoid()
        return scores.reshape(waveform.shape[0], -1, scores.shape[2])[:, : (samples + hop - 1) // hop]


def onnx_bytes(detector: Detector) -> bytes:
    """`waveform` (batch, samples) to unsmoothed `scores` (batch, frames, classes), for any batch and length."""
    if encoder := detector.network.spec.encoder:
        raise InputError(f"a model with an encoder ({encoder.source}) cannot be exported; run it with `rawsed detect`")
    network = detector.network.cpu().eval()
    graph = io.BytesIO()
    # The tracing exporter keeps a GRU's length open, and needs no other package.
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), blaming(f"exporting {network.spec.name}"):
        torch.onnx.export(
            _Probabilities(network).eval(),
            (torch.zeros(1, network.spec.segment),),
            graph,  # type: ignore[arg-type]
            input_names=["waveform"],
            output_names=["scores"],
            dynamic_axes={"waveform": {0: "batch", 1: "samples"}, "scores": {0: "batch", 1: "frames"}},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    metadata = describe(detector) | {"sample_rate": network.spec.sample_rate, "hop": network.spec.frame}
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    return model.SerializeToString()
