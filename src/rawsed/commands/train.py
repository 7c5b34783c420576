"""Training a detector on the user's sounds."""

import math
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from rawsed.audio.suffixes import AUDIO_SUFFIXES
from rawsed.commands.training_data import BankData, LabelledData
from rawsed.detection.decoding import Decoder
from rawsed.detection.detector import Detector
from rawsed.detection.model_file import model_bytes, save
from rawsed.errors import Say, name_some
from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.tolerances import Tolerances
from rawsed.evaluation.tuning import tune
from rawsed.evaluation.variants import variant_rules
from rawsed.files import text_name, visible_files
from rawsed.labels.options import ReadOptions
from rawsed.labels.reading import label_files
from rawsed.labels.recordings import Recordings
from rawsed.labels.table import long_classes
from rawsed.labels.tags import listed_recordings
from rawsed.mlflow_runs import Experiment, Run, can_log_in
from rawsed.models.architecture import Architecture
from rawsed.models.catalogue import build, default_architecture
from rawsed.models.devices import choose_device
from rawsed.models.multiscale import MultiScale
from rawsed.models.names import OWN_MODELS
from rawsed.models.network import Network
from rawsed.outputs import Outputs
from rawsed.training.cosine import cosine_training
from rawsed.training.observer import Observer, Record
from rawsed.training.segments import Segments
from rawsed.training.sizing import choose_frame, choose_sample_rate, class_bands
from rawsed.training.stages import EPOCHS, Stage, StageData, StageRecipe, typical_noise_level

_DEFAULT_STEPS = 4000
_STAGE_SHARES = (0.2, 0.6, 0.12, 0.08)  # of the time budget
_STEPS_PER_TIMED_EPOCH = 50
_TUNING_SECONDS_PER_CLASS = 0.3


@dataclass(frozen=True)
class Request:
    """The options of `rawsed train`."""

    out: Path
    audio: Path | None
    labels: Path | None
    bank: Path | None
    weak: Path | None
    unlabelled: Path | None
    label_options: ReadOptions
    model: str
    frame: int | None
    sample_rate: int | None
    width: int | None
    epochs: int | None
    minutes: float | None
    seed: int
    device: str | None
    overwrite: bool


class _Progress(Observer):
    def __init__(self, bar: tqdm, run: Run, prefix: str) -> None:
        self.bar, self.run, self.prefix = bar, run, prefix

    def step_done(self, share_done: float) -> None:
        self.bar.update(share_done - self.bar.n)

    def epoch_done(self, history: list[Record]) -> None:
        last = history[-1]
        losses = f"epoch {last['epoch']}, loss {last['train_loss']:.4f}, validation {last['validation_loss']:.4f}"
        self.bar.set_postfix_str(losses, refresh=False)
        self.run.log_epochs(history, self.prefix)


@contextmanager
def _progress(run: Run, stage: int | None = None) -> Iterator[Observer]:
    title, prefix = ("training", "") if stage is None else (f"stage {stage}", f"stage_{stage}/")
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left{postfix}"
    with tqdm(total=1.0, desc=title, bar_format=layout, mininterval=2, smoothing=0.05) as bar:
        yield _Progress(bar, run, prefix)


def _architecture(request: Request, data: BankData | LabelledData) -> Architecture:
    examples = list(data.examples.values())
    rate = request.sample_rate or choose_sample_rate(examples)
    frame = request.frame or (choose_frame(examples, rate) if request.model in OWN_MODELS else None)
    sizes = {"sample_rate": rate, "frame": frame, "channels": request.width, "classes": len(data.classes)}
    return default_architecture(request.model, **{key: value for key, value in sizes.items() if value})


