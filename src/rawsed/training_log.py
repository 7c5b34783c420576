"""Showing a training as it goes, on the terminal and in MLflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from rawsed.mlflow_runs import TrackedRun
from rawsed.training.observer import Observer, Record

_BAR: dict[str, Any] = {"bar_format": "{desc} {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left{postfix}"}
_BAR["mininterval"] = 2
_LINES = {"bar_format": "{desc}: {percentage:.0f}%, {remaining} left{postfix}\n", "mininterval": 15, "delay": 15}


class _Log(Observer):
    def __init__(self, run: TrackedRun, job: str | None) -> None:
        self.run = run
        self.job = job
        self.prefix = ""  # of the metrics' names
        self.bar = tqdm(disable=True)

    def training_started(self, stage: int | None, share_done: float) -> None:
        self.prefix = "" if stage is None or self.job else f"stage_{stage}/"
        title = self.job or ("training" if stage is None else f"stage {stage}")
        self.bar = tqdm(total=1.0, initial=share_done, desc=title, smoothing=0.05, **(_LINES if self.job else _BAR))

    def step_done(self, share_done: float) -> None:
        self.bar.update(share_done - self.bar.n)

    def epoch_done(self, history: list[Record]) -> None:
        losses = "epoch {epoch}, loss {train_loss:.4f}, validation {validation_loss:.4f}".format(**history[-1])
        self.bar.set_postfix_str(losses, refresh=False)
        self.run.log_epochs(history, self.prefix)

    def training_ended(self) -> None:
        self.bar.close()


@contextmanager
def training_log(run: TrackedRun, job: str | None = None) -> Iterator[Observer]:
    """A study's `job` is one stage, and prints whole lines because it shares the terminal."""
    log = _Log(run, job)
    with run.running():
        try:
            yield log
        finally:
            log.training_ended()
