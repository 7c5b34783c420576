"""Showing a study's training as it goes, on the terminal and in MLflow."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rawsed.mlflow_runs import Experiment, Run
from rawsed.training.observer import Observer, Record

EXPERIMENT = "rawsed-study"
_SECONDS_BETWEEN_LINES = 15


class _StudyObserver(Observer):
    """Prints whole lines, because several jobs share the terminal."""

    def __init__(self, run: Run, name: str, epochs: int) -> None:
        self.run, self.name, self.epochs = run, name, epochs
        self.losses, self.printed = "", time.monotonic()
        self.start: tuple[float, float] | None = None

    def step_done(self, share_done: float) -> None:
        now = time.monotonic()
        self.start = started, first_share = self.start or (now, share_done)
        if now - self.printed > _SECONDS_BETWEEN_LINES and share_done > first_share:
            left = (now - started) * (1 - share_done) / (share_done - first_share) / 60
            print(
                f"{self.name}: epoch {share_done * self.epochs:.1f}/{self.epochs}{self.losses}, {left:.1f} min left",
                flush=True,
            )
            self.printed = now

    def epoch_done(self, history: list[Record]) -> None:
        self.losses = f", loss {history[-1]['train_loss']:.3f}"
        self.run.log_epochs(history)


@contextmanager
def tracked_training(key: str, tracking: dict[str, Any], epochs: int, afresh: bool) -> Iterator[Observer]:
    run = Experiment(EXPERIMENT).run(key, **tracking, afresh=afresh)
    with run.running():
        yield _StudyObserver(run, tracking["name"], epochs)
