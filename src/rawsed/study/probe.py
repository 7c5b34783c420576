"""Checking one of the study's models, and finding its code: `python -m rawsed.study.probe SETTINGS ANSWER_FILE`."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import torch
from safetensors import safe_open

from rawsed.encoders.choosing import notes_name
from rawsed.encoders.reading import encoder_files
from rawsed.errors import InputError
from rawsed.files import AnyPath
from rawsed.models.registry import find_model, model_spec
from rawsed.models.spec import DEFAULT_RATE, EncoderSpec
from rawsed.models.starting import check_output, untrained
from rawsed.models.user_code import import_code
from rawsed.source_code.training_code import training_code
from rawsed.study.checked_runs import CheckedRun, RunSettings, keep_answer
from rawsed.training.configuration import configure, encoder_setting, recipe_class
from rawsed.training.recipe import Recipe

# The system's files, and caches and metadata.
_NOT_THE_MODELS = re.compile(r"^/(dev|etc|proc|sys|usr/lib|usr/share)/|/__pycache__/|\.nb[ic]$|\.(dist|egg)-info/")


@contextmanager
def _noting_files(used: set[Path]) -> Iterator[None]:
    """Add the modules that the block imports, by whatever means, and the files that it reads."""
    modules_before = set(sys.modules)
    opened: list[str] = []

    def note(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(details[0], int) and details[2] & os.O_ACCMODE == os.O_RDONLY:
            opened.append(os.fspath(Path(os.fsdecode(details[0])).absolute()))

    def noting_open(file: AnyPath, *arguments: Any, **keywords: Any) -> Any:
        opened.append(os.fspath(Path(file).absolute()))
        return safe_open(file, *arguments, **keywords)

    sys.addaudithook(note)
    # safetensors opens files in compiled code, which the hook does not see.
    with patch("safetensors.safe_open", noting_open), patch("safetensors.torch.safe_open", noting_open):
        yield
    files = [file for file in opened if not _NOT_THE_MODELS.search(file)]
    new_modules = [sys.modules[name] for name in set(sys.modules) - modules_before]
    files += [vars(module).get("__file__") or "" for module in new_modules if isinstance(module, ModuleType)]
    used.update(filter(Path.is_file, map(Path, files)))


def _check_length_and_tuning(recipe: Recipe, family: str, settings: dict[str, Any]) -> None:
    """Refuse the settings that the study would have to overrule."""
    if recipe.minutes or bool(recipe.epochs) == (family == "multiscale"):
        raise InputError(f"a study sets its length by {'stages' if family == 'multiscale' else 'epochs'} alone")
    if "post_processing" in settings and family != "augmented":
        raise InputError("with this recipe, the `evaluation` section sets the post-processing")


def _encoder_paths(encoder: EncoderSpec | None) -> list[str]:
    """A local encoder's files, with the places where a new file would change it."""
    if encoder is None or not (files := encoder_files(encoder)):
        return []
    return [encoder.source, notes_name(os.fspath(files[0])), *map(os.fspath, files)]


def examine(asked: RunSettings) -> CheckedRun:
    """Build the model as a job will, so that a mistake stops the study before any job."""
    used: set[Path] = set()
    with _noting_files(used) if asked.code else torch.random.fork_rng([]):
        import_code(asked.code)
        model = find_model(asked.model)
        recipe = recipe_class(model, asked.recipe)
        family = recipe.name if recipe.name in asked.defaults else "thesis"
        configuration = configure(model, recipe, asked.settings, asked.defaults[family])
        settings = configuration.settings | encoder_setting(model, asked.encoder)
        spec = model_spec(model.name, sample_rate=DEFAULT_RATE, frame=asked.frame, **settings)
        network = untrained(spec, seed=0)
        if asked.code:
            check_output(network)
    _check_length_and_tuning(configuration.recipe, family, asked.settings)
    return CheckedRun(
        spec={name: value for name, value in spec.values().items() if name != "classes"},
        family=family,
        recipe=configuration.recipe.model_dump(mode="json"),
        mixes_scenes=recipe.mixes_scenes,
        takes_clips=recipe.takes_clips,
        partners=model.partners,
        code=training_code(model, configuration, used),
        encoder_paths=_encoder_paths(spec.encoder),
    )


if __name__ == "__main__":
    try:
        keep_answer(examine(RunSettings(**json.loads(sys.argv[1]))), Path(sys.argv[2]))
    except InputError as error:
        sys.exit(str(error))
