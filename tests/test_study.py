"""The study through the real Snakemake, DVC, MLflow and a browser."""

import json
from contextlib import chdir

import pandas as pd
import pytest
import torch

import rawsed
from tests.conftest import write_recordings
from tests.studies import SNAKEMAKE, contents, mlflow_runs, new_study, opened, shell

HOSTILE = "=<img src=x onerror=alert(1)>$\\x$"


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    folder = new_study(tmp_path_factory.mktemp("smoke study"), "preset: smoke\n")
    shell(folder, SNAKEMAKE)
    return folder


def test_results_hold_every_run_and_condition(smoke):
    results = pd.read_csv(smoke / "reports/results.csv")
    thesis = results[results.frame <= 256]
    assert len(thesis.groupby(["model", "frame", "epochs"])) == 14
    assert (thesis.groupby(["model", "frame", "epochs"]).condition.nunique() == 4).all()
    assert set(results[results.model == "MULTISCALE"].condition) == {
        *("FixThr", "FixGap", "VarThr", "VarGap", "FixGapAug", "VarGapAug"),
        *(f"stage_{stage}" for stage in range(4)),
    }
    assert results.value.notna().all() and set(results.sounds) == {"synthetic"}
    for name in (*(f"table_5.{number}" for number in range(1, 11)), "multiscale_table_2"):
        assert (
            len(pd.read_csv(smoke / f"reports/tables/{name}.csv")) and (smoke / f"reports/tables/{name}.tex").exists()
        )
    assert pd.read_csv(smoke / "reports/tables/multiscale_table_2.csv").event_f1_macro_published[3] == 0.317
    (filters,) = smoke.glob("reports/filters/RAW2D-f256-e3-s0_layer_1.tsv")
    (model,) = smoke.glob("runs/RAW2D-f256-e3-*/model.safetensors")
    kernel = rawsed.load(model).network.front_end.stem.weight[0, 0].tolist()
    assert pd.read_csv(filters, sep="\t", header=None).iloc[0].tolist() == pytest.approx(kernel[::-1])


def test_mlflow_has_one_complete_run_per_model(smoke):
    client, runs = mlflow_runs(smoke)
    assert len(runs) == 20 and {run.info.status for run in runs.values()} == {"FINISHED"}
    run = runs["RAW2D-f256-e3-s0"]
    assert (run.data.params["model"], run.data.params["frame"]) == ("RAW2D", "256")
    assert {"data_version", "code_version"} <= set(run.data.tags) and "lowpass/psds1" in run.data.metrics
    with chdir(smoke):
        assert [point.step for point in client.get_metric_history(run.info.run_id, "train_loss")] == [1, 2, 3]
        assert {"checkpoint.pt", "RAW2D-f256-e3-s0.png"} <= {
            file.path for file in client.list_artifacts(run.info.run_id)
        }


def test_logx_learns_from_the_bank_as_the_command_does(smoke, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (bank,) = smoke.glob("data/study/bank-*")
    (model,) = smoke.glob("runs/LOGX-*/model.safetensors")
    settings = {"steps_per_epoch": 1, "post_processing": "none"}
    trained = rawsed.train(bank=bank, sample_rate=24_000, frame=960, width=16, epochs=2, settings=settings, threads=1)
    assert all(map(torch.equal, trained.network.parameters(), rawsed.load(model).network.parameters()))


def test_the_report_opens_offline_and_sorts(smoke):
    assert (smoke / "reports/report.html").stat().st_size < 25e6
    with opened(smoke / "reports/report.html") as page:
        assert "synthetic" in page.inner_text(".caution")
        verdicts = page.locator(".verdict").all()
        assert len(verdicts) == 3 and all(verdict.bounding_box()["y"] < 600 for verdict in verdicts)
        page.wait_for_function("document.querySelector('audio').duration > 9")
        table = page.locator("h3:has-text('Table 5.1:') + div")
        table.get_by_role("button", name="frame").click()
        frames = list(map(int, table.locator("td:nth-child(2)").all_inner_texts()))
        assert frames == sorted(frames, reverse=True)


def test_a_second_call_does_nothing_and_a_mistake_stops_before_any_job(smoke):
    assert "Nothing to be done" in shell(smoke, SNAKEMAKE)
    assert "training.epocs is not a setting" in shell(smoke, f"{SNAKEMAKE} --config 'training={{epocs: 3}}'", status=1)


def test_dvc_records_the_smoke_study_without_redoing_it(smoke):
    before = contents(smoke, "runs/**/*.*")
    assert shell(smoke, "dvc repro").count("Nothing to be done") == 3
    assert contents(smoke, "runs/**/*.*") == before
    assert shell(smoke, "dvc repro").count("didn't change") == 3


def test_custom_recordings_whose_labels_look_like_markup(tmp_path):
    for seed, split in enumerate(("train", "test")):
        _, labels = write_recordings(tmp_path / split, 5, seed=seed)
        labels.write_text(labels.read_text().replace("low", HOSTILE))
    sources = ", ".join(
        f"{split}_audio: {split}/recordings, {split}_labels: {split}/labels.tsv" for split in ("train", "test")
    )
    params = f"preset: custom\nruns: [LOG2D-256]\ncontinued_runs: []\ntraining: {{epochs: 3}}\nsources: {{{sources}}}\n"
    shell(new_study(tmp_path, params), SNAKEMAKE)
    metrics = json.loads((tmp_path / "reports/metrics.json").read_text())
    assert metrics["sounds"] == "recorded" and metrics["LOG2D-f256-e3-s0"]["unfiltered"]["psds_thesis"] > 0.5
    with opened(tmp_path / "reports/report.html") as page:
        assert page.get_by_role("button", name=HOSTILE).count() == 1
        assert page.inner_text(".answers").count("Not asked") == 3
