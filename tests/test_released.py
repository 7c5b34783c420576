"""What release 0.1.0 stored still opens, and its models still train as they did."""

import json
import tarfile
from contextlib import chdir

import numpy as np
import pytest
import torch

import rawsed
from rawsed.datasets.dataset import Dataset
from rawsed.detection.scores import Scores
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.mlflow_runs import STUDY_EXPERIMENT, Experiment
from rawsed.models.registry import model_spec
from rawsed.study.params import load_settings
from rawsed.training.fit import Session, fit
from rawsed.training.observer import Observer
from rawsed.training.recipes.thesis import ThesisRecipe
from tests.conftest import RATE, ROOT, rawsed_cli, write_recordings
from tests.studies import SNAKEMAKE, contents, shell

STORED = ROOT / "tests/stored"
TRAINED = json.loads((STORED / "weights-0.1.0.json").read_text())
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The stored study, after the current code has run it again. The result is its folder and its old files."""
    folder = tmp_path_factory.mktemp("released")
    rawsed_cli("init", folder)
    with tarfile.open(STORED / "study-0.1.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    for seed, split in enumerate(("train", "test")):
        write_recordings(folder / split, 6 - 4 * seed, seed=seed)
    old = contents(folder, "runs/**/*.*")
    shell(folder, SNAKEMAKE)
    return folder, old


def old_file(study, pattern):
    folder, old = study
    (path,) = (path for path in old if path.match(pattern))
    return folder / path


def prepared(study, split):
    (folder,) = study[0].glob(f"data/study/recordings-{split}-*")
    return Recordings.open(folder)


def test_an_old_study_keeps_its_folders_and_its_settings(study):
    folder, old = study
    assert old.items() < contents(folder, "runs/**/*.*").items()
    with chdir(folder):
        settings = load_settings(folder / "params.yaml").model_dump(mode="json")
    released = json.loads((folder / "settings-0.1.0.json").read_text())
    assert settings == released | {"models": {}}


def test_the_old_mlflow_runs_stand_beside_the_new(study):
    with chdir(study[0]):
        experiment = Experiment(STUDY_EXPERIMENT)
        runs = {run.data.tags["key"]: run for run in experiment.client.search_runs([experiment.id])}
        history = old_file(study, "LOG1D-f256-e3-*/history.json")
        old = runs[history.parent.name]
        losses = [point.value for point in experiment.client.get_metric_history(old.info.run_id, "train_loss")]
    assert losses == [record["train_loss"] for record in json.loads(history.read_text())]
    assert len(runs) == 6 and old.data.params["model"] == "LOG1D" and "unfiltered/psds1" in old.data.metrics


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
    session = Session(0, tmp_path, CPU, continues=old_file(study, "LOG1D-f256-e2-*/checkpoint.pt"))
    history = fit(
        spec, Dataset(prepared(study, "train"), prepared(study, "validation")), recipe, session, Observer()
    ).history
    *before, last = json.loads(old_file(study, "LOG1D-f256-e3-*/history.json").read_text())
    assert history[:2] == before and history[2]["train_loss"] == pytest.approx(last["train_loss"], rel=2e-3)


@pytest.mark.parametrize("name", TRAINED)
def test_the_thesis_models_train_as_they_did(name, tmp_path):
    """Other processors round differently, so this compares losses and the size of each layer's weights."""
    recordings = labelled_recordings(*write_recordings(tmp_path, 3), print)
    spec = model_spec(name, 2, RATE, segment=4096, bands=32, channels=16, units=16, dropout=0.0)
    recipe = ThesisRecipe(epochs=2, steps_per_epoch=3, batch_size=3, mixed_precision=False, post_processing="none")
    fitted = fit(spec, Dataset(recordings, recordings), recipe, Session(0, tmp_path, CPU), Observer())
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
