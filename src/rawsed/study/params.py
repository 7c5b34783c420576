"""Reading params.yaml, filling in the preset and checking the result."""

from collections.abc import Mapping
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from rawsed.checking import cause_of
from rawsed.errors import InputError
from rawsed.models.registry import BUILT_IN
from rawsed.study.settings import ModelEntry, Settings, split_run

_LARGEST_BYTES = 1_000_000
_PRESETS = Path(__file__).with_name("presets.yaml")


def _read_yaml(path: Path) -> dict[str, Any]:
    """YAML 1.2, as DVC reads it: 1e-05 is a number and a repeated key is an error."""
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise InputError(f"{path}: is over the limit of 1 MB")
        content = YAML(typ="safe", pure=True).load(path) or {}
    except (YAMLError, OSError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: should hold settings such as 'preset: demo'")
    return content


def _overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` on top of `base`, except where a change is `auto` or an empty section."""
    merged = dict(base)
    for key, value in changes.items():
        is_section = isinstance(base.get(key), Mapping)
        if isinstance(value, Mapping):
            merged[key] = _overlay(base[key] if is_section else {}, value)
        elif key not in base or not (_is_auto(value) or (is_section and value is None)):
            merged[key] = value
    return merged


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value.lower() == "auto"


def _defaults(section: Any = Settings) -> dict[str, Any]:
    return {
        name: _defaults(field.annotation) if hasattr(field.annotation, "model_fields") else field.default
        for name, field in section.model_fields.items()
    }


def _preset(name: str, presets: dict[str, Any]) -> dict[str, Any]:
    values = dict(presets[name])
    return _overlay(_preset(values.pop("based_on"), presets) if "based_on" in values else _defaults(), values)


def _explain(fault: Any) -> str:
    known: Any = _defaults()
    if fault["loc"][0] == "models":
        known["models"] = {name: _defaults(ModelEntry) for name in fault["loc"][1:2]}
    place = []
    for key in fault["loc"]:
        if not isinstance(known, dict):
            break
        siblings = list(known)
        known = known.get(key)
        place.append(str(key))
    if fault["type"] == "extra_forbidden":
        close = get_close_matches(place[-1].lower(), siblings, 1)
        return f"{'.'.join(place)} is not a setting" + (f"; did you mean {close[0]}?" if close else "")
    return f"{'.'.join(place)}: {cause_of(fault)}"


def load_settings(path: Path, overrides: Mapping[str, Any] | None = None) -> Settings:
    """`overrides`, such as Snakemake's --config, win over the file, and the file wins over its preset."""
    written = _overlay(_read_yaml(path), overrides or {})
    presets = _read_yaml(_PRESETS)
    name = str(written.get("preset", "demo")).lower()
    if name not in presets:
        raise InputError(f"{path}: preset should be one of {', '.join(presets)} (got {written['preset']!r})")
    try:
        settings = Settings.model_validate(_overlay(_preset(name, presets), written) | {"preset": name})
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {_explain(one)}" for one in error.errors())) from None
    if problem := _conflict(settings):
        raise InputError(f"{path}: {problem}")
    return settings


def _conflict(settings: Settings) -> str | None:
    sources = settings.sources
    for run in (*settings.runs, *settings.continued_runs):
        if (model := split_run(run)[0]) not in BUILT_IN and not settings.entry(model).code:
            return f"run {run}: is none of {', '.join(BUILT_IN)}; for a model of your own, set models.{model}.code"
    if unknown := [name for name, entry in settings.models.items() if name not in BUILT_IN and not entry.code]:
        return f"models.{unknown[0]}: is not built in, so it needs its code"
    for split in ("train", "test", "weak"):
        if (getattr(sources, f"{split}_audio") is None) != (getattr(sources, f"{split}_labels") is None):
            return f"sources.{split}_audio and sources.{split}_labels go together"
    if settings.evaluation.exact_psds and not find_spec("sed_scores_eval"):
        return "evaluation.exact_psds needs the package sed_scores_eval; install rawsed's `exact` extra"
    if sources.unlabelled_list and not sources.unlabelled_audio:
        return "sources.unlabelled_list needs sources.unlabelled_audio"
    if sources.bank and sources.train_audio:
        return "set sources.bank or sources.train_audio, not both"
    if settings.preset == "custom" and not (sources.bank or sources.train_audio):
        return "the custom preset needs sources.bank, or sources.train_audio and sources.train_labels"
    if sources.train_audio and not sources.test_audio and settings.preset != "thesis":
        return "sources.test_audio and sources.test_labels must name the labelled test recordings"
    for key, value in sources:
        if value is not None and not Path(value).expanduser().exists():
            return f"sources.{key}: {value} does not exist"
    return None


def departures(settings: Settings) -> list[str]:
    """The sections whose values are not the thesis preset's."""
    thesis = Settings.model_validate(_preset("thesis", _read_yaml(_PRESETS)) | {"preset": "thesis"})
    sections = ("scenes", "model", "models", "training", "multiscale", "evaluation")
    changed = [name for name in sections if getattr(settings, name) != getattr(thesis, name)]
    return changed if settings.preset == "thesis" else ["data", *changed]
