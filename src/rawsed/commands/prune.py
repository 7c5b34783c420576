"""Removing a study's results that its current settings and code no longer lead to."""

import shutil
from collections.abc import Callable
from pathlib import Path

from rawsed.mlflow_runs import STUDY_EXPERIMENT, Experiment
from rawsed.study.keys import WORK
from rawsed.study.launching import Study
from rawsed.study.safekeeping import release


def prune(confirm: Callable[[list[Path]], bool]) -> int:
    """Delete the stale folders if `confirm` agrees, move their MLflow runs to its trash, and count the folders."""
    study = Study("params.yaml", {})
    study.lock()
    wanted = {Path(job.folder) for job in study.plan.jobs.values()}
    runs = {Path(run.folder) for run in study.plan.runs.values()}
    wanted |= {WORK / "resume" / run.name for run in runs}
    parents = [Path("data/study"), Path("data/desed"), Path("runs"), WORK / "resume", *runs]
    stale = sorted(path for parent in parents for path in parent.glob("*-" + "[0-9a-f]" * 10) if path not in wanted)
    if not stale or not confirm(stale):
        return 0
    for folder in stale:
        shutil.rmtree(folder)
    release()
    Experiment(STUDY_EXPERIMENT).delete_runs({folder.name for folder in stale})
    return len(stale)
