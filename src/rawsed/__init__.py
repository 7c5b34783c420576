"""Sound event detection from raw waveforms and log-mel spectrograms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rawsed.errors import InputError, InputWarning

if TYPE_CHECKING:
    from rawsed.detection.model_file import load
    from rawsed.models.catalogue import build_model

__all__ = ["InputError", "InputWarning", "build_model", "load"]

_LAZY = {"build_model": "rawsed.models.catalogue", "load": "rawsed.detection.model_file"}


def __getattr__(name: str) -> Any:
    """Import torch only when a model is asked for."""
    if name not in _LAZY:
        raise AttributeError(f"module 'rawsed' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
