"""Training a detector on the user's sounds: `rawsed train` and `rawsed.train`."""

import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field

from rawsed.checking import Count, Positive, Seed, Threads, Whole, checked_arguments
from rawsed.commands.training_data import TrainingFiles
from rawsed.commands.training_log import checkpoint_folder, logged
from rawsed.detection.detector import Detector
from rawsed.detection.model_file import model_bytes
from rawsed.errors import OptionError, Say, to_stderr
from rawsed.files import AnyPath, digest, stamp_of
from rawsed.labels.options import read_options
from rawsed.models.devices import choose_device
from rawsed.models.registry import find_model, model_spec
from rawsed.models.user_code import import_code
from rawsed.outputs import Outputs
from rawsed.source_code.versions import FIT
from rawsed.training.code import training_code
from rawsed.training.configuration import configure, recipe_class
from rawsed.training.fit import Session, fit
from rawsed.training.sizing import choose_frame, choose_sample_rate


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
        code: The file or module that registers the model, unless you have imported it.
        recipe: "augmented" or "thesis", instead of the model's own.
        frame, sample_rate: Samples per frame and per second. The defaults suit the data.
        width: The model's `channels`.
        epochs, minutes: How long to train. The default is 4,000 steps.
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
    shorthands = {"channels": width, "epochs": epochs, "minutes": minutes}
    given = {name: value for name, value in shorthands.items() if value}
    if twice := given.keys() & (settings or {}):
        raise OptionError(f"--settings gives {min(twice)}, and so does its own option.")
    configuration = configure(registered, recipe_class(registered, recipe), given | (settings or {}), {})
    chosen = configuration.recipe
    if epochs and minutes:
        raise OptionError("Give --epochs or --minutes, not both.")
    if (weak or unlabelled) and not chosen.takes_clips:
        raise OptionError("Only --model MULTISCALE learns from --weak and --unlabelled.")
    target = None if out is None else Path(out)
    inputs = files.all()
    outputs = Outputs(overwrite, inputs)
    outputs.claim([target] if target else [])
    on_device = choose_device(device)

    with tempfile.TemporaryDirectory(prefix="rawsed-") as scratch:
        dataset = files.dataset(Path(scratch), seed, say)
        sample_rate = sample_rate or choose_sample_rate(dataset.examples.values())
        if frame is None and registered.framing.follows_events:
            frame = choose_frame(dataset.examples.values(), sample_rate)
        spec = model_spec(model, len(dataset.classes), sample_rate, frame, **configuration.settings)
        milliseconds = 1000 * spec.frame / sample_rate
        say(f"{spec.name} at {sample_rate} Hz with frames of {milliseconds:.3g} ms, by the {chosen.name} recipe")
        params = {"model": spec.name, "recipe": chosen.name, "seed": seed, **spec.values(), **chosen.model_dump()}
        params |= {"width": width, **files.options()}
        stamps = [(str(file.absolute()), stamp_of(file)) for file in inputs]
        key = digest(str(params), stamps, training_code(registered, configuration).key, FIT)
        with (
            checkpoint_folder(target, key, Path(scratch), say) as checkpoints,
            logged(target.name if target else spec.name, params, checkpoints, Path(scratch), say) as log,
        ):
            fitted = fit(spec, dataset, chosen, Session(seed, checkpoints, on_device, threads, started=started), log)
            content = model_bytes(fitted.detector)
            if target:
                outputs.write(target, content)
                say(f"Wrote {target}")
            log.add_result(fitted, content)
    return fitted.detector
