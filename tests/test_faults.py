"""A small study under crashes, faults and DVC."""

import json
import os
import shutil
import signal
from contextlib import chdir
from io import StringIO

import pandas as pd
import pytest

from rawsed.mlflow_runs import STUDY_EXPERIMENT, Experiment
from tests.studies import (
    SNAKEMAKE,
    contents,
    kill,
    mlflow_runs,
    needs_namespaces,
    new_study,
    shell,
    stopped_when,
    written,
)

COMMIT = "git add -A && git commit -qm results"
SMALL = "preset: smoke\nruns: [LOG1D-256]\ntraining: {epochs: 60, steps_per_epoch: 3}\n"
SMALL += "evaluation: {conditions: [unfiltered], threshold: 0.5}\n"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = new_study(tmp_path_factory.mktemp("small"), SMALL)
    shell(folder, f"git config user.name Test && git config user.email test@example.org && dvc repro && {COMMIT}")
    return folder


@pytest.fixture
def small(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "small")


def test_kills_at_every_kind_of_step_and_another_core_count_change_no_result(finished, tmp_path):
    folder = new_study(tmp_path, SMALL)
    study = stopped_when(folder, "data/study/scenes-train-*/jams/*3.jams")
    assert "another study is running" in shell(folder, SNAKEMAKE, status=1)
    kill(study)
    kill(stopped_when(folder, ".partial-*mlflow.db"))
    kill(stopped_when(folder, ".work/resume/*/checkpoint.pt"))
    kill(stopped_when(folder, ".work/resume/*/.partial-*"))
    assert not list(folder.glob("runs/*/model.safetensors"))
    kill(stopped_when(folder, "reports/tables/*.tex"))
    assert not list(folder.glob("reports/report.html"))
    shell(folder, "snakemake --cores 1 all")
    for pattern in ("data/study/scenes-*/audio/[!.]*", "runs/*/model.safetensors", "reports/results.csv"):
        assert contents(folder, pattern) and contents(folder, pattern) == contents(finished, pattern)
    with chdir(folder):
        experiment = Experiment(STUDY_EXPERIMENT)
        (run,) = experiment.client.search_runs([experiment.id])
        epochs = [point.step for point in experiment.client.get_metric_history(run.info.run_id, "epoch")]
    assert epochs == list(range(1, 61)) and run.info.status == "FINISHED"


@pytest.mark.parametrize(("full", "change"), [("data/study", "scenes: {train: 13}"), (".work/resume", "seeds: [0, 1]")])
def test_a_full_disk_is_named_and_spares_finished_results(small, full, change):
    needs_namespaces("-rm")
    before = contents(small, "runs/**/*.*")
    (small / "params.yaml").write_text(f"{SMALL}{change}\n")
    disk = f"mount -t tmpfs -o size=$(($(du -sk {full} | cut -f1) + 100))k small /mnt && cp -a {full}/. /mnt"
    message = shell(small, f"unshare -rm sh -c '{disk} && mount --bind /mnt {full} && {SNAKEMAKE}'", status=1)
    assert "cannot be written (No space left on device)" in message and "Traceback" not in message
    assert contents(small, "runs/**/*.*") == before


@pytest.mark.parametrize("fault", ["cannot be read as audio", "Permission denied"])
def test_an_unreadable_source_is_named_and_spares_finished_results(small, bank, fault):
    needs_namespaces("-U")
    before, sounds = contents(small, "runs/**/*.*"), shutil.copytree(bank, small / "bank")
    for number, sound in enumerate(sounds.glob("train/background/*/*")):
        sound.chmod(0) if "Permission" in fault else sound.write_text(f"no audio {number}")
    (small / "params.yaml").write_text(SMALL + "sources: {bank: bank}\n")
    message = shell(small, f"unshare -U {SNAKEMAKE}", status=1)  # there, even root cannot read everything
    assert fault in message and "bank/train/background/" in message and "Traceback" not in message
    assert contents(small, "runs/**/*.*") == before


