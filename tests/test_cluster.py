"""A study on shared machines: Slurm, an MLflow server and several GPUs."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, nullcontext, suppress

import pytest
import requests
import torch
from mlflow import MlflowClient

from rawsed import InputError
from rawsed.mlflow_runs import Experiment
from rawsed.study.gpus import claim_device
from rawsed.study.tracking import EXPERIMENT
from tests.conftest import ROOT
from tests.studies import ENVIRONMENT, SNAKEMAKE, TINY, new_study, shell, written


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def mlflow_server(tmp_path_factory):
    address = free_address()
    command = f"mlflow server --host 127.0.0.1 --port {address.rpartition(':')[2]} --workers 1".split()
    environment = ENVIRONMENT | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(
        command, cwd=tmp_path_factory.mktemp("server"), env=environment, start_new_session=True
    ) as server:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"{address}/health", timeout=60)
                break
            time.sleep(0.3)
        yield address
        os.killpg(server.pid, signal.SIGKILL)


def test_jobs_log_to_the_server_that_the_environment_names(mlflow_server, tmp_path, monkeypatch):
    study = new_study(tmp_path, TINY)
    shell(study, f"MLFLOW_TRACKING_URI={mlflow_server} {SNAKEMAKE}")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    client = MlflowClient()
    (run,) = client.search_runs([client.get_experiment_by_name(EXPERIMENT).experiment_id])
    assert run.info.status == "FINISHED" and run.data.metrics["epoch"] == 2 and "unfiltered/psds1" in run.data.metrics
    assert "checkpoint.pt" in {file.path for file in client.list_artifacts(run.info.run_id)}
    assert not (study / "mlflow.db").exists()
    before = written(study, "runs/**/*.*")
    shell(study, SNAKEMAKE)
    assert (study / "mlflow.db").exists() and written(study, "runs/**/*.*") == before


def test_a_server_that_is_down_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", free_address())
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(InputError, match="MLFLOW_TRACKING_URI: MLflow cannot use it"):
        Experiment(EXPERIMENT)


def test_each_job_gets_its_own_gpu_until_they_have_to_share(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    with ExitStack() as jobs:
        with claim_device(tmp_path) as first:
            assert (first.index, jobs.enter_context(claim_device(tmp_path)).index) == (0, 1)
        assert [jobs.enter_context(claim_device(tmp_path)).index for _ in range(3)] == [0, 0, 1]


def test_the_study_runs_through_slurm(tmp_path):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    if (
        not shutil.which("slurmd")
        or subprocess.run(["unshare", "--net", "--pid", "--fork", "true"], check=False).returncode
    ):
        pytest.skip("needs Slurm and root")
    study = new_study(tmp_path, TINY)
    polling = "--slurm-status-command squeue --slurm-init-seconds-before-status-checks 8"
    commands = f"snakemake --profile profiles/slurm {polling} all && squeue -h -t all -o %T/%m/%l > jobs"
    shell(study, f"timeout 300 {ROOT}/tests/single_node_slurm.sh sh -c '{commands}'")
    jobs = (study / "jobs").read_text().split()
    assert len(jobs) == 9 and all(job.startswith("COMPLETED") for job in jobs) and "COMPLETED/8000M/2-00:00:00" in jobs
    assert "LOG1D-f256-e2-s0" in json.loads((study / "reports/metrics.json").read_text())
