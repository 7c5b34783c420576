"""Showing a study's training as it goes, on the terminal and in MLflow."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rawsed.mlflow_runs import Experiment, TrackedRun
from rawsed.training.observer import Observer, Record

EXPERIMENT = "rawsed-study"
_SECONDS_BETWEEN_LINES = 15


class _StudyObserver(Observer):
    """Prints whole lines, because several jobs share the terminal."""

    def __init__(self, run: TrackedRun, name: str) -> None:
        self.run = run
        self.name = name
        self.last_epoch = ""
        self.printed = time.monotonic()
        self.first_step: tuple[float, float] | None = None  # its time, and the share that was done by then

    def step_done(self, share_done: float) -> None:
        now = time.monotonic()
        self.first_step = self.first_step or (now, share_done)
        started, first_share = self.first_step
        if now - self.printed > _SECONDS_BETWEEN_LINES and share_done > first_share:
            left = (now - started) * (1 - share_done) / (share_done - first_share) / 60
            print(f"{self.name}: {share_done:.0%}{self.last_epoch}, {left:.1f} min left", flush=True)
            self.printed = now

    def epoch_done(self, history: list[Record]) -> None:
        self.last_epoch = f", epoch {len(history)} had loss {history[-1]['train_loss']:.3f}"
        self.run.log_epochs(history)


@contextmanager
def tracked_training(key: str, tracking: dict[str, Any], checkpoints: Path) -> Iterator[Observer]:
    """A training that has checkpoints goes on in its MLflow run."""
    run = Experiment(EXPERIMENT).run(key, **tracking, afresh=not any(checkpoints.glob("[!.]*.pt")))
    with run.running():
        yield _StudyObserver(run, tracking["name"])