def test_a_source_that_changes_while_the_study_runs_is_not_filed_under_its_old_key(small, bank):
    sounds = shutil.copytree(bank, small / "bank")
    (small / "params.yaml").write_text(SMALL + "sources: {bank: bank}\n")
    shutil.rmtree(small / ".work")
    study, before = stopped_when(small, ".work/jobs/*.json"), written(small, "data/study/*/labels.tsv")
    next(sounds.glob("train/foreground/*/*")).unlink()
    os.killpg(study.pid, signal.SIGCONT)
    assert study.wait() == 1 and written(small, "data/study/*/labels.tsv") == before


def test_a_redone_run_reaches_the_report_and_gets_its_own_curves(small):
    before, (run,) = written(small, "reports/report.html"), small.glob("runs/*")
    shutil.rmtree(run)
    (small / "reports/figures/mine.png").write_text("my own figure")
    shell(small, SNAKEMAKE)
    (stamp,) = small.glob("reports/stamp/*")
    assert (small / "reports/figures/mine.png").exists() and "mine.png" not in stamp.read_text()
    assert "tables/" in stamp.read_text()
    assert written(small, "reports/report.html") != before
    with chdir(small):
        experiment = Experiment(STUDY_EXPERIMENT)
        new, old = experiment.client.search_runs([experiment.id])
    assert new.info.run_id in (small / "reports/report.html").read_text() and old.data.params == new.data.params


def test_dvc_experiments_keep_results_that_dvc_has_not_recorded(small):
    (small / "params.yaml").write_text(SMALL.replace("threshold: 0.5", "threshold: 0.3"))
    shell(small, "snakemake --cores 2 experiments")
    before = contents(small, "runs/**/*.*")
    shell(small, "dvc exp run --name lower -S evaluation.threshold=0.05")
    assert len(list(small.glob("runs/*/evaluation-*"))) == 3 and before.items() < contents(small, "runs/**/*.*").items()
    shown = pd.read_csv(StringIO(shell(small, "dvc exp show --csv"))).set_index("Experiment")
    assert shown.loc["lower", "evaluation.threshold"] == 0.05
    assert shown["LOG1D-f256-e60-s0.unfiltered.segment_error_rate"].nunique() == 2


def test_dvc_redoes_only_what_changed_and_shows_the_difference(small):
    before = written(small, "runs/**/*.safetensors") | written(small, "runs/**/*.npz")
    (small / "params.yaml").write_text(SMALL.replace("threshold: 0.5", "threshold: 0.05"))
    assert "Stage 'data' didn't change" in shell(small, "dvc repro")
    assert written(small, "runs/**/*.safetensors") | written(small, "runs/**/*.npz") == before
    changes = json.loads(shell(small, "dvc metrics diff --json"))["reports/metrics.json"]
    assert changes["LOG1D-f256-e60-s0.unfiltered.segment_error_rate"]["diff"] != 0
    shell(small, "dvc plots diff")
    assert "LOG1D-f256-e60-s0" in (small / "dvc_plots/index.html").read_text()


def test_a_clone_pulls_the_results_and_retrains_nothing(small, tmp_path):
    shell(small, f"dvc remote add -d store '{tmp_path / 'store'}' && {COMMIT} && dvc push")
    shell(tmp_path, f"git clone -q '{small}' clone")
    clone = tmp_path / "clone"
    shell(clone, "dvc pull")
    before = written(clone, "runs/**/*.*")
    shell(clone, SNAKEMAKE)
    assert before and written(clone, "runs/**/*.*") == before
    assert mlflow_runs(clone)[1]["LOG1D-f256-e60-s0"].data.metrics["epoch"] == 60
    moved = clone.rename(tmp_path / "moved")
    shell(moved, SNAKEMAKE)
    client, runs = mlflow_runs(moved)
    assert "checkpoint.pt" in {file.path for file in client.list_artifacts(runs["LOG1D-f256-e60-s0"].info.run_id)}
    assert not clone.exists()


def test_prune_removes_only_what_the_settings_no_longer_need(small):
    (small / "runs/my notes").mkdir()
    (small / "params.yaml").write_text(SMALL.replace("LOG1D", "RAW1D"))
    data = written(small, "data/study/**/*.*")
    shell(small, "echo n | rawsed prune")
    assert len(list(small.glob("runs/*"))) == 2
    shell(small, "rawsed prune --yes")
    assert [path.name for path in small.glob("runs/*")] == ["my notes"]
    assert written(small, "data/study/**/*.*") == data and not mlflow_runs(small)[1]
