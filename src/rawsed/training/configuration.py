"""From a model's name and the user's settings to checked model settings and a recipe."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any

from pydantic import TypeAdapter

from rawsed.checking import naming_bad_values
from rawsed.errors import InputError
from rawsed.files import AnyPath
from rawsed.models.registry import Model
from rawsed.training.recipe import Recipe

_RECIPES = {"thesis": "ThesisRecipe", "augmented": "AugmentedRecipe", "multiscale": "MultiScaleRecipe"}


@dataclass(frozen=True)
class Configuration:
    settings: dict[str, Any]  # the model's own
    recipe: Recipe


def recipe_class(model: Model, name: str | None = None) -> type[Recipe]:
    """The built-in recipe of that name, or else the model's own."""
    chosen = name.lower() if name else model.recipe
    if isinstance(chosen, type) and issubclass(chosen, Recipe):
        return chosen
    if chosen not in _RECIPES:
        raise InputError(f"unknown recipe {chosen!r}; choose from {', '.join(_RECIPES)}")
    if (chosen == "multiscale") != (model.recipe == "multiscale"):
        raise InputError(f"{model.name} cannot be trained by the {chosen} recipe")
    return getattr(import_module(f"rawsed.training.recipes.{chosen}"), _RECIPES[chosen])


def encoder_setting(model: Model, source: AnyPath | None) -> dict[str, Any]:
    """The keyword of `model_spec` for the encoder at that name or path, if one is given."""
    if source is None:
        return {}
    model.check_takes_encoder()
    from rawsed.encoders.reading import encoder_spec

    return {"encoder": encoder_spec(os.fspath(source))}


def _inherited(values: Mapping[str, Any], kind: type) -> dict[str, Any]:
    """Those of the values whose fields are declared by rawsed's own classes, and not again by the user's."""
    owners = {name: base for base in reversed(kind.__mro__) for name in inspect.get_annotations(base)}
    return {name: values[name] for name in values if name in owners and owners[name].__module__.startswith("rawsed.")}


def configure(
    model: Model, recipe: type[Recipe], settings: Mapping[str, Any], defaults: Mapping[str, Any]
) -> Configuration:
    """Give each setting to the model or the recipe, whichever has it. `defaults` that neither inherits are dropped."""
    known = [*model.setting_names, *recipe.model_fields]
    if unknown := [name for name in settings if name not in known]:
        raise InputError(f"{unknown[0]} is no setting of {model.name} or its recipe, which have {', '.join(known)}")
    of_model = _inherited(defaults, model.settings) | {n: settings[n] for n in settings if n in model.setting_names}
    of_recipe = _inherited(defaults, recipe) | {n: settings[n] for n in settings if n in recipe.model_fields}
    with naming_bad_values(model.name):
        return Configuration(asdict(TypeAdapter(model.settings).validate_python(of_model)), recipe(**of_recipe))
