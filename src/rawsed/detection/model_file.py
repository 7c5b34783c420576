"""The model file: safetensors weights with a JSON description, so that loading one runs no stored code."""

import json
import os
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load as deserialise
from safetensors.torch import save as serialise

from rawsed.audio.bands import Band
from rawsed.detection.detector import Detector
from rawsed.detection.model_header import METADATA_KEY, describe_post_processing, post_processing_of, read_description
from rawsed.errors import InputError
from rawsed.files import AnyPath, atomic
from rawsed.models.devices import choose_device
from rawsed.models.registry import BUILT_IN, build, find_model, model_spec
from rawsed.models.spec import SIZES, ModelSpec

FORMAT_VERSION = 2  # version 1 has no encoder, and no `as_point` in its rules
_ENCODER_PREFIX = "encoder."
_DAMAGE = (SafetensorError, KeyError, TypeError, AttributeError, RuntimeError, json.JSONDecodeError, UnicodeDecodeError)


def describe(detector: Detector) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "architecture": detector.network.spec.values(),
        "classes": detector.classes,
        **describe_post_processing(detector.smoothing, detector.rules),
        "noise_level": detector.noise_level,
        "bands": detector.bands,
    }


def model_bytes(detector: Detector) -> bytes:
    network = detector.network
    state = network.state_dict()
    if network.spec.encoder:
        state |= network.get_submodule("encoder").state_dict(prefix=_ENCODER_PREFIX)
    # Copies, because safetensors refuses weights that share memory, as tied ones and those of torch's GRU may.
    weights = {name: tensor.cpu().contiguous().clone() for name, tensor in state.items()}
    return serialise(weights, {METADATA_KEY: json.dumps(describe(detector))})


def write_model(detector: Detector, path: Path) -> None:
    with atomic(path) as partial:
        partial.write_bytes(model_bytes(detector))


def _stored_spec(values: dict[str, Any]) -> ModelSpec:
    model = find_model(values["name"])
    if model.name in BUILT_IN:  # release 0.1.0 stored every model's settings with each
        values = {name: value for name, value in values.items() if name in (*SIZES, "encoder", *model.setting_names)}
    return model_spec(**values)


def _take_encoder_weights(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    names = [name for name in weights if name.startswith(_ENCODER_PREFIX)]
    return {name.removeprefix(_ENCODER_PREFIX): weights.pop(name) for name in names}


def _read(path: Path) -> Detector:
    description = read_description(path)
    weights = deserialise(path.read_bytes())
    if description["format_version"] > FORMAT_VERSION:
        raise InputError("was written by a newer rawsed; upgrade to open it")
    network = build(_stored_spec(description["architecture"]))
    try:
        if network.spec.encoder:
            network.get_submodule("encoder").load_state_dict(_take_encoder_weights(weights))
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"its weights do not fit the code of {network.spec.name} ({error})") from error
    detector = Detector(network, description["classes"], *post_processing_of(description), description["noise_level"])
    detector.bands = {name: Band(*band) for name, band in description.get("bands", {}).items()}
    return detector


def load(path: AnyPath, device: str | torch.device | None = None, mixed_precision: bool = False) -> Detector:
    """Open a model file. For a model of your own, first import the module that registers it.

    Args:
        path: A file from `rawsed train`, `Detector.save` or a study's `runs/`.
        device: Such as "cpu" or "cuda:1". The default is a usable GPU, or else the CPU.
        mixed_precision: Use bfloat16 where the hardware has it, which is faster and changes scores slightly.

    Returns:
        The detector.

    Example:
        events = rawsed.load("my.model").detect("night.flac")
    """
    if not isinstance(path, str | os.PathLike) or not Path(path).is_file():
        raise InputError(f"{path}: no such model file")
    try:
        detector = _read(Path(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except _DAMAGE as error:
        raise InputError(f"{path}: is not a rawsed model file, or is damaged ({error})") from error
    detector.network.to(choose_device(device)).eval()
    detector.mixed_precision = mixed_precision
    return detector
