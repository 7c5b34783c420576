"""Event tables as Python users get and give them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from rawsed.errors import InputError
from rawsed.labels.table import COLUMNS, OPTIONAL_COLUMNS, Labels, event_table


def with_attrs(events: pd.DataFrame, recordings: Iterable[str], ignored: pd.DataFrame | None = None) -> pd.DataFrame:
    """The table, with what its rows cannot say in its `attrs`."""
    with_events = set(events.filename)
    events.attrs["empty_recordings"] = [name for name in recordings if name not in with_events]
    events.attrs["ignored"] = [] if ignored is None else list(ignored[COLUMNS].itertuples(index=False, name=None))
    return events


def as_labels(table: pd.DataFrame, name: Path) -> Labels:
    """Check a table that `name` stands for in messages. A row with no times lists a recording without events."""
    if missing := [column for column in COLUMNS if column not in table]:
        raise InputError(f"{name}: has no column {missing[0]}; it needs {', '.join(COLUMNS)}")
    numbers = ["onset", "offset", *(column for column in OPTIONAL_COLUMNS if column in table)]
    for column in numbers:
        if table[column].infer_objects().dtype.kind not in "iuf" and table[column].notna().any():
            raise InputError(f"{name}: its column {column} should hold numbers")
    events = table[["filename", "event_label", *numbers]].astype(dict.fromkeys(numbers, float))
    is_event = events.onset.notna() | events.offset.notna() | events.event_label.notna()
    in_order = (events.onset >= 0) & (events.onset <= events.offset) & np.isfinite(events.offset)
    if (faulty := events.filename.isna() | (is_event & ~in_order)).any():
        cause = "needs a file name, an onset from 0 and an offset that is not before it"
        raise InputError(f"{name}: row {events.index[faulty][0]} {cause}")
    labels = [("" if pd.isna(label) else str(label)) for label in events.event_label]
    events = events.assign(filename=list(map(str, events.filename)), event_label=labels)
    files = list(dict.fromkeys([*events.filename, *table.attrs.get("empty_recordings", [])]))
    rows = events[is_event.to_numpy()][[*COLUMNS, *numbers[2:]]].reset_index(drop=True)
    return Labels(rows if len(rows) else event_table(), files, event_table(table.attrs.get("ignored", [])))
