"""The time per step that `snakemake` and `rawsed train` take, against the bare step on a batch in memory.

The commands' figure is the median epoch's, from one's end to the next's. It counts reading or mixing the audio,
validation, checkpoints and MLflow.
"""

import time
from contextlib import chdir

import numpy as np
import torch
from mlflow import MlflowClient

from benchmarks.timing import python
from rawsed.datasets.batch import Batch
from rawsed.models.dispatch import precision
from rawsed.models.registry import build_model
from rawsed.training.objectives import Objective, adam
from rawsed.training.recipes.augmented import AugmentedRecipe, muon

STEPS, EPOCHS = 50, 3
PARAMS = f"""preset: smoke
runs: [LOG2D-256]
continued_runs: []
scenes: {{train: 40, validation: 10}}
model: {{bands: 128, channels: 128, units: 64, dropout: 0.5}}
training: {{epochs: {EPOCHS}, steps_per_epoch: {STEPS}, batch_size: 10}}
evaluation: {{conditions: [unfiltered]}}
"""


def bare_seconds(name, batch):
    objective, times = Objective(build_model(name)), []
    optimiser = muon(objective.model) if name == "LOGX" else adam(objective.model, 1e-3)
    sizes = objective.model.spec
    inputs, targets = 0.02 * torch.randn(batch, sizes.segment), torch.zeros(batch, sizes.frames, sizes.classes)
    for _ in range(20):
        with precision(inputs.device, True):
            loss = objective(Batch(inputs, targets, torch.ones_like(targets)))
        optimiser.zero_grad(), loss.backward(), optimiser.step()
        times.append(time.perf_counter())
    return np.median(np.diff(times))


def logged_seconds(folder, experiment):
    with chdir(folder):
        client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
        (tracked,) = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
        ends = [point.timestamp for point in client.get_metric_history(tracked.info.run_id, "epoch")]
    return np.median(np.diff(sorted(ends))) / 1000 / STEPS


def run(data, scratch):
    study = scratch / "study"
    python("-m", "rawsed", "init", study)
    (study / "params.yaml").write_text(PARAMS)
    python("-m", "snakemake", "--cores", "1", "experiments", folder=study)
    options = f"--epochs={2 * EPOCHS} --threads=1 --out=model".split()
    python("-m", "rawsed", "train", "--bank", data.resolve() / "soundbank", *options, folder=scratch)
    for title, ours, floor in (
        ("snakemake, LOG2D", logged_seconds(study, "rawsed-study"), bare_seconds("LOG2D", 10)),
        (
            "rawsed train --bank, LOGX",
            logged_seconds(scratch, "rawsed-train"),
            bare_seconds("LOGX", AugmentedRecipe().batch_size),
        ),
    ):
        print(f"Training by {title}: {1000 * ours:.0f} ms a step, bare {1000 * floor:.0f} ({ours / floor:.2f}x)")
