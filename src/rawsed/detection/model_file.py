"""The model file: safetensors weights with a JSON description, so that loading one runs no stored code."""

import json
import os
from dataclasses import asdict
from itertools import starmap
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load as deserialise
from safetensors.torch import save as serialise

from rawsed.audio.bands import Band
from rawsed.detection.decoding import Rule
from rawsed.detection.detector import Detector
from rawsed.detection.smoothing import Box, Smoothing
from rawsed.errors import InputError
from rawsed.files import atomic
from rawsed.models.architecture import Architecture
from rawsed.models.catalogue import build
from rawsed.models.devices import choose_device

FORMAT_VERSION = 1
_LARGEST_HEADER_BYTES = 100_000_000


def describe(detector: Detector) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "architecture": asdict(detector.network.architecture),
        "classes": detector.classes,
        "smoothing": asdict(detector.smoothing),
        "rules": [asdict(rule) for rule in detector.rules],
        "noise_level": detector.noise_level,
        "bands": detector.bands,
    }


def model_bytes(detector: Detector) -> bytes:
    weights = {name: tensor.cpu().contiguous() for name, tensor in detector.network.state_dict().items()}
    return serialise(weights, {"rawsed": json.dumps(describe(detector))})


def save(detector: Detector, path: Path) -> None:
    with atomic(path) as partial:
        partial.write_bytes(model_bytes(detector))


def _stored_description(path: Path) -> Any:
    """From the file's JSON header. safetensors reads metadata only from a file whose name is UTF-8."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(min(length, _LARGEST_HEADER_BYTES)))
    return json.loads(header["__metadata__"]["rawsed"])


def load(
    path: str | os.PathLike[str], device: str | torch.device | None = None, mixed_precision: bool = False
) -> Detector:
    """Open a model file, on a CUDA GPU if one is usable and no `device` is given."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such model file")
    try:
        description = _stored_description(Path(path))
        weights = deserialise(Path(path).read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: was written by a newer rawsed; upgrade to open it")
        network = build(Architecture(**description["architecture"]))
        network.load_state_dict(weights)
        smoothing = Smoothing(description["smoothing"]["block"], tuple(starmap(Box, description["smoothing"]["boxes"])))
        rules = [Rule(**rule) for rule in description["rules"]]
        detector = Detector(network, description["classes"], smoothing, rules, description["noise_level"])
        detector.bands = {name: Band(*band) for name, band in description.get("bands", {}).items()}
    except (SafetensorError, KeyError, TypeError, RuntimeError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: is not a rawsed model file, or is damaged ({error})") from error
    network.to(choose_device(device)).eval()
    detector.mixed_precision = mixed_precision
    return detector
