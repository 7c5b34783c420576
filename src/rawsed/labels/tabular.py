"""From a table and its layout to events."""

import re
from collections.abc import Collection
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from rawsed.errors import InputError
from rawsed.labels.cells import MISSING, Cells
from rawsed.labels.headings import KEYS, RAVEN
from rawsed.labels.layout import PRESENT, UNCERTAIN, Layout
from rawsed.labels.numbers import holds_numbers, read_hertz, read_numbers, read_times
from rawsed.labels.options import NO_COLUMN
from rawsed.labels.table import COLUMNS, OPTIONAL_COLUMNS, Labels, event_table

# Columns that only the recordings can settle. `read_labels` removes them.
IN_SAMPLES = "in_samples"
ENDS_IN = "ends_in"  # the next file, for a Raven selection that runs into it
_ROUNDING_OF_FILE_OFFSET = 0.001
# What a column such as `Valid` may say of a row. An empty cell has not been checked, and counts.
_ACCEPTED = PRESENT | {"", "y", "yes", "t", "present", "x", "ok"}
_REJECTED = {"n", "no", "0", "0.0", "false", "f", "neg", "absent", "not_present", "not present"}
_UNSURE = {UNCERTAIN, "?", "unknown", "unsure", "maybe"}
_NO_EVENT = "nocall"  # BirdNET's label for a recording in which it found nothing
_LIST = re.compile(r"\[.*\]")
_LIST_ITEM = re.compile(r"""(['"])(?P<label>.*?)\1""")


def _names(layout: Layout, recording: str, role: str = "file") -> np.ndarray:
    """Each row's recording, with its folder, and with its site if that tells two recordings apart."""
    cells = layout.cells
    if "file" not in layout.columns:
        return np.full(len(cells.rows), recording, object)
    names = cells.texts(layout.columns[role])
    for place in ("folder", "site"):
        if place in layout.columns:
            pairs = list(zip(cells.texts(layout.columns[place]), names, strict=True))
            if place == "folder" or len(set(pairs)) > len(set(names)):
                names = [_below(folder.replace("\\", "/").rstrip("/"), name) for folder, name in pairs]
    return np.array(names, object)


def _below(folder: str, name: str) -> str:
    return name if folder in ("", ".") or not name or re.search(r"[/\\]", name) else f"{folder}/{name}"


