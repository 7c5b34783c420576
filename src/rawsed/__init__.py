"""Sound event detection from raw waveforms and log-mel spectrograms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rawsed.errors import InputError, InputWarning

if TYPE_CHECKING:
    from rawsed.commands.evaluate import evaluate
    from rawsed.commands.read_labels import read_labels
    from rawsed.commands.train import train
    from rawsed.detection.detector import Detector
    from rawsed.detection.model_file import load
    from rawsed.models.registry import build_model, register_model

__all__ = [
    "Detector",
    "InputError",
    "InputWarning",
    "build_model",
    "evaluate",
    "load",
    "read_labels",
    "register_model",
    "train",
]

_HOMES = {
    "Detector": "detection.detector",
    "build_model": "models.registry",
    "evaluate": "commands.evaluate",
    "load": "detection.model_file",
    "read_labels": "commands.read_labels",
    "register_model": "models.registry",
    "train": "commands.train",
}


def __getattr__(name: str) -> Any:
    """Import torch and pandas only when something that needs them is asked for."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rawsed' has no attribute {name!r}")
    return getattr(import_module(f"rawsed.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
