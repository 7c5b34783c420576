"""The runs' files, gathered into long tables."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rawsed.report.planned_run import PlannedRun

SETTING = ["model", "frame", "epochs"]  # runs that share these differ only in their seed


@dataclass
class Run(PlannedRun):
    """A finished run, which reads its files when they are first needed."""

    colour: Any = "black"

    @property
    def identity(self) -> dict[str, Any]:
        return {column: getattr(self, column) for column in [*SETTING, "seed"]}

    @property
    def label(self) -> str:
        return self.name.rpartition("-")[0]

    @cached_property
    def history(self) -> pd.DataFrame:
        return pd.DataFrame(json.loads(Path(self.folder, "history.json").read_text()))

    @cached_property
    def facts(self) -> dict[str, Any]:
        return json.loads(Path(self.folder, "facts.json").read_text())

    @cached_property
    def evaluated(self) -> dict[str, Any]:
        return json.loads(Path(self.evaluation).read_text())

    @property
    def metrics(self) -> dict[str, dict[str, float]]:
        return self.evaluated["metrics"]

    @property
    def details(self) -> dict[str, Any]:
        """Curves, confusions and bootstrap samples on the unfiltered test set. Empty if the run has none."""
        return self.evaluated.get("details", {}).get("unfiltered", {})


def setup_differences(runs: list[Run]) -> dict[str, dict[str, list[str]]]:
    """For the device, the precision and each library in which runs differ, the runs by their value."""
    differences = {}
    for fact in dict.fromkeys(name for run in runs for name in run.facts if name != "parameters"):
        by_value = defaultdict(list)
        for run in runs:
            by_value[run.facts.get(fact, "none")].append(run.name)
        if len(by_value) > 1:
            differences[fact] = dict(by_value)
    return differences


def interval(samples: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(samples, [0.025, 0.975])
    return float(low), float(high)


def gather_curves(runs: list[Run]) -> pd.DataFrame:
    """One row per run and epoch."""
    return pd.DataFrame(
        {"run": run.name} | run.identity | row for run in runs for row in run.history.to_dict("records")
    )


def gather_results(runs: list[Run]) -> pd.DataFrame:
    """One row per run, condition and metric. `low` and `high` bound a 95 % bootstrap interval over the test clips."""
    rows = []
    for run in runs:
        for condition, metrics in run.metrics.items():
            samples = run.details["bootstrap"] if condition == "unfiltered" else {}
            for metric, value in metrics.items():
                low, high = interval(samples[metric]) if metric in samples else (np.nan, np.nan)
                rows.append(
                    run.identity | {"condition": condition, "metric": metric, "value": value, "low": low, "high": high}
                )
    results = pd.DataFrame(rows)
    return results.assign(seed_std=results.groupby([*SETTING, "condition", "metric"]).value.transform("std"))


def headline_metrics(runs: list[Run]) -> dict[str, Any]:
    """Nested by run and condition, without the per-class values."""
    return {
        run.name: {
            condition: {name: round(value, 5) for name, value in metrics.items() if "/" not in name}
            for condition, metrics in run.metrics.items()
        }
        for run in runs
    }