def _times(layout: Layout, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The onsets and offsets within each row's own recording."""
    cells = layout.cells
    times = read_times(cells, layout.time_units)
    by_role = {role: times[column] for role, column in layout.columns.items() if column in times}
    onsets = by_role["onset"]
    offsets = by_role.get("offset", onsets + by_role.get("duration", 0))
    if "file_offset" in by_role:
        starts = by_role["file_offset"]
        cells.refuse_rows(np.isnan(starts) & ~np.isnan(onsets), "the file offset is missing")
        shifted = np.abs(starts - onsets) > _ROUNDING_OF_FILE_OFFSET
        return np.where(shifted, starts, onsets), np.where(shifted, starts + offsets - onsets, offsets)
    if layout.dialect is RAVEN and len(set(names)) > 1:
        raise InputError(f"{cells.path}: spans several files, so it needs Raven's 'File Offset (s)' column")
    return onsets, offsets


def _check_order(layout: Layout, onsets: np.ndarray, offsets: np.ndarray) -> None:
    if (backwards := offsets < onsets).any():
        row = backwards.argmax()
        cause = f"the offset, {offsets[row]:g}, comes before the onset, {onsets[row]:g}. If that column holds durations"
        onset, offset = (layout.columns[role] + 1 for role in ("onset", "offset"))
        raise layout.cells.error(row, f"{cause}, give --columns onset={onset},duration={offset}")


def _frequencies(layout: Layout, column: int) -> np.ndarray:
    cells = layout.cells
    if (cells.headings[column].unit or layout.dialect.frequency_unit) == "khz":
        return 1000 * read_numbers(cells, column)
    others = [*layout.time_units, *(one for role, one in layout.columns.items() if role == "confidence")]
    return read_hertz(cells, column, others)


def _optional_columns(layout: Layout) -> dict[str, np.ndarray]:
    """The optional columns that hold numbers. One with words, such as a confidence of "high", leaves the layout."""
    found = {}
    for role in (one for one in OPTIONAL_COLUMNS if one in layout.columns):
        column = layout.columns[role]
        if not holds_numbers(layout.cells, column):
            del layout.columns[role]
        elif role.endswith("_hz"):
            found[role] = _frequencies(layout, column)
        else:
            found[role] = read_numbers(layout.cells, column)
    if "channel" in found:  # DAS writes -1 for all channels
        found["channel"] = np.where(found["channel"] < 0, np.nan, found["channel"] + 1 - layout.dialect.first_channel)
    return {role: values for role, values in found.items() if not np.isnan(values).all()}


def _once_per_selection(rows: pd.DataFrame, selections: list[str]) -> pd.DataFrame:
    """The rows without repeats of a selection. Raven has one for each view, and may label only one of them."""
    if len(set(selections)) == len(selections):
        return rows
    numbered = rows.assign(selection=[selections[row] or f"row {row}" for row in rows.index])
    same_place = ["selection", "filename", "onset", "offset"]
    is_labelled = numbered.event_label != ""
    any_is_labelled = is_labelled.groupby([numbered[key] for key in same_place]).transform("any")
    is_repeat = numbered.duplicated([*same_place, "event_label"])
    return rows[~is_repeat & (is_labelled | ~any_is_labelled)]


def _is_marked(rows: pd.DataFrame, cells: Cells, column: int, marks: Collection[str]) -> np.ndarray:
    return np.array([text.lower() in marks for text in cells.texts(column)], bool)[rows.index]


def _rows_marked(rows: pd.DataFrame, cells: Cells, columns: list[int], marks: Collection[str]) -> pd.DataFrame:
    """A row for each marked cell of the class columns, with the heading as its label."""
    marked = []
    for column in columns:
        heading = cells.headings[column]
        label = "" if heading.key in KEYS["label"] else heading.text
        marked.append(rows[_is_marked(rows, cells, column, marks)].assign(event_label=label))
    return pd.concat(marked).sort_index(kind="stable")


def _accepted_and_unsure(rows: pd.DataFrame, cells: Cells, column: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    if unknown := {text for text in cells.texts(column) if text.lower() not in _ACCEPTED | _REJECTED | _UNSURE}:
        cause = f"{cells.name_of(column)} holds {min(unknown)!r}, which is neither yes nor no"
        raise cells.unclear(cause, f"y and n in that column, or --columns valid={NO_COLUMN}")
    return rows[_is_marked(rows, cells, column, _ACCEPTED)], rows[_is_marked(rows, cells, column, _UNSURE)]


def _one_label_per_row(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """A row for each label in a cell that lists several: AudioSet's `a,b`, or OpenSoundscape's `['a', 'b']`."""
    if key == "positivelabels":
        lists = [text.split(",") for text in rows.event_label]
    elif key in ("labels", "tags") and all(map(_LIST.fullmatch, rows.event_label)):
        lists = [[item["label"] for item in _LIST_ITEM.finditer(text)] for text in rows.event_label]
    else:
        return rows
    listed = rows.assign(event_label=pd.Series(lists, rows.index, object))
    return listed.explode("event_label").dropna(subset="event_label")


def _files_run_into(layout: Layout, names: np.ndarray) -> pd.Series:
    """For each row, the other file that it ends in, if it does."""
    ends = _names(layout, "", "end_file")
    is_other = [
        bool(end) and PureWindowsPath(end).name != PureWindowsPath(name).name
        for name, end in zip(names, ends, strict=True)
    ]
    return pd.Series(ends).where(is_other)


def _event_rows(layout: Layout, names: np.ndarray) -> pd.DataFrame:
    """The rows that have times, indexed by their place in the table."""
    cells = layout.cells
    onsets, offsets = _times(layout, names)
    labels = np.array(cells.texts(layout.columns.get("label")), object)
    timeless = np.isnan(onsets) & np.isnan(offsets)
    only_names_a_clip = timeless & pd.Series(labels).isin(MISSING).to_numpy() & ("file" in layout.columns)
    skipped = only_names_a_clip | (np.isnan(onsets) & ~(offsets > 0) & layout.dialect.lists_classes)
    cells.refuse_rows((np.isnan(onsets) | np.isnan(offsets)) & ~skipped, "an event needs both an onset and an offset")
    _check_order(layout, onsets, offsets)
    cells.refuse_remarks(names, np.flatnonzero(only_names_a_clip))
    required = dict(zip(COLUMNS, (names, onsets, offsets, labels), strict=True))
    rows = pd.DataFrame(required | _optional_columns(layout))
    if "samples" in layout.time_units.values():
        rows[IN_SAMPLES] = True
    if "end_file" in layout.columns and (others := _files_run_into(layout, names)).notna().any():
        rows[ENDS_IN] = others
    return rows[~skipped] if skipped.any() else rows


def read_table(layout: Layout, recording: str) -> Labels:
    """The events of a table. Without a file column, they belong to `recording`."""
    cells = layout.cells
    columns = layout.columns
    names = _names(layout, recording)
    hint = "" if any(names) else f"; if the table has none, give --columns file={NO_COLUMN}"
    cells.refuse_rows(names == "", f"the file name is missing{hint}")
    files = list(dict.fromkeys(names)) if "file" in columns else [recording]
    implied = frozenset() if "file" in columns else frozenset(files)
    if layout.only_lists_files():
        return Labels(event_table(), files, implied_names=implied)
    rows = _event_rows(layout, names)
    notes = []
    ignored = event_table()
    if "selection" in columns:
        rows = _once_per_selection(rows, cells.texts(columns["selection"]))
    if "valid" in columns:
        rows, ignored = _accepted_and_unsure(rows, cells, columns["valid"])
        notes.append(f"rows that {cells.name_of(columns['valid'])} rejects are no events")
    if layout.class_columns:
        ignored = _rows_marked(rows, cells, layout.class_columns, [UNCERTAIN])
        rows = _rows_marked(rows, cells, layout.class_columns, PRESENT)
    elif "label" in columns and (key := cells.headings[columns["label"]].key) != "eventlabel":
        rows = _one_label_per_row(rows, key)
        if _NO_EVENT in cells.texts(columns["label"]):
            rows = rows[rows.event_label != _NO_EVENT]
            notes.append(f"rows labelled {_NO_EVENT!r} are no events")
    is_foreign = "file" in columns and cells.headings[columns["file"]].key == "beginpath"
    return Labels(
        events=rows.reset_index(drop=True),
        files=files,
        ignored=ignored.reset_index(drop=True),
        notes=[str(layout), *notes],
        implied_names=implied,
        foreign_paths=frozenset(files if is_foreign else ()),
        followed_options=layout.followed_options,
    )
