"""MLflow runs on SQLite in the working folder, or on the server that MLFLOW_TRACKING_URI names."""

import logging
import os
import re
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock

from rawsed.errors import InputError
from rawsed.files import atomic

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.git_utils import get_git_commit

logging.getLogger("mlflow").setLevel(logging.WARNING)
_DATABASE, _ARTIFACTS = Path("mlflow.db"), Path("mlruns")
_MOST_PER_BATCH = 1000
_OPENS_ON_RUNS = {"mlflow.experimentKind": "custom_model_development"}  # and not on the UI's language-model pages


def code_versions() -> dict[str, str]:
    commit = get_git_commit(".")
    return {"rawsed": version("rawsed")} | ({"git_commit": commit} if commit else {})


def _follow_move(experiment: str, old: str, new: str) -> None:
    """MLflow stores artifact paths absolute and has no call to change them."""
    with closing(sqlite3.connect(_DATABASE, timeout=60)) as database, database:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            change = f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?"
            database.execute(change, (old, new, experiment))


def _client(server: str | None) -> Any:
    if not server and not _DATABASE.exists():
        with atomic(_DATABASE) as partial:  # MLflow cannot open a database whose creation was cut short
            MlflowClient(f"sqlite:///{partial.resolve()}")
    return MlflowClient(server or f"sqlite:///{_DATABASE.resolve()}")


class Experiment:
    def __init__(self, name: str) -> None:
        server = os.environ.get("MLFLOW_TRACKING_URI")
        here = None if server else os.fspath(_ARTIFACTS.resolve() / name)
        # Processes that create the database or the experiment at the same moment crash.
        with FileLock(_ARTIFACTS / ".lock"):
            try:
                self.client = _client(server)
                found = self.client.get_experiment_by_name(name)
            except MlflowException as error:
                store = "MLFLOW_TRACKING_URI" if server else _DATABASE
                raise InputError(f"{store}: MLflow cannot use it ({error.message})") from error
            if found and found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            self.id = found.experiment_id if found else self.client.create_experiment(name, here, _OPENS_ON_RUNS)
            if found and here and found.artifact_location != here:
                _follow_move(self.id, found.artifact_location, here)

    def delete_runs(self, keys: Collection[str]) -> None:
        for key in keys:
            for found in self.client.search_runs([self.id], f"tags.key = '{key}'"):
                self.client.delete_run(found.info.run_id)

    def run(
        self, key: str, name: str, params: Mapping[str, Any], tags: Mapping[str, str], afresh: bool = False
    ) -> "Run":
        """The newest run with this key. One is created if there is none, or if that is finished and `afresh` is set."""
        found = next(iter(self.client.search_runs([self.id], f"tags.key = '{key}'", max_results=1)), None)
        if found is None or (afresh and found.info.status == "FINISHED"):
            found = self.client.create_run(self.id, tags={"key": key, **tags, **code_versions()}, run_name=name)
        if not found.data.params:
            self.client.log_batch(found.info.run_id, params=[Param(one, str(value)) for one, value in params.items()])
        return Run(self.client, found.info.run_id)


class Run:
    def __init__(self, client: Any, run_id: str) -> None:
        self.client, self.id = client, run_id
        self._latest = dict(client.get_run(run_id).data.metrics)

    def log_epochs(self, history: list[dict[str, float]], prefix: str = "") -> None:
        """Log the epochs that the run does not have yet."""
        for record in (new := [one for one in history if one["epoch"] > self._latest.get(f"{prefix}epoch", 0)]):
            self._latest[f"{prefix}epoch"] = record["epoch"]
        self._log((prefix + name, value, int(record["epoch"])) for record in new for name, value in record.items())

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        self._log((name, value, 0) for name, value in metrics.items())

    def _log(self, points: Iterable[tuple[str, float, int]]) -> None:
        now = int(time.time() * 1000)
        # Class names can hold characters that MLflow refuses.
        metrics = (
            Metric(re.sub(r"[^\w\- /]|/(?=/|$)", "_", name)[:250], value, now, step) for name, value, step in points
        )
        while batch := list(islice(metrics, _MOST_PER_BATCH)):
            self.client.log_batch(self.id, metrics=batch)

    def attach(self, *paths: Path) -> None:
        for path in paths:
            self.client.log_artifact(self.id, os.fspath(path))

    def finish(self) -> None:
        if self.client.get_run(self.id).info.status != "FINISHED":
            self.client.set_terminated(self.id)

    @contextmanager
    def running(self) -> Iterator[None]:
        self.client.update_run(self.id, "RUNNING")
        status = "FAILED"
        try:
            yield
            status = "FINISHED"
        finally:
            self.client.set_terminated(self.id, status)
