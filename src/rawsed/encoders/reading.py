"""From the user's name for an encoder to its spec and weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from rawsed.encoders.base import Pretrained
from rawsed.encoders.choosing import CONFIG, notes_name
from rawsed.encoders.embedding_graph import as_pretrained, read_notes
from rawsed.encoders.kinds import build_encoder
from rawsed.encoders.locating import HASH_PREFIX, locate, locate_locally, locate_on_hub
from rawsed.encoders.onnx_embedding import onnx_embedding
from rawsed.encoders.onnx_files import read_onnx
from rawsed.encoders.tflite_embedding import tflite_embedding
from rawsed.encoders.transformers_files import read_transformer
from rawsed.encoders.yamnet_graph import is_yamnet, read_yamnet
from rawsed.errors import InputError
from rawsed.models.spec import EncoderSpec


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"encoder {source}: {error}") from error
    except OSError as error:
        raise InputError(
            f"encoder {source}: {error.filename or 'it'} cannot be read ({error.strerror or error})"
        ) from error
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"encoder {source}: is damaged or cannot be run ({type(error).__name__}: {cause})") from error


def _read(files: list[Path]) -> Pretrained:
    file = files[0]
    if file.name == CONFIG:
        return read_transformer(files)
    notes = read_notes(file)
    if file.suffix.lower() == ".tflite":
        return as_pretrained(tflite_embedding(file.read_bytes(), notes.output), notes, file)
    model = read_onnx(file)
    if not is_yamnet(model.graph):
        return as_pretrained(onnx_embedding(model, notes.output), notes, file)
    if notes.model_fields_set:
        raise InputError(f"is YAMNet, whose rate and outputs are fixed; remove {notes_name(file.name)}")
    return read_yamnet(model.graph)


def encoder_spec(source: str) -> EncoderSpec:
    """Read and check the encoder that a Hugging Face name, a folder or a file holds."""
    with _naming(source), torch.random.fork_rng([]):
        located = locate(source)
        pretrained = _read(located.files)
        build_encoder(pretrained.kind, pretrained.sizes).load_state_dict(pretrained.weights)
        if not all(values.isfinite().all() for values in pretrained.weights.values() if values.is_floating_point()):
            raise InputError("has weights that are not finite")
    return EncoderSpec(pretrained.kind, located.source, located.revision, pretrained.sizes)


def encoder_files(spec: EncoderSpec) -> list[Path]:
    """The files on this computer that the user gave as the encoder."""
    with _naming(spec.source):
        return locate_locally(spec.source).files if spec.revision.startswith(HASH_PREFIX) else []


def load_pretrained(encoder: torch.nn.Module, spec: EncoderSpec) -> None:
    """Give the encoder the weights of exactly the spec's revision."""
    with _naming(spec.source), torch.random.fork_rng([]):
        is_local = spec.revision.startswith(HASH_PREFIX)
        located = locate_locally(spec.source) if is_local else locate_on_hub(spec.source, spec.revision)
        if located.revision != spec.revision:
            raise InputError("has changed since it was first read")
        encoder.load_state_dict(_read(located.files).weights)
