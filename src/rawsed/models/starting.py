"""Making a network to train."""

import torch
from safetensors.torch import load_file

from rawsed.errors import InputError, blaming
from rawsed.models.network import Network
from rawsed.models.registry import build, find_model
from rawsed.models.spec import ModelSpec


def untrained(spec: ModelSpec, seed: int) -> Network:
    """The network as training finds it: with the seed's weights, and those of its encoder and weights file."""
    torch.manual_seed(seed)
    network = build(spec)
    if spec.encoder:
        from rawsed.encoders.reading import load_pretrained

        load_pretrained(network.get_submodule("encoder"), spec.encoder)
    if file := find_model(spec.name).weights:
        with blaming(str(file)):
            strangers = network.load_state_dict(load_file(file), strict=False).unexpected_keys
        if strangers:
            raise InputError(f"{file}: {spec.name} has no weights named {strangers[0]}")
    return network


@torch.no_grad()
def check_output(network: Network) -> None:
    spec = network.spec
    with blaming(f"model {spec.name}"):
        silence = torch.zeros(2, spec.segment, device=next(network.parameters()).device)
        shape = tuple(network.eval()(silence).shape)
    if shape != (wanted := (2, spec.frames, spec.classes)):
        raise InputError(f"model {spec.name}: should map (2, {spec.segment}) samples to {wanted} logits, not {shape}")
