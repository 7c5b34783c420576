"""A study on shared machines: Slurm, an MLflow server and several GPUs."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path

import pytest
import requests
import torch
from mlflow import MlflowClient

from rawsed import InputError, InputWarning
from rawsed.detection.inference import samples_per_batch
from rawsed.mlflow_runs import STUDY_EXPERIMENT, Experiment
from rawsed.models.devices import choose_device, usable_gpus
from rawsed.models.dispatch import true_float32
from rawsed.study.gpus import claim_device
from rawsed.study.launching import count_gpus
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
    (run,) = client.search_runs([client.get_experiment_by_name(STUDY_EXPERIMENT).experiment_id])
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
        Experiment(STUDY_EXPERIMENT)


def test_the_database_is_closed_before_it_gets_its_name(tmp_path, monkeypatch):
    replace, held = Path.replace, []

    def watched(path, target):
        held.append([link for link in Path("/proc/self/fd").iterdir() if link.resolve() == path.resolve()])
        return replace(path, target)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Path, "replace", watched)
    Experiment(STUDY_EXPERIMENT)
    assert held == [[]]


PYPI_BUILD = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


def simulate_gpus(monkeypatch, capabilities, available=True):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: PYPI_BUILD)
    monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "Tesla")
    monkeypatch.setattr(torch.cuda, "device", nullcontext)


def test_gpus_that_torch_cannot_use_are_passed_over_with_the_remedy(tmp_path, monkeypatch):
    simulate_gpus(monkeypatch, [(6, 1), (7, 0), (8, 9), (13, 0)])
    with pytest.warns(InputWarning, match="no kernels for the Tesla.*cu126"):
        assert usable_gpus() == [2, 3] and choose_device() == torch.device("cuda", 2)
    with pytest.raises(InputError, match=r"cuda:1.*cu126"):
        choose_device("cuda:1")
    simulate_gpus(monkeypatch, [(8, 0)], available=False)
    with pytest.warns(InputWarning, match="Using the CPU"), claim_device(tmp_path) as device:
        assert device.type == "cpu"


def test_other_devices_work_or_are_named():
    assert samples_per_batch(torch.device("mps")) == samples_per_batch(torch.device("cpu"))
    for name in ("gpu", "cuda:99", "meta"):
        with pytest.raises(InputError, match=f"device {name}: cannot be used"):
            choose_device(name)


def test_a_gpus_batches_fit_its_free_memory_and_float32_is_whole(monkeypatch):
    gpu = torch.device("cuda", 0)
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda device: 0)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (4 * 10**9, 8 * 10**9))
    assert samples_per_batch(gpu) == 500_000
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    with true_float32(gpu):
        assert not torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.allow_tf32


def test_the_planner_counts_only_gpus_that_jobs_can_use(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU-1234, 470.1'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
    assert count_gpus() == 0


def test_each_job_gets_its_own_gpu_until_they_have_to_share(tmp_path, monkeypatch):
    simulate_gpus(monkeypatch, [(8, 0)] * 2)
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
    commands = f"snakemake --profile profiles/slurm {polling} all && squeue -h -t all -o %T/%m/%l/%C > jobs"
    shell(study, f"timeout 600 {ROOT}/tests/single_node_slurm.sh sh -c '{commands}'")
    jobs = (study / "jobs").read_text().split()
    assert len(jobs) == 10 and all(job.startswith("COMPLETED") for job in jobs)
    assert {"COMPLETED/8000M/2-00:00:00/1", "COMPLETED/10600M/4:00:00/16"} <= set(jobs)  # whatever this host's cores
    assert "LOG1D-f256-e2-s0" in json.loads((study / "reports/metrics.json").read_text())
