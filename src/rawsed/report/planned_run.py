"""The record of a run that the study hands to the report."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class PlannedRun:
    """What the report and MLflow are told of a run."""

    name: str
    model: str
    frame: int
    epochs: int  # with those of the runs that it goes on from
    seed: int
    stage: int | None
    family: str  # of its recipe
    partners: dict[str, str]  # the models to compare it with, by the keyword of `register_model` that named them
    code: str | None  # the user's file or module that registers its model
    tracking: dict[str, Any] = field(default_factory=dict)
    folder: str = ""
    scores: str | None = None
    evaluation: str = ""
