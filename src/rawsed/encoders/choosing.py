"""Which of the files in a folder or repository are the encoder."""

import re
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import PurePosixPath

from rawsed.errors import InputError, name_some

CONFIG = "config.json"
PREPROCESSOR = "preprocessor_config.json"
GRAPH_ENDINGS = (".onnx", ".onnx.zip", ".tflite")  # the best first
PICKLE_ENDINGS = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
NO_PICKLES = "is stored as a pickle, which could run code; convert it to safetensors or ONNX"
_ROUNDED = re.compile(r"w\da\d|int8|fp16|quant", re.IGNORECASE)


def notes_name(graph: str) -> str:
    """The JSON file in which the user says what an embedding model's file does not."""
    return f"{graph}.json"


def _transformer_files(names: Collection[str]) -> list[str]:
    shards = sorted(name for name in names if fnmatch(name, "model-*-of-*.safetensors"))
    weights = ["model.safetensors"] if "model.safetensors" in names else shards
    if CONFIG not in names or not weights:
        return []
    return [name for name in (CONFIG, PREPROCESSOR, *weights) if name in names]


def _graph_files(names: Collection[str]) -> list[str]:
    for ending in GRAPH_ENDINGS:
        graphs = sorted(name for name in names if name.lower().endswith(ending))
        graphs = [name for name in graphs if not _ROUNDED.search(PurePosixPath(name).name)] or graphs
        if len(graphs) > 1:
            raise InputError(f"holds several models ({name_some(graphs)}); give the path of one on this computer")
        if graphs:
            return [name for name in (graphs[0], notes_name(graphs[0])) if name in names]
    return []


def choose_files(names: Collection[str]) -> list[str]:
    """The first is a config.json or a graph. Of several graphs, one that is not quantised is preferred."""
    if chosen := _transformer_files(names) or _graph_files(names):
        return chosen
    if any(name.endswith(PICKLE_ENDINGS) for name in names):
        raise InputError(NO_PICKLES)
    raise InputError(f"holds neither {CONFIG} with model.safetensors, nor an ONNX or TFLite file")
