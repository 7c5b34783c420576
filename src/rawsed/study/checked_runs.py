"""What the plan knows of each of the study's `runs`.

Finding out means importing torch and building the model, which would slow every call of Snakemake. So the answer is
kept until the settings, a local encoder or any of the code change.
"""

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rawsed.errors import InputError
from rawsed.files import digest, stamp_of, write_json
from rawsed.source_code.key import Code
from rawsed.study.keys import WORK, package_state
from rawsed.study.settings import Settings, split_run


@dataclass(frozen=True)
class RunSettings:
    """One of `runs`, with all the settings that bear on its model and recipe."""

    model: str
    frame: int | None
    code: str | None
    recipe: str | None
    settings: dict[str, Any]
    defaults: dict[str, dict[str, Any]]  # by the name of the recipe that they are for
    encoder: str | None = None


@dataclass(frozen=True)
class CheckedRun:
    """A checked model and recipe."""

    spec: dict[str, Any]  # without the number of classes
    family: str  # the name of the built-in recipe that its own is, or is based on
    recipe: dict[str, Any]
    mixes_scenes: bool
    takes_clips: bool
    partners: dict[str, str]
    code: Code
    encoder_paths: list[str]  # whose stamps change when a local encoder does


def _run_settings(run: str, settings: Settings) -> RunSettings:
    model, frame = split_run(run)
    own = settings.entry(model)
    training = settings.training.model_dump()
    sections = {
        "thesis": settings.model.model_dump() | training,
        "augmented": settings.own_models.model_dump(),
        "multiscale": settings.multiscale.model_dump(exclude={"epochs"}),
    }
    sections["multiscale"]["stages"] = dict(enumerate(settings.multiscale.epochs))
    for values in sections.values():
        values["mixed_precision"] = training["mixed_precision"]
        if values["steps_per_epoch"] == "all":
            values["steps_per_epoch"] = None
    return RunSettings(model, frame, own.code, own.recipe, own.settings, sections, own.encoder)


def _state(files: list[str]) -> str:
    stamps = [stamp_of(file) for file in map(Path, files) if file.exists()]
    return digest(package_state(), sys.executable, os.environ.get("PYTHONPATH"), stamps)


def keep_answer(checked: CheckedRun, file: Path) -> None:
    write_json(file, {"checked": asdict(checked), "state": _state([*checked.code.files, *checked.encoder_paths])})


def _kept_answer(file: Path) -> CheckedRun | None:
    kept = json.loads(file.read_text()) if file.exists() else None
    if kept is None:
        return None
    checked = kept["checked"]
    if kept["state"] != _state([*checked["code"]["files"], *checked.get("encoder_paths", [])]):
        return None
    return CheckedRun(**checked | {"code": Code(**checked["code"])})


def _ask(asked: RunSettings, answer: Path) -> None:
    """A user's code gets a process of its own, in which all that it imports and reads can be seen."""
    if asked.code is None:
        from rawsed.study.probe import examine

        keep_answer(examine(asked), answer)
        return
    command = [sys.executable, "-m", "rawsed.study.probe", json.dumps(asdict(asked)), os.fspath(answer)]
    probe = subprocess.run(command, capture_output=True, text=True, check=False)
    if probe.returncode:
        raise InputError(probe.stderr.strip() or f"{asked.code}: stopped Python")


def check_run(run: str, settings: Settings) -> CheckedRun:
    asked = _run_settings(run, settings)
    place = os.fspath(Path.cwd()) if asked.code else None  # a copy of the study has its own copy of the code
    answer = WORK / "models" / f"{digest(asdict(asked), place)}.json"
    if kept := _kept_answer(answer):
        return kept
    try:
        _ask(asked, answer)
    except InputError as error:
        raise InputError(f"run {run}: {error}") from error
    if found := _kept_answer(answer):
        return found
    raise InputError(f"run {run}: its code changed while it was read; give the same command again")
