"""Complete each run in MLflow from its folder, creating it if it was trained elsewhere."""

import json
from pathlib import Path
from typing import Any

from rawsed.files import write_json
from rawsed.mlflow_runs import STUDY_EXPERIMENT, Experiment


def run(output: Path, runs: list[dict[str, Any]]) -> None:
    experiment = Experiment(STUDY_EXPERIMENT)
    ids = {}
    for stamp in output.parent.glob("*"):
        stamp.unlink()
    for described in runs:
        folder = Path(described["folder"])
        tracked = experiment.run(folder.name, **described["tracking"])
        facts = json.loads((folder / "facts.json").read_text())
        tracked.set_tags({name: str(value) for name, value in facts.items()})
        tracked.log_epochs(json.loads((folder / "history.json").read_text()))
        for condition, metrics in json.loads(Path(described["evaluation"]).read_text())["metrics"].items():
            tracked.log_metrics({f"{condition}/{name}": value for name, value in metrics.items()})
        tracked.attach(folder / "checkpoint.pt", folder / "model.safetensors", Path(described["evaluation"]))
        tracked.finish()
        ids[described["name"]] = tracked.id
    write_json(output, ids)
