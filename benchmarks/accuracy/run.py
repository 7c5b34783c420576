"""One training of the benchmark, and the files that it leaves."""

from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel

from benchmarks.accuracy.tasks import TASKS

Split = Literal["test", "validation"]
DEFAULT_MODEL = "LOGX"


class Run(BaseModel, frozen=True):
    task: str
    split: Split  # what it is scored on
    model: str
    settings: tuple[str, ...]  # each as NAME=VALUE
    length: float
    unit: Literal["minutes", "epochs"]
    seed: int

    @property
    def name(self) -> str:
        """The model's. A bank has its own validation split, so one model serves both splits there."""
        parts = [self.task, self.model, f"{self.length:g}{self.unit}"]
        parts += [quote(setting, safe="=") for setting in self.settings]
        if self.split == "validation" and TASKS[self.task].folder:
            parts.append("held_out")
        return "-".join([*parts, f"s{self.seed}"])

    def model_path(self, out: Path) -> Path:
        return out / f"{self.name}.model"

    def log_path(self, out: Path) -> Path:
        return out / f"{self.name}.log"

    def outcome_path(self, out: Path) -> Path:
        return out / f"{self.name}.{self.split}.json"


class Outcome(BaseModel):
    """What a run's JSON file holds."""

    run: Run
    results: dict[str, float]
    samples: dict[str, list[float]]  # of some results, over the same resampled recordings in every run
    training: dict[str, float]  # the last value of all that the training logged


def read_outcomes(out: Path) -> list[Outcome]:
    paths = [*out.glob("[!.]*.test.json"), *out.glob("[!.]*.validation.json")]
    return [Outcome.model_validate_json(path.read_bytes()) for path in sorted(paths)]
