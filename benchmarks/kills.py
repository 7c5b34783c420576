"""Kill a small study at 20 random moments, and compare it with an undisturbed one: python -m benchmarks.kills"""

import json
import random
import subprocess
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

from benchmarks.timing import timed
from tests.studies import ENVIRONMENT, SNAKEMAKE, contents, kill, mlflow_runs, new_study, shell

KILLS = 20
PARAMS = """preset: smoke
runs: [RAW2D-256, MULTISCALE, LOGX]
continued_runs: [RAW2D-256]
training: {epochs: 30, continued_epochs: 45}
multiscale: {epochs: [4, 4, 2, 2]}
own_models: {epochs: 10}
evaluation: {conditions: [unfiltered]}
"""


def outcome(folder):
    """Every weight and metric, and each MLflow run's status and losses."""
    client, runs = mlflow_runs(folder)
    with chdir(folder):
        tracked = [
            (name, run.info.status, [point.value for point in client.get_metric_history(run.info.run_id, "train_loss")])
            for name, run in sorted(runs.items())
        ]
        count = len(client.search_runs([run.info.experiment_id for run in runs.values()]))
    return contents(folder, "runs/*/model.safetensors"), contents(folder, "reports/results.csv"), tracked, count


def running_jobs(folder):
    """The kinds of job that are running in that study."""
    listed = subprocess.run(["pgrep", "-af", "rawsed.study.jobs"], capture_output=True, text=True, check=False).stdout
    files = {folder / line.split()[-1] for line in listed.splitlines()}
    return {json.loads(file.read_text())["module"] for file in files if file.exists()}


def main(scratch):
    undisturbed = new_study(scratch / "undisturbed", PARAMS)
    seconds = timed(lambda: shell(undisturbed, SNAKEMAKE))[0]
    expected, moments, kills, hit = outcome(undisturbed), random.Random(0), 0, Counter()
    while kills < KILLS:
        folder, status = new_study(scratch / f"from kill {kills}", PARAMS), None
        while status is None:
            study = subprocess.Popen(SNAKEMAKE.split(), cwd=folder, env=ENVIRONMENT, start_new_session=True)
            try:
                status = study.wait(moments.uniform(0, seconds / 4) if kills < KILLS else None)
            except subprocess.TimeoutExpired:
                hit.update(running_jobs(folder) or ["no job"])
                kill(study)
                kills += 1
        assert status == 0 and outcome(folder) == expected, f"the study differs after {kills} kills"
        print(f"After {kills} kills: the same weights, metrics and MLflow runs. Hit so far: {dict(hit)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
