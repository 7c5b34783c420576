"""Events from JAMS files, Scaper's among them."""

import json
from pathlib import Path

from rawsed.errors import InputError
from rawsed.labels.delimited import LATEST_SECOND
from rawsed.labels.table import Event, Labels

_EVENT_NAMESPACES = ("scaper", "sound_event", "tag_", "segment_open")


def read_jams(path: Path, text: str, recording: str) -> Labels:
    return Labels.of(jams_events(path, text, recording), [recording])


def jams_events(path: Path, text: str, recording: str) -> list[Event]:
    """Read the file's one annotation of events, without backgrounds.

    The jams package refuses Scaper's namespaces unless Scaper is imported, and its retired one even then.
    """
    events: list[Event] = []
    try:
        annotations = [one for one in json.loads(text)["annotations"] if one["namespace"].startswith(_EVENT_NAMESPACES)]
        if len(annotations) != 1:
            raise ValueError(f"it has {len(annotations)} annotations of events, not one")
        for number, observation in enumerate(annotations[0]["data"], 1):
            value, onset, duration = observation["value"], float(observation["time"]), float(observation["duration"])
            if not 0 <= onset <= onset + duration <= LATEST_SECOND:
                raise ValueError(f"observation {number} has time {onset} and duration {duration}")
            if not isinstance(value, dict):
                events.append((recording, onset, onset + duration, str(value)))
            elif value.get("role") != "background":
                events.append((recording, onset, onset + duration, str(value["label"])))
    except KeyError as error:
        raise InputError(f"{path}: cannot be read as JAMS: the field {error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as JAMS: {error}") from error
    return events
