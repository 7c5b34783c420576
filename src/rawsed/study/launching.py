"""What the Snakemake rules need from a plan."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rawsed.errors import InputError
from rawsed.files import digest, write_json, write_text
from rawsed.study import safekeeping
from rawsed.study.job_graph import DOWNLOADS, OUTPUTS, STAGES, Job
from rawsed.study.keys import WORK
from rawsed.study.params import load_settings
from rawsed.study.plan import Plan

RULES = Path(__file__).with_name("workflow")
_COUNT_GPUS = "from rawsed.models.devices import usable_gpus; print(len(usable_gpus()))"


def count_gpus() -> int:
    """The GPUs that jobs on this host can use, by the jobs' own test.

    That imports torch, which would slow every call of Snakemake. So it runs only if the driver lists a card, and its
    answer is kept until the cards, the driver or torch change.
    """
    if not shutil.which("nvidia-smi"):
        return 0
    query = ["nvidia-smi", "--query-gpu=uuid,driver_version", "--format=csv,noheader"]
    cards = subprocess.run(query, capture_output=True, text=True, check=False)
    if cards.returncode or not cards.stdout.strip():
        return 0
    setting = digest(cards.stdout, os.environ.get("CUDA_VISIBLE_DEVICES"), sys.executable, version("torch"))
    known = WORK / "gpus" / setting
    if not known.exists():
        answer = subprocess.run([sys.executable, "-c", _COUNT_GPUS], stdout=subprocess.PIPE, text=True, check=True)
        if not int(answer.stdout):  # asked again next time, so that the reason is shown again
            return 0
        write_text(known, answer.stdout)
    return int(known.read_text())


def plan_study(params: Path, overrides: Mapping[str, Any]) -> Plan:
    settings = load_settings(params, overrides)
    try:
        return Plan(settings)
    except InputError as error:
        raise InputError(f"{params}: {error}") from error


class Study:
    def __init__(self, params: str, overrides: Mapping[str, Any]) -> None:
        try:
            safekeeping.restore()
            self.plan = plan_study(Path(params), overrides)
        except (InputError, OSError) as error:
            sys.exit(f"Error: {error}")
        self._lock = FileLock(WORK / "locks" / "study", timeout=0, thread_local=False)

    def needs(self, rule: str, wrap: Callable[[str], Any] = str) -> Callable[[Any], list[Any]]:
        """The input function of that rule. A cluster node plans afresh, so later edits can hide its job from it."""

        def inputs(wildcards: Any) -> list[Any]:
            job = self.plan.jobs.get(OUTPUTS[rule].format(job=wildcards.job))
            return [wrap(path) for path in self._still_needed(job)] if job else []

        return inputs

    def _still_needed(self, job: Job) -> list[str]:
        """A finished job needs no download. Otherwise one that Snakemake starts for another job would redo it."""
        finished = Path(job.output).exists()
        return [path for path in job.needs if not (finished and self.plan.jobs[path].rule in DOWNLOADS)]

    @staticmethod
    def arguments_file(output: str) -> str:
        return os.fspath(WORK / "jobs" / f"{digest(output)}.json")

    def lock(self) -> None:
        """The lock dies with the process, so a crash leaves nothing to clear."""
        try:
            self._lock.acquire()
        except Timeout:
            sys.exit("Error: another study is running in this folder")

    def start(self) -> None:
        """Fix each job's arguments against later edits of the settings."""
        try:
            self.lock()
            safekeeping.release()
            for output, job in self.plan.jobs.items():
                write_json(Path(self.arguments_file(output)), asdict(job))
        except OSError as error:
            sys.exit(f"Error: {error}")

    def write_stage_lists(self, folder: str) -> None:
        """List each stage's outputs, so that DVC sees a change in anything that they depend on."""
        for stage in STAGES:
            write_text(Path(folder, f"{stage}.txt"), "\n".join(self.plan.outputs(stage)) + "\n")
