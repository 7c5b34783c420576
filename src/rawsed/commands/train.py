"""Training a detector on the user's sounds: `rawsed train` and `rawsed.train`."""

import shutil
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field

from rawsed.checking import Count, Positive, Seed, Threads, Whole, checked_arguments
from rawsed.commands.training_data import TrainingFiles
from rawsed.datasets.dataset import Dataset
from rawsed.datasets.sizing import choose_frame, choose_sample_rate
from rawsed.detection.detector import Detector
from rawsed.detection.model_file import model_bytes
from rawsed.errors import OptionError, Say, to_stderr
from rawsed.files import AnyPath, digest, stamp_of
from rawsed.labels.options import read_options
from rawsed.mlflow_runs import Experiment, TrackedRun, can_log_in
from rawsed.models.devices import choose_device
from rawsed.models.registry import Model, find_model, model_spec
from rawsed.models.spec import EncoderSpec, ModelSpec
from rawsed.models.user_code import import_code
from rawsed.outputs import Outputs, is_stream
from rawsed.source_code.training_code import training_code
from rawsed.source_code.versions import FIT
from rawsed.training.checkpoint import has_checkpoint
from rawsed.training.configuration import configure, encoder_setting, recipe_class
from rawsed.training.fit import FitOptions, fit
from rawsed.training_log import training_log

_VALIDATION_SCORES = (
    "On the validation data that set the thresholds: "
    "macro event F1 {event_f1_macro:.3f}, segment F1 {segment_f1_macro:.3f}\n"
    "Over all its events, the F1 is {event_f1_micro:.2f}, "
    "with a 95 % interval from {event_f1_micro_low:.2f} to {event_f1_micro_high:.2f}"
)


def _with_shorthands(settings: dict[str, Any], **shorthands: float | None) -> dict[str, Any]:
    """The settings, with those that have options of their own."""
    given = {name: value for name, value in shorthands.items() if value}
    if twice := given.keys() & settings.keys():
        raise OptionError(f"--settings gives {min(twice)}, and so does its own option.")
    given |= settings
    if given.get("epochs") and given.get("minutes"):
        raise OptionError("Give --epochs or --minutes, not both.")
    return given


def _spec_for(
    dataset: Dataset, model: Model, rate: int | None, frame: int | None, settings: dict[str, Any]
) -> ModelSpec:
    """A rate or frame that is not given is chosen to suit the sounds."""
    rate = rate or choose_sample_rate(dataset.examples.values())
    if frame is None and model.framing.follows_events:
        frame = choose_frame(dataset.examples.values(), rate)
    return model_spec(model.name, len(dataset.classes), rate, frame, **settings)


def _encoder_files(encoder: EncoderSpec | None) -> list[Path]:
    if encoder is None:
        return []
    from rawsed.encoders.reading import encoder_files  # it imports ONNX, which other trainings do not need

    return encoder_files(encoder)


def _checkpoints(out: Path | None, key: str, scratch: Path, say: Say) -> Path:
    """The training's folder in a hidden one beside the output, which stays until a training has finished."""
    if out is None or is_stream(out):
        return scratch / "checkpoints" / key
    kept = out.resolve().with_name(f".{out.name[-200:]}.checkpoints")
    if has_checkpoint(kept / key):
        say(f"Going on from the checkpoint in {kept}")
    elif any(map(has_checkpoint, kept.glob("*"))):
        say(f"Starting afresh, because the checkpoint in {kept} is of other files, options or code")
    return kept / key


def _tracked_run(key: str, name: str, params: dict[str, Any], afresh: bool, scratch: Path, say: Say) -> TrackedRun:
    """The run in MLflow. A working folder that MLflow cannot use gets no log, and still gives a model."""
    store = Path()
    if not can_log_in(store):
        say("The working folder is read-only or its name is not UTF-8, so this run is not kept in mlflow.db")
        store = scratch
    return Experiment("rawsed-train", store).run(key, name, params, {}, afresh)


