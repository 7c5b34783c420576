"""Running studies with the real tools."""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from rawsed.mlflow_runs import STUDY_EXPERIMENT, Experiment
from tests.conftest import ROOT, rawsed_cli

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
SNAKEMAKE = "snakemake --cores 2 all"
TINY = "preset: smoke\nruns: [LOG1D-256]\ncontinued_runs: []\nevaluation: {conditions: [unfiltered]}\n"


def shell(folder, command, status=0):
    result = subprocess.run(
        command, shell=True, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False
    )
    assert result.returncode == status, (result.stdout + result.stderr)[-4000:]
    return result.stdout + result.stderr


def needs_namespaces(options):
    if subprocess.run(["unshare", options, "true"], check=False).returncode:
        pytest.skip("user namespaces are not allowed")


def new_study(folder, params):
    rawsed_cli("init", folder, "--overwrite")
    (folder / "params.yaml").write_text(params)
    return folder


def with_released_study(folder):
    """Put the params.yaml, runs and MLflow store that release 0.1.0 wrote into the folder."""
    with tarfile.open(ROOT / "tests/stored/study-0.1.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def written(folder, pattern):
    return {path: path.stat().st_mtime_ns for path in folder.glob(pattern)}


def contents(folder, pattern):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(pattern)}


def stopped_when(folder, pattern, cores=1):
    """Start the study, and freeze all its processes at a moment when a file matches `pattern`."""
    command = ["snakemake", "--cores", str(cores), "all"]
    study = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, start_new_session=True)
    while study.poll() is None:
        if any(folder.glob(pattern)):
            os.killpg(study.pid, signal.SIGSTOP)
            time.sleep(0.05)
            if any(folder.glob(pattern)):
                return study
            os.killpg(study.pid, signal.SIGCONT)
        time.sleep(0.002)
    raise AssertionError(f"the study ended before {pattern} was seen")


def kill(study):
    os.killpg(study.pid, signal.SIGKILL)
    study.wait()


def mlflow_runs(folder):
    with chdir(folder):
        experiment = Experiment(STUDY_EXPERIMENT)
        return experiment.client, {run.info.run_name: run for run in experiment.client.search_runs([experiment.id])}


@contextmanager
def opened(report):
    """The page, which must log no error and ask for nothing outside itself."""
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=browser).new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on(
            "request", lambda request: request.url.startswith(("data:", report.as_uri())) or faults.append(request.url)
        )
        page.goto(report.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        yield page
        assert not faults
