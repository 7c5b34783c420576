"""The files that a training's result depends on, beside its data."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rawsed.models.registry import Model
from rawsed.source_code import versions
from rawsed.source_code.key import Code, code_used_by
from rawsed.training.configuration import Configuration


def training_code(model: Model, configuration: Configuration, others: Iterable[Path] = ()) -> Code:
    """The model's and the recipe's source, with its weights file and any file that a setting names."""
    roots = [model.weights, *(Path(value) for value in configuration.settings.values() if isinstance(value, str))]
    for definition in (model.builder, model.settings, type(configuration.recipe)):
        with suppress(TypeError, OSError):  # typed at a prompt, it has no file
            roots.append(Path(inspect.getfile(definition)))
    return code_used_by([*(file for file in roots if file and file.is_file()), *others], versions.FIT_CODE)