class _Trainer:
    def __init__(self, request: Request, scratch: Path, started: float, say: Say) -> None:
        self.request, self.scratch, self.say = request, scratch, say
        device = choose_device(request.device)
        self.data: BankData | LabelledData
        if request.audio and request.labels:
            self.data = LabelledData(request.audio, request.labels, request.label_options, scratch, request.seed, say)
        elif request.bank:
            self.data = BankData(request.bank, scratch, request.seed, say)
        self.sizes = sizes = _architecture(request, self.data)
        torch.manual_seed(request.seed)
        self.model: Network = build(sizes).to(device)
        say(f"{sizes.name} at {sizes.sample_rate} Hz with frames of {1000 * sizes.frame / sizes.sample_rate:.3g} ms")
        self.validation = self.data.validation(sizes)
        self.detector = Detector.untuned(self.model, self.data.classes)
        self.detector.bands = class_bands(self.data.examples, sizes.sample_rate)
        self.deadline = request.minutes and started + 60 * request.minutes - self._seconds_to_finish()

    def _seconds_to_finish(self) -> float:
        """An estimate for scoring the validation data and tuning on it."""
        segment, timings = np.zeros(self.sizes.segment, np.float32), []
        for _ in range(3):
            started = time.monotonic()
            self.detector.scores(segment, self.sizes.sample_rate)
            timings.append(time.monotonic() - started)
        segments = sum(self.validation.durations.values()) * self.sizes.sample_rate / self.sizes.segment
        return 1.4 * segments * min(timings) + _TUNING_SECONDS_PER_CLASS * self.sizes.classes + 2

    def _seconds(self, share: float = 1.0) -> float | None:
        return max(share * (self.deadline - time.monotonic()), 1e-3) if self.deadline else None

    def fit(self, run: Run) -> None:
        draw, steps = self.data.batches(self.sizes)
        held_out = Segments(self.validation, self.data.classes, self.sizes)
        epochs = self.request.epochs or math.ceil(_DEFAULT_STEPS / steps)
        training = cosine_training(self.model, draw, held_out, steps, epochs, self.request.seed)
        with _progress(run) as observer:
            replace(training, seconds=self._seconds()).run(observer)

    def _listed(self, listing: Path | None, tagged: bool) -> Recordings | None:
        if listing is None:
            return None
        folders = [folder for folder in (self.request.audio, listing.parent) if folder]
        clips = listed_recordings(listing, tagged, folders, self.say)
        if unknown := sorted(set(clips.classes) - set(self.data.classes)):
            self.say(f"{listing}: tags with no strong labels, left out: {name_some(unknown)}")
        known = {path.resolve() for path in self.data.files}  # they may be validation data
        fresh = clips.subset(name for name, path in clips.paths.items() if path.resolve() not in known)
        self.say(f"{listing}: {len(fresh.paths)} clips, and {len(clips.paths) - len(fresh.paths)} already labelled")
        folder = self.scratch / ("weak" if tagged else "unlabelled")
        return fresh.converted(folder, self.sizes.sample_rate, copy_all=False) if fresh.paths else None

    def fit_in_stages(self, model: MultiScale, run: Run) -> None:
        request, strong = self.request, self.data.recordings(self.sizes)
        extra = self._listed(request.weak, True), self._listed(request.unlabelled, False)
        data = StageData(self.data.classes, strong, self.validation, *extra)
        self.detector.noise_level = typical_noise_level(strong, self.sizes.sample_rate)
        recipe = StageRecipe(steps_per_epoch=_STEPS_PER_TIMED_EPOCH if request.minutes else None)
        numbers = [number for number in range(len(EPOCHS)) if number != 2 or data.unlabelled]
        for number in numbers:
            epochs = math.ceil(EPOCHS[number] * (request.epochs or EPOCHS[1]) / EPOCHS[1])
            stage = Stage(model, number, data, recipe, epochs, request.seed)
            share = _STAGE_SHARES[number] / sum(_STAGE_SHARES[later] for later in numbers if later >= number)
            with _progress(run, number) as observer:
                replace(stage.training, seconds=self._seconds(share)).run(observer)
            stage.finish()

    def tune(self) -> dict[str, float]:
        """Set the post-processing, and return its scores on the data that it was tuned on."""
        detector, events = self.detector, self.validation.events
        if events.empty:
            return {}
        scores = detector.score_recordings(self.validation)
        if isinstance(self.model, MultiScale):
            detector.rules = variant_rules(scores, events, True, long_classes(events))
        else:
            detector.smoothing, detector.rules = tune(scores, events)
        detections = Decoder(detector.smoothing.of(scores)).events(detector.rules)
        return FScores(events, detections, Tolerances()).summary()


def _inputs(request: Request) -> Iterator[Path | None]:
    yield from (request.weak, request.unlabelled)
    yield from label_files(request.labels) if request.labels else []
    for folder in (request.audio, request.bank, request.unlabelled):
        yield from visible_files(folder, AUDIO_SUFFIXES) if folder and folder.is_dir() else []


def _tracked_run(request: Request, sizes: Architecture, scratch: Path, say: Say) -> Run:
    """The run in MLflow. A working folder that MLflow cannot use gets no log, and still gives a model."""
    options = asdict(request)
    options |= options.pop("label_options")
    params = {key: value for key, value in options.items() if value or value == 0} | asdict(sizes)
    folder = Path()
    if not can_log_in(folder):
        say("The working folder is read-only or its name is not UTF-8, so this run is not kept in mlflow.db")
        folder = scratch
    return Experiment("rawsed-train", folder).run(uuid.uuid4().hex, request.out.name, params, {})


def train(request: Request, started: float, say: Say) -> None:
    """`started` is the `time.monotonic()` from which `request.minutes` count."""
    outputs = Outputs(request.overwrite, _inputs(request))
    outputs.claim([request.out])
    with tempfile.TemporaryDirectory(prefix="rawsed-") as scratch:
        trainer = _Trainer(request, Path(scratch), started, say)
        run = _tracked_run(request, trainer.sizes, Path(scratch), say)
        with run.running():
            if isinstance(trainer.model, MultiScale):
                trainer.fit_in_stages(trainer.model, run)
            else:
                trainer.fit(run)
            metrics = trainer.tune()
            outputs.write(request.out, model_bytes(trainer.detector))
            run.log_metrics({f"validation/{name}": value for name, value in metrics.items()})
            copy = Path(scratch, "attached", text_name(request.out.name))  # the output may be a pipe
            save(trainer.detector, copy)
            run.attach(copy)
    if metrics:
        event, segment = metrics["event_f1_macro"], metrics["segment_f1_macro"]
        say(f"On the validation data that set the thresholds: macro event F1 {event:.3f}, segment F1 {segment:.3f}")
    say(f"Wrote {request.out}")
