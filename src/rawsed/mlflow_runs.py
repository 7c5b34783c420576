"""MLflow runs on SQLite in the working folder, or on the server that MLFLOW_TRACKING_URI names."""

import logging
import os
import re
import sqlite3
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock

from rawsed.errors import InputError
from rawsed.files import atomic, text_name

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils.git_utils import get_git_commit

logging.getLogger("mlflow").setLevel(logging.WARNING)
STUDY_EXPERIMENT = "rawsed-study"
_DATABASE = Path("mlflow.db")
_ARTIFACTS = Path("mlruns")
_MOST_PER_BATCH = 1000
_ADDRESS_MARKS = "[?#%]"
_OPENS_ON_RUNS = {"mlflow.experimentKind": "custom_model_development"}  # and not on the UI's language-model pages


def code_versions() -> dict[str, str]:
    commit = get_git_commit(".")
    return {"rawsed": version("rawsed")} | ({"git_commit": commit} if commit else {})


def can_log_in(folder: Path) -> bool:
    """Whether a store can be kept in the folder. A server needs none."""
    present = [path for path in (folder / _DATABASE, folder / _ARTIFACTS) if path.exists()]
    is_writable = all(os.access(path, os.W_OK) for path in (folder, *present))
    has_utf8_name = text_name(folder.resolve()) == os.fspath(folder.resolve())
    return bool(_server()) or (is_writable and has_utf8_name)


def _server() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI")


def _follow_move(database_file: Path, experiment: str, old: str, new: str) -> None:
    """MLflow stores artifact paths absolute and has no call to change them."""
    with closing(sqlite3.connect(database_file, timeout=60)) as database, database:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            change = f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?"
            database.execute(change, (old, new, experiment))


def _sqlite_address(file: Path) -> str:
    """SQLAlchemy may take ?, # or % in a folder's name for part of an address, so such a name is kept out of it."""
    whole = os.fspath(file.resolve())
    return f"sqlite:///{os.path.relpath(whole) if re.search(_ADDRESS_MARKS, whole) else whole}"


def _artifact_address(folder: Path) -> str:
    whole = folder.resolve()
    return whole.as_uri() if re.search(_ADDRESS_MARKS, os.fspath(whole)) else os.fspath(whole)


def _create_database(folder: Path) -> None:
    """MLflow cannot open a database whose creation was cut short, so it gets its name when it is whole and closed."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore  # a server's client does not need it

    with atomic(folder / _DATABASE) as partial:
        SqlAlchemyStore(_sqlite_address(partial), _artifact_address(folder / _ARTIFACTS)).engine.dispose()


class Experiment:
    def __init__(self, name: str, folder: Path = Path()) -> None:
        server = _server()
        here = None if server else _artifact_address(folder / _ARTIFACTS / name)
        # Processes that create the database or the experiment at the same moment crash.
        with FileLock(folder / _ARTIFACTS / ".lock") if os.access(folder, os.W_OK) else nullcontext():
            try:
                if not server and not (folder / _DATABASE).exists():
                    _create_database(folder)
                self.client = MlflowClient(server or _sqlite_address(folder / _DATABASE))
                found = self.client.get_experiment_by_name(name)
            except MlflowException as error:
                store = "MLFLOW_TRACKING_URI" if server else _DATABASE
                raise InputError(f"{store}: MLflow cannot use it ({error.message})") from error
            if found and found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            self.id = found.experiment_id if found else self.client.create_experiment(name, here, _OPENS_ON_RUNS)
            if found and here and found.artifact_location != here:
                _follow_move(folder / _DATABASE, self.id, found.artifact_location, here)

    def delete_runs(self, keys: Collection[str]) -> None:
        for key in keys:
            for found in self.client.search_runs([self.id], f"tags.key = '{key}'"):
                self.client.delete_run(found.info.run_id)

    def run(
        self, key: str, name: str, params: Mapping[str, Any], tags: Mapping[str, str], afresh: bool = False
    ) -> "TrackedRun":
        """The newest run with this key. One is created if there is none, or if `afresh` is set and that has curves."""
        found = next(iter(self.client.search_runs([self.id], f"tags.key = '{key}'", max_results=1)), None)
        if found is None or (afresh and found.data.metrics):
            found = self.client.create_run(
                self.id, tags={"key": key, **tags, **code_versions()}, run_name=text_name(name)
            )
        if not found.data.params:
            known = [Param(one, text_name(str(value))) for one, value in params.items() if value is not None]
            self.client.log_batch(found.info.run_id, params=known)
        return TrackedRun(self.client, found.info.run_id)


class TrackedRun:
    def __init__(self, client: Any, run_id: str) -> None:
        self.client = client
        self.id = run_id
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

    def set_tags(self, tags: Mapping[str, str]) -> None:
        self.client.log_batch(self.id, tags=[RunTag(name, value) for name, value in tags.items()])

    def attach(self, *paths: Path) -> None:
        for path in paths:
            self.client.log_artifact(self.id, os.fspath(path))

    def attach_bytes(self, name: str, content: bytes) -> None:
        with tempfile.TemporaryDirectory(prefix="rawsed-") as folder:
            file = Path(folder, text_name(name))
            file.write_bytes(content)
            self.attach(file)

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