@checked_arguments
def train(
    *,
    audio: AnyPath | None = None,
    labels: AnyPath | None = None,
    bank: AnyPath | None = None,
    weak: AnyPath | None = None,
    unlabelled: AnyPath | None = None,
    out: AnyPath | None = None,
    overwrite: bool = False,
    model: str = "LOGX",
    encoder: AnyPath | None = None,
    code: AnyPath | None = None,
    recipe: str | None = None,
    frame: Annotated[Whole, Field(ge=8, le=100_000)] | None = None,
    sample_rate: Annotated[Whole, Field(ge=1000, le=1_000_000)] | None = None,
    width: Count | None = None,
    epochs: Count | None = None,
    minutes: Positive | None = None,
    settings: dict[str, Any] | None = None,
    seed: Seed = 0,
    device: str | torch.device | None = None,
    threads: Threads | None = None,
    say: Say = to_stderr,
    started: float | None = None,
    **label_options: Any,
) -> Detector:
    """Train a detector on labelled recordings or a sound bank, and log the run in MLflow.

    Args:
        audio, labels: A folder of recordings, and their label table or folder of label files.
        bank: A bank of isolated sounds, instead.
        weak, unlabelled: For MULTISCALE, a table of clips and their tags, and a folder or list of clips without any.
        out: The model file to write. With it, the same call goes on after an interruption.
        overwrite: Replace `out` even if rawsed did not write it.
        model: A built-in model, or one that you have registered.
        encoder: For LOGX and RAWX, a pretrained network to use: a Hugging Face name, a folder or a file.
        code: The file or module that registers the model, unless you have imported it.
        recipe: "augmented" or "thesis", instead of the model's own.
        frame, sample_rate: Samples per frame and per second. The defaults suit the data.
        width: The model's `channels`.
        epochs, minutes: How long to train. The default is for as long as the validation loss shows a gain.
        settings: Any others of the model or the recipe, such as `{"bands": 32, "batch_size": 16}`.
        seed: With `epochs`, the same seed gives the same detector.
        device, threads: Where to compute. The defaults are a usable GPU or else the CPU, and torch's threads.
        say: A function that is given each message.
        started: The `time.monotonic()` from which `minutes` count. The default is now.
        **label_options: As for `read_labels`.

    Returns:
        The detector, with thresholds tuned on the part of the data that was held out.

    Example:
        detector = rawsed.train(audio="recordings", labels="labels.tsv", minutes=5)
        detector.save("my.model")
    """
    started = started or time.monotonic()
    files = TrainingFiles.checked(audio, labels, bank, weak, unlabelled, read_options(**label_options))
    import_code(code)
    registered = find_model(model)
    given = _with_shorthands(settings or {}, channels=width, epochs=epochs, minutes=minutes)
    configuration = configure(registered, recipe_class(registered, recipe), given, {})
    chosen = configuration.recipe
    if (weak or unlabelled) and not chosen.takes_clips:
        raise OptionError("Only --model MULTISCALE learns from --weak and --unlabelled.")
    pretrained = encoder_setting(registered, encoder)
    target = None if out is None else Path(out)
    inputs = files.all()
    outputs = Outputs(overwrite, [*inputs, *_encoder_files(pretrained.get("encoder"))])
    outputs.claim([target] if target else [])
    on_device = choose_device(device)
    with tempfile.TemporaryDirectory(prefix="rawsed-") as scratch:
        dataset = files.dataset(Path(scratch), seed, say)
        spec = _spec_for(dataset, registered, sample_rate, frame, configuration.settings | pretrained)
        milliseconds = 1000 * spec.frame / spec.sample_rate
        say(f"{spec.name} at {spec.sample_rate} Hz with frames of {milliseconds:.3g} ms, by the {chosen.name} recipe")
        if spec.encoder:
            say(f"The encoder is {spec.encoder.source} ({spec.encoder.kind}), at {spec.encoder.revision}")
        params = {"model": spec.name, "recipe": chosen.name, "seed": seed, "width": width, "out": target}
        params |= spec.values() | chosen.model_dump() | files.options()
        stamps = [(str(file.absolute()), *stamp_of(file)[:2]) for file in inputs]  # size and time of last write
        key = digest(str(params), stamps, training_code(registered, configuration).key, FIT)
        options = FitOptions(seed, _checkpoints(target, key, Path(scratch), say), on_device, threads, started=started)
        name = target.name if target else spec.name
        run = _tracked_run(key, name, params, not has_checkpoint(options.checkpoints), Path(scratch), say)
        with training_log(run) as observer:
            fitted = fit(spec, dataset, chosen, options, observer)
            content = model_bytes(fitted.detector)
            if target:
                outputs.write(target, content)
                say(f"Wrote {target}")
            run.set_tags(fitted.setup)
            run.log_metrics({f"validation/{metric}": value for metric, value in fitted.metrics.items()})
            run.attach_bytes(name, content)
        shutil.rmtree(options.checkpoints.parent, ignore_errors=True)
    if fitted.metrics:
        say(_VALIDATION_SCORES.format(**fitted.metrics))
    return fitted.detector
