"""Training and scoring the runs that are missing, each in processes of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.accuracy.run import Run
from benchmarks.accuracy.splits import training_part
from benchmarks.accuracy.tasks import TASKS
from rawsed.errors import to_stderr

_PROJECT = Path(__file__).resolve().parents[2]


def _environment() -> dict[str, str]:
    """One thread, and import paths that still hold in another working folder."""
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    paths = [str(Path(path).resolve()) for path in (*given, _PROJECT)]
    return os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(paths)}


@dataclass(frozen=True)
class Runner:
    data: Path
    out: Path
    encoders: Mapping[str, Path]  # by the option that named each

    def _data_options(self, run: Run) -> list[str]:
        folder = TASKS[run.task].folder
        if not folder:
            return [f"--bank={self.data / 'soundbank'}"]
        part = training_part(self.data / folder, run.split, self.out)
        return [f"--audio={part.audio}", f"--labels={part.labels}"]

    def _train_options(self, run: Run) -> list[str]:
        options = self._data_options(run)
        options += [f"--out={run.model_path(self.out)}", f"--model={run.model}", f"--seed={run.seed}"]
        options += ["--device=cpu", "--threads=1", f"--{run.unit}={run.length:g}"]
        options += [f"--settings={setting}" for setting in run.settings]
        if encoder := TASKS[run.task].encoder:
            options.append(f"--encoder={self.encoders[encoder]}")
        return options

    def _call(self, run: Run, module: str, arguments: Sequence[str]) -> None:
        with run.log_path(self.out).open("a") as log:
            command = [sys.executable, "-m", module, *arguments]
            subprocess.run(command, stdout=log, stderr=log, cwd=self.out, env=_environment(), check=True)

    def _complete(self, run: Run) -> bool:
        """Whether the run succeeded."""
        try:
            if not run.model_path(self.out).exists():
                to_stderr(f"Training {run.name}")
                self._call(run, "rawsed", ["train", *self._train_options(run)])
            to_stderr(f"Scoring {run.name} on {run.split} data")
            self._call(run, "benchmarks.accuracy.score", [str(self.data), str(self.out), run.model_dump_json()])
        except subprocess.CalledProcessError:
            to_stderr(f"Failed: see {run.log_path(self.out)}")
            return False
        return True

    def complete_all(self, runs: Sequence[Run], jobs: int) -> bool:
        """Do what is missing, longest first. One run's failure does not stop the others."""
        self.out.mkdir(parents=True, exist_ok=True)
        missing = [run for run in runs if not run.outcome_path(self.out).exists()]
        missing.sort(key=lambda run: (run.length, TASKS[run.task].minutes), reverse=True)
        with ThreadPoolExecutor(jobs) as pool:
            successes = list(pool.map(self._complete, missing))
        return all(successes)
