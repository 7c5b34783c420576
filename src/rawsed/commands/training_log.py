"""What `rawsed train` keeps and shows as it goes: checkpoints, a progress bar and an MLflow run."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rawsed.errors import Say
from rawsed.files import text_name, write_text
from rawsed.mlflow_runs import Experiment, TrackedRun, can_log_in
from rawsed.outputs import is_stream
from rawsed.training.fit import Fitted
from rawsed.training.observer import Observer, Record

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left{postfix}"


@contextmanager
def checkpoint_folder(out: Path | None, key: str, scratch: Path, say: Say) -> Iterator[Path]:
    """A hidden folder beside the output, which stays until a training has finished. `key` tells trainings apart."""
    if out is None or is_stream(out):
        yield scratch / "checkpoints"
        return
    kept = out.resolve().with_name(f".{out.name[-200:]}.checkpoints")
    if any((kept / key).glob("[!.]*.pt")):
        say(f"Going on from the checkpoint in {kept}")
    elif any(kept.glob("*/[!.]*.pt")):
        say(f"Starting afresh, because the checkpoint in {kept} is of other files, options or code")
    yield kept / key
    shutil.rmtree(kept, ignore_errors=True)


class TrainingLog(Observer):
    def __init__(self, run: TrackedRun, attachment: Path, say: Say) -> None:
        self.run = run
        self.attachment = attachment
        self.say = say
        self.prefix = ""  # of the stage's metrics
        self.bar = tqdm(disable=True)

    def training_started(self, stage: int | None, share_done: float) -> None:
        self.prefix = "" if stage is None else f"stage_{stage}/"
        title = "training" if stage is None else f"stage {stage}"
        self.bar = tqdm(total=1.0, initial=share_done, desc=title, bar_format=_BAR, mininterval=2, smoothing=0.05)

    def step_done(self, share_done: float) -> None:
        self.bar.update(share_done - self.bar.n)

    def epoch_done(self, history: list[Record]) -> None:
        last = history[-1]
        losses = f"epoch {last['epoch']}, loss {last['train_loss']:.4f}, validation {last['validation_loss']:.4f}"
        self.bar.set_postfix_str(losses, refresh=False)
        self.run.log_epochs(history, self.prefix)

    def training_ended(self) -> None:
        self.bar.close()

    def add_result(self, fitted: Fitted, model: bytes) -> None:
        self.run.set_tags(fitted.setup)
        self.run.log_metrics({f"validation/{name}": value for name, value in fitted.metrics.items()})
        self.attachment.parent.mkdir()
        self.attachment.write_bytes(model)
        self.run.attach(self.attachment)
        if fitted.metrics:
            scores = "macro event F1 {event_f1_macro:.3f}, segment F1 {segment_f1_macro:.3f}".format(**fitted.metrics)
            self.say(f"On the validation data that set the thresholds: {scores}")


@contextmanager
def logged(name: str, params: dict[str, Any], checkpoints: Path, scratch: Path, say: Say) -> Iterator[TrainingLog]:
    """A resumed training goes on in its MLflow run. A working folder that MLflow cannot use gets no log."""
    store = Path()
    if not can_log_in(store):
        say("The working folder is read-only or its name is not UTF-8, so this run is not kept in mlflow.db")
        store = scratch
    run_key = checkpoints / "mlflow_run"
    if not (run_key.exists() and any(checkpoints.glob("[!.]*.pt"))):
        write_text(run_key, uuid.uuid4().hex)
    known = {key: value for key, value in params.items() if value is not None}
    run = Experiment("rawsed-train", store).run(run_key.read_text(), name, known, {})
    log = TrainingLog(run, scratch / "attached" / text_name(name), say)
    with run.running():
        try:
            yield log
        finally:
            log.training_ended()
