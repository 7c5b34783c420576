"""Train one run."""

import shutil
from pathlib import Path
from typing import Any

from rawsed.datasets.dataset import Dataset
from rawsed.detection.model_file import load, write_model
from rawsed.files import write_json
from rawsed.labels.recordings import Recordings
from rawsed.mlflow_runs import STUDY_EXPERIMENT, Experiment
from rawsed.models.registry import find_model, model_spec
from rawsed.models.user_code import import_code
from rawsed.runtime import prepare_process
from rawsed.scenes.bank import BankSplit
from rawsed.study.gpus import claim_device
from rawsed.study.keys import WORK
from rawsed.training.checkpoint import has_checkpoint
from rawsed.training.configuration import recipe_class
from rawsed.training.fit import FitOptions, fit
from rawsed.training_log import training_log


def run(
    output: Path,
    code: str | None,
    spec: dict[str, Any],
    recipe_name: str | None,
    recipe: dict[str, Any],
    seed: int,
    threads: int,
    tracking: dict[str, Any],
    validation: str,
    bank: str | None = None,
    start: str | None = None,
    continues: str | None = None,
    **training_sets: str,
) -> None:
    prepare_process(threads)
    import_code(code)
    dataset = Dataset(
        Recordings.join(Recordings.open(Path(folder)) for folder in training_sets.values()),
        Recordings.open(Path(validation)),
        BankSplit.open(Path(bank), "train") if bank else None,
    )
    whole_spec = model_spec(**spec, classes=len(dataset.classes))
    checked_recipe = recipe_class(find_model(whole_spec.name), recipe_name)(**recipe)
    folder = output.parent
    # Snakemake deletes a failed job's outputs, so the latest epoch is kept elsewhere until the end.
    resume = WORK / "resume" / folder.name
    tracked = Experiment(STUDY_EXPERIMENT).run(folder.name, **tracking, afresh=not has_checkpoint(resume))
    with claim_device(WORK / "locks") as device, training_log(tracked, tracking["name"]) as observer:
        options = FitOptions(seed, resume, device)
        options.start = load(Path(start, output.name), device) if start else None
        options.continues = Path(continues, "checkpoint.pt") if continues else None
        fitted = fit(whole_spec, dataset, checked_recipe, options, observer)
    parameters = sum(values.numel() for values in fitted.detector.network.parameters())
    write_json(folder / "history.json", fitted.history)
    write_json(folder / "facts.json", {"parameters": parameters} | fitted.setup)
    shutil.copyfile(fitted.checkpoint, folder / "checkpoint.pt")
    write_model(fitted.detector, output)
    shutil.rmtree(resume)
