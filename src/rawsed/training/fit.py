"""The one way from a model spec, a dataset and a recipe to a detector."""

import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from rawsed.datasets.dataset import Dataset
from rawsed.detection.decoding import Decoder, Rule
from rawsed.detection.detector import Detector
from rawsed.errors import InputError
from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.tolerances import Tolerances
from rawsed.evaluation.tuning import tune
from rawsed.evaluation.uncertainty import f1_interval
from rawsed.evaluation.variants import variant_rules
from rawsed.labels.table import long_classes, point_classes
from rawsed.models.spec import ModelSpec
from rawsed.models.starting import check_output, untrained
from rawsed.runtime import training_arithmetic
from rawsed.training.observer import Observer, Record
from rawsed.training.recipe import Recipe

_TUNING_SECONDS_PER_CLASS = 0.3


@dataclass
class FitOptions:
    """Where a call of `fit` starts from, and how it computes."""

    seed: int
    checkpoints: Path  # a folder. Training goes on from whatever an interrupted call left there
    device: torch.device
    threads: int | None = None
    start: Detector | None = None  # whose network to train, instead of a new one
    continues: Path | None = None  # the checkpoint of a shorter training, to go on from
    started: float = field(default_factory=time.monotonic)  # when the recipe's minutes began


@dataclass(frozen=True)
class Fitted:
    detector: Detector
    checkpoint: Path  # of the last stage
    history: list[Record]  # likewise
    setup: dict[str, str]  # the device, precision and libraries. Where a resumed run had several, each names them all
    metrics: dict[str, float]  # on the validation data, if that tuned the post-processing


def _seconds_to_tune(detector: Detector, dataset: Dataset) -> float:
    """An estimate for scoring the validation data and tuning on it."""
    spec = detector.network.spec
    timings = []
    for _ in range(3):
        started = time.monotonic()
        list(detector.raw_scores([np.zeros(spec.segment, np.float32)]))
        timings.append(time.monotonic() - started)
    segments = sum(dataset.validation.durations.values()) * spec.sample_rate / spec.segment
    return 1.4 * segments * min(timings) + _TUNING_SECONDS_PER_CLASS * spec.classes + 2


def _tune(detector: Detector, dataset: Dataset, method: str) -> dict[str, float]:
    """Set the post-processing, and return its scores on the data that it was tuned on."""
    events = dataset.validation.events
    if method == "none" or events.empty:
        return {}
    scores = detector.score_recordings(dataset.validation)
    if method == "double_threshold":
        rules = variant_rules(scores, events, True, long_classes(dataset.train.events))
        detector.rules = [replace(new, as_point=old.as_point) for new, old in zip(rules, detector.rules, strict=True)]
    else:
        detector.smoothing, detector.rules = tune(scores, events, dataset.events, detector.rules)
    detections = Decoder(detector.smoothing.of(scores)).events(detector.rules)
    f_scores = FScores(events, detections, Tolerances())
    low, high = f1_interval(f_scores)
    return f_scores.summary() | {"event_f1_micro_low": low, "event_f1_micro_high": high}


def fit(spec: ModelSpec, dataset: Dataset, recipe: Recipe, options: FitOptions, observer: Observer) -> Fitted:
    """Train each of the recipe's stages with checkpoints, and tune the post-processing."""
    start = options.start
    with training_arithmetic(options.device, options.threads), tempfile.TemporaryDirectory(prefix="rawsed-") as scratch:
        network = (start.network if start else untrained(spec, options.seed)).to(options.device)
        check_output(network)
        detector = Detector.untuned(network, dataset.classes)
        points = point_classes(dataset.events)
        detector.rules = [Rule(as_point=name in points) for name in dataset.classes]
        dataset = dataset.ready_for(spec, Path(scratch), options.seed, fixed_scenes=not recipe.mixes_scenes)
        detector.bands = dataset.bands
        detector.noise_level = start.noise_level if start else recipe.noise_level(dataset, spec.sample_rate)
        deadline = recipe.minutes and options.started + 60 * recipe.minutes - _seconds_to_tune(detector, dataset)
        stages = {}
        for training in recipe.trainings(network, dataset, options.seed):
            checkpoint = options.checkpoints / ("checkpoint.pt" if training.stage is None else f"{training.stage}.pt")
            begun = time.monotonic()
            seconds = deadline and max(training.time_share * (deadline - begun), 1e-3)
            stages[checkpoint] = training.run(checkpoint, observer, recipe.mixed_precision, seconds, options.continues)
            if deadline and seconds:  # the time that an interrupted call spent on this stage is not given to the next
                deadline -= max(begun + seconds - time.monotonic(), 0)
        if not stages:
            raise InputError(f"the {recipe.name} recipe has no stage that can learn from this data")
        metrics = _tune(detector, dataset, recipe.post_processing)
    setups = [setup for progress in stages.values() for setup in progress.setups]
    names = dict.fromkeys(name for setup in setups for name in setup)
    setup = {name: ", then ".join(dict.fromkeys(one.get(name, "none") for one in setups)) for name in names}
    return Fitted(detector, checkpoint, stages[checkpoint].history, setup, metrics)
