"""What ONNX and TFLite embedding models share: their window, their embedding and their sample rate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field

from rawsed.checking import Whole, naming_bad_values
from rawsed.encoders.base import Pretrained
from rawsed.encoders.choosing import notes_name
from rawsed.encoders.embedding import start_runtime
from rawsed.errors import InputError, name_some

# The rates of BirdNET 2.4 and of Perch 1 and 2, by their window and the width of their embedding.
_KNOWN_RATES = {(144_000, 1024): 48_000, (160_000, 1280): 32_000, (160_000, 1536): 32_000}


class Notes(BaseModel):
    """What the user says in a JSON file beside the model's."""

    model_config = ConfigDict(extra="forbid")

    sample_rate: Annotated[Whole, Field(ge=1000, le=1_000_000)] | None = None
    output: str | None = None  # the embedding's name in the graph


@dataclass(frozen=True)
class EmbeddingGraph:
    """A graph whose only output is the embedding."""

    runtime: str
    content: bytes
    window: int


def read_notes(model_file: Path) -> Notes:
    file = model_file.with_name(notes_name(model_file.name))
    with naming_bad_values(file.name):
        return Notes.model_validate_json(file.read_bytes()) if file.is_file() else Notes()


def window_of(input_shapes: list[list[int]]) -> int:
    """The samples that a graph with these inputs takes. An open size is 0."""
    match input_shapes:
        case [[window]] | [[0 | 1, window]] | [[0 | 1, 1, window]] if window > 1:
            return window
    raise InputError(f"is not YAMNet, so it should take one waveform of a fixed length, not the shapes {input_shapes}")


def named_embedding(outputs: list[str]) -> str | None:
    """The output that is called the embedding. Without one, there must be a single output."""
    named = [name for name in outputs if name.lower() in ("embedding", "embeddings")]
    if not named and len(outputs) != 1:
        raise InputError(f"has the outputs {name_some(outputs)}; name the embedding as `output` in FILE.json beside it")
    return named[0] if named else None


def as_pretrained(graph: EmbeddingGraph, notes: Notes, file: Path) -> Pretrained:
    embedding = start_runtime(graph.runtime, graph.content)(np.zeros(graph.window, np.float32))
    if embedding.ndim != 1 or embedding.dtype.kind != "f":
        raise InputError(f"should give one vector of floats for a window, not {embedding.dtype} {embedding.shape}")
    if not np.isfinite(embedding).all():
        raise InputError("gives values that are not finite for silence")
    rate = notes.sample_rate or _KNOWN_RATES.get((graph.window, len(embedding)))
    if rate is None:
        advice = f'write it in {notes_name(file.name)} beside it, as in {{"sample_rate": 32000}}'
        raise InputError(f"is neither BirdNET nor Perch, so its sample rate is not known; {advice}")
    sizes = {"runtime": graph.runtime, "sample_rate": rate, "window": graph.window, "width": len(embedding)}
    content = torch.frombuffer(bytearray(graph.content), dtype=torch.uint8)
    return Pretrained("embedding", sizes, {"_extra_state": content})
