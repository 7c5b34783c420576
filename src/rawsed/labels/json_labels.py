"""Events from JSON: JAMS files, Scaper's among them, and batdetect2's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from rawsed.errors import InputError
from rawsed.labels.delimited import NotLabelsError
from rawsed.labels.numbers import LATEST_SECOND
from rawsed.labels.table import COLUMNS, Event, Labels, event_table

_EVENT_NAMESPACES = ("scaper", "sound_event", "tag_", "segment_open")


@contextmanager
def _naming_faults(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}: cannot be read as {kind}: the field {error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as {kind}: {error}") from error


def _check_times(onset: float, offset: float, number: int) -> None:
    if not 0 <= onset <= offset <= LATEST_SECOND:
        raise ValueError(f"event {number} runs from {onset} to {offset}")


def _observations(content: Any, recording: str) -> Iterator[tuple[Event, Any]]:
    """The events of the file's one annotation of events, each with its confidence. Backgrounds are left out.

    The jams package refuses Scaper's namespaces unless Scaper is imported, and its retired one even then.
    """
    annotations = [one for one in content["annotations"] if one["namespace"].startswith(_EVENT_NAMESPACES)]
    if len(annotations) != 1:
        raise ValueError(f"it has {len(annotations)} annotations of events, not one")
    for number, observation in enumerate(annotations[0]["data"], 1):
        onset = float(observation["time"])
        offset = onset + float(observation["duration"])
        _check_times(onset, offset, number)
        value = observation["value"]
        if not isinstance(value, dict):
            yield (recording, onset, offset, str(value)), observation.get("confidence")
        elif value.get("role") != "background":  # Scaper's confidence is always 1
            yield (recording, onset, offset, str(value["label"])), None


def jams_events(path: Path, text: str, recording: str) -> list[Event]:
    with _naming_faults(path, "JAMS"):
        return [event for event, _ in _observations(json.loads(text), recording)]


def _with_known_columns(rows: list[dict[str, Any]]) -> pd.DataFrame:
    if not rows:
        return event_table()
    events = pd.DataFrame(rows).dropna(axis="columns", how="all")
    return events.astype(dict.fromkeys(events.columns.difference(["filename", "event_label"]), float))


def _read_jams(content: Any, recording: str) -> Labels:
    rows = [
        dict(zip(COLUMNS, event, strict=True)) | {"confidence": score if isinstance(score, int | float) else None}
        for event, score in _observations(content, recording)
    ]
    return Labels(_with_known_columns(rows), [recording], notes=["JAMS"], implied_names=frozenset([recording]))


def _calls(recording: Any) -> Iterator[dict[str, Any]]:
    """A row for each of batdetect2's calls in one recording.

    It gives real times and frequencies. For a time-expanded file, they are converted to those in the file.
    """
    slowed = float(recording.get("time_exp") or 1)
    for number, call in enumerate(recording["annotation"], 1):
        onset, offset = (slowed * float(call[key]) for key in ("start_time", "end_time"))
        _check_times(onset, offset, number)
        row = dict(zip(COLUMNS, (str(recording["id"]), onset, offset, str(call["class"] or "")), strict=True))
        row["confidence"] = call.get("det_prob")
        for side in ("low", "high"):
            if f"{side}_freq" in call:
                row[f"{side}_hz"] = float(call[f"{side}_freq"]) / slowed
        yield row


def _read_batdetect2(recordings: list[Any]) -> Labels:
    events = _with_known_columns([row for recording in recordings for row in _calls(recording)])
    note = "batdetect2's JSON; file = 'id', onset = 'start_time', offset = 'end_time', label = 'class'"
    files = list(dict.fromkeys(str(recording["id"]) for recording in recordings))
    return Labels(events, files, notes=[note])


def read_json(path: Path, text: str, recording: str) -> Labels:
    with _naming_faults(path, "JSON"):
        content = json.loads(text)
    listed = content if isinstance(content, list) else [content]
    if listed and all(isinstance(one, dict) and "annotation" in one for one in listed):
        with _naming_faults(path, "batdetect2's JSON"):
            return _read_batdetect2(listed)
    if path.suffix.lower() == ".jams" or (isinstance(content, dict) and "annotations" in content):
        with _naming_faults(path, "JAMS"):
            return _read_jams(content, recording)
    raise NotLabelsError(f"{path}: is not a label file: it is JSON, but neither JAMS nor batdetect2's")
