"""Importing the libraries that only some encoders need."""

from importlib import import_module
from types import ModuleType

from rawsed.errors import InputError


def import_extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        library = name.partition(".")[0]
        raise InputError(f"this encoder needs {library}; run `pip install 'rawsed[encoders]'`") from error
