"""What release 0.1.0 stored still opens, and its models still train as they did."""

import json
from contextlib import chdir

import numpy as np
import pytest
import torch

import rawsed
from rawsed.datasets.dataset import Dataset
from rawsed.detection.scores import Scores
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.models.registry import model_spec
from rawsed.study.launching import plan_study
from rawsed.training.fit import FitOptions, fit
from rawsed.training.observer import Observer
from rawsed.training.recipes.thesis import ThesisRecipe
from tests.conftest import RATE, ROOT, write_recordings
from tests.studies import mlflow_runs, with_released_study

STORED = ROOT / "tests/stored"
TRAINED = json.loads((STORED / "weights-0.1.0.json").read_text())
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The stored study, with its recordings written again and prepared as its jobs did."""
    folder = with_released_study(tmp_path_factory.mktemp("released"))
    train = labelled_recordings(*write_recordings(folder / "train", 6), print)
    test = labelled_recordings(*write_recordings(folder / "test", 2, seed=1), print)
    held_out = list(Scores.load(old_file(folder, "LOGX-*/scores-*/validation.npz")).values)
    sets = {"train": train.subset(sorted(train.paths.keys() - held_out)), "validation": train.subset(held_out)}
    for name, recordings in (sets | {"test": test}).items():
        recordings.converted(folder / "sets" / name, 24_000).save_tables(folder / "sets" / name)
    return folder


def old_file(study, pattern):
    (path,) = study.glob(f"runs/{pattern}")
    return path


def prepared(study, split):
    return Recordings.open(study / "sets" / split)


def test_an_old_params_file_has_the_same_settings_and_runs(study):
    with chdir(study):
        plan = plan_study(study / "params.yaml", {})
    released = json.loads((study / "settings-0.1.0.json").read_text())
    assert plan.settings.model_dump(mode="json") == released | {"models": {}}
    assert set(plan.runs) == {folder.name.rpartition("-")[0] for folder in study.glob("runs/*")}


def test_old_mlflow_runs_are_whole(study):
    history = old_file(study, "LOG1D-f256-e3-*/history.json")
    client, runs = mlflow_runs(study)
    run = runs["LOG1D-f256-e3-s0"]
    losses = [point.value for point in client.get_metric_history(run.info.run_id, "train_loss")]
    assert losses == [record["train_loss"] for record in json.loads(history.read_text())]
    assert len(runs) == 3 and run.data.params["model"] == "LOG1D" and "unfiltered/psds1" in run.data.metrics


@pytest.mark.parametrize("run", ["LOG1D-f256-e3", "LOGX"])
def test_old_model_files_give_the_old_scores(study, run):
    detector = rawsed.load(old_file(study, f"{run}-*/model.safetensors"))
    stored = Scores.load(old_file(study, f"{run}-*/scores-*/unfiltered.npz"))
    scores = detector.score_recordings(prepared(study, "test"), overlap=run == "LOGX")
    assert (scores.classes, scores.hop, scores.durations) == (stored.classes, stored.hop, stored.durations)
    for name, values in stored.values.items():
        assert (values.max(0) / values.min(0)).min() > 1.01
        np.testing.assert_allclose(scores.values[name], values, rtol=1e-3)  # they are stored as float16


def test_an_old_checkpoint_goes_on_as_it_did(study, tmp_path):
    spec = rawsed.load(old_file(study, "LOG1D-f256-e2-*/model.safetensors")).network.spec
    recipe = ThesisRecipe(epochs=3, steps_per_epoch=15, batch_size=2, learning_rate=0.003, mixed_precision=False)
    options = FitOptions(0, tmp_path, CPU, continues=old_file(study, "LOG1D-f256-e2-*/checkpoint.pt"))
    history = fit(
        spec, Dataset(prepared(study, "train"), prepared(study, "validation")), recipe, options, Observer()
    ).history
    *before, last = json.loads(old_file(study, "LOG1D-f256-e3-*/history.json").read_text())
    assert history[:2] == before and history[2]["train_loss"] == pytest.approx(last["train_loss"], rel=2e-3)


@pytest.mark.parametrize("name", TRAINED)
def test_the_thesis_models_train_as_they_did(name, tmp_path):
    """Other processors round differently, so this compares losses and the size of each layer's weights."""
    recordings = labelled_recordings(*write_recordings(tmp_path, 3), print)
    spec = model_spec(name, 2, RATE, segment=4096, bands=32, channels=16, units=16, dropout=0.0)
    recipe = ThesisRecipe(epochs=2, steps_per_epoch=3, batch_size=3, mixed_precision=False, post_processing="none")
    fitted = fit(spec, Dataset(recordings, recordings), recipe, FitOptions(0, tmp_path, CPU), Observer())
    sizes = [weights.norm().item() for weights in fitted.detector.network.parameters() if weights.ndim > 1]
    assert [record["train_loss"] for record in fitted.history] == pytest.approx(TRAINED[name]["losses"], rel=1e-3)
    assert sizes == pytest.approx(TRAINED[name]["sizes"], rel=1e-4)


@pytest.mark.filterwarnings("ignore::rawsed.InputWarning")
@pytest.mark.parametrize("name", ["finch", "hum"])
def test_the_released_models_give_the_same_unsmoothed_scores(shared, name):
    expected = json.loads((STORED / "scores-0.1.0.json").read_text())[name]
    detector = rawsed.load(shared / f"released/57b95d0/{name}.model")
    scores = detector.scores(shared / "hard_files/long_events/hum_cut_10s.flac", smooth=False)
    np.testing.assert_allclose(np.log(scores.iloc[::40, 2:4]), expected, atol=1e-3)
