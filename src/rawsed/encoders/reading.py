"""From the user's name for an encoder to its spec and weights."""

from pathlib import Path

import onnx

from rawsed.encoders.base import Encoder, Pretrained
from rawsed.encoders.yamnet_graph import is_yamnet, read_yamnet
from rawsed.errors import InputError
from rawsed.files import content_hash
from rawsed.models.spec import EncoderSpec


def _read(source: str) -> Pretrained:
    graph = onnx.load(source).graph
    if not is_yamnet(graph):
        raise InputError(f"{source}: is not YAMNet")
    return read_yamnet(graph)


def encoder_spec(source: str) -> EncoderSpec:
    pretrained = _read(source)
    return EncoderSpec(pretrained.kind, source, f"sha256:{content_hash(Path(source))}", pretrained.sizes)


def load_pretrained(encoder: Encoder, spec: EncoderSpec) -> None:
    weights = _read(spec.source).weights
    encoder.load_state_dict({name: weights[name] for name in encoder.state_dict()})
