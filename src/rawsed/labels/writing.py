"""Writing events as DCASE TSV, CSV, Excel, Audacity labels or Raven tables."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

import pandas as pd

from rawsed.errors import InputError
from rawsed.files import write_text
from rawsed.labels.delimited import QUOTED, as_text_cell
from rawsed.labels.names import without_audio_suffix
from rawsed.labels.table import COLUMNS, OPTIONAL_COLUMNS, Labels
from rawsed.outputs import is_stream

# Audacity and Raven open one label file per recording.
PER_RECORDING_ENDINGS = {"audacity": ".txt", "raven": ".Table.1.selections.txt"}
_USUAL_HIGHEST_FREQUENCY = 22_050.0


def format_rows(rows: Iterable[Sequence[object]], separator: str = "\t") -> str:
    """Delimited text, with floats to six decimals. In CSV, which spreadsheets open, no text becomes a formula."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.6f}"
        return as_text_cell(value) if separator == "," and isinstance(value, str) else value

    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue()


def _cells(events: pd.DataFrame, column: str, unknown: object = None) -> list[object]:
    """A column's values, with `unknown` for those that it lacks."""
    if column not in events:
        return [unknown] * len(events)
    values = events[column].tolist()
    if column not in OPTIONAL_COLUMNS:
        return values
    if column == "channel":
        return [unknown if math.isnan(value) else int(value) for value in values]
    return [unknown if math.isnan(value) else value for value in values]


def _table_rows(labels: Labels) -> Iterator[Sequence[object]]:
    """The header and a row for each event. A recording without events gets a row with only its name."""
    columns = [column for column in (*COLUMNS, *OPTIONAL_COLUMNS) if column in labels.events]
    yield columns
    yield from zip(*(_cells(labels.events, column) for column in columns), strict=True)
    with_events = set(labels.events.filename)
    yield from ([name, *[None] * (len(columns) - 1)] for name in labels.files if name not in with_events)


def write_table(labels: Labels, path: Path) -> None:
    write_text(path, format_rows(_table_rows(labels)))


def write_durations(durations: Mapping[str, float], path: Path) -> None:
    write_text(path, format_rows([("filename", "duration"), *durations.items()]))


def _unquoted(rows: Iterable[Sequence[object]]) -> str:
    """Tab-separated text for Audacity and Raven. They show quotation marks, so only text that looks quoted gets any."""

    def cell(value: object) -> str:
        text = f"{value:.6f}" if isinstance(value, float) else re.sub(r"[\t\r\n]", " ", str(value))
        return '"' + text.replace('"', '""') + '"' if QUOTED.fullmatch(text) else text

    return "".join("\t".join(map(cell, row)) + "\n" for row in rows)


def _audacity_rows(events: pd.DataFrame) -> Iterator[Sequence[object]]:
    """A row for each event, and below it one for any frequency bounds, with -1 for a bound that is unknown."""
    labels = zip(events.onset, events.offset, events.event_label, strict=True)
    bounds = zip(_cells(events, "low_hz", -1.0), _cells(events, "high_hz", -1.0), strict=True)
    for label, (low, high) in zip(labels, bounds, strict=True):
        yield label
        if (low, high) != (-1, -1):
            yield "\\", low, high


def _raven_rows(events: pd.DataFrame, highest_frequency: float) -> Iterator[Sequence[object]]:
    columns = {
        "Selection": range(1, len(events) + 1),
        "View": ["Spectrogram 1"] * len(events),
        "Channel": _cells(events, "channel", 1),
        "Begin Time (s)": events.onset,
        "End Time (s)": events.offset,
        "Low Freq (Hz)": _cells(events, "low_hz", 0.0),
        "High Freq (Hz)": _cells(events, "high_hz", highest_frequency),
        "Annotation": events.event_label,
    }
    if "confidence" in events:
        columns["Confidence"] = _cells(events, "confidence", "")
    yield list(columns)
    yield from zip(*columns.values(), strict=True)


def paths_for(names: Iterable[str], folder: Path, ending: str) -> dict[str, Path]:
    """A separate file inside `folder` for each recording. The audio suffix stays only where it tells two apart."""
    inside = {}
    for name in names:
        path = PureWindowsPath(name)
        inside[name] = str(PurePosixPath(*(part for part in path.parts if part not in (path.anchor, ".."))))
    stems = Counter(without_audio_suffix(name).casefold() for name in inside.values())
    paths = {}
    for name, relative in inside.items():
        stem = without_audio_suffix(relative)
        paths[name] = folder / ((stem if stems[stem.casefold()] == 1 else relative) + ending)
    if len(set(paths.values())) < len(paths):
        clash, _ = Counter(paths.values()).most_common()[0]
        raise InputError(f"{folder}: two recordings would both be written to {clash}")
    return paths


def label_paths(names: Sequence[str], out: Path, file_format: str) -> dict[str, Path]:
    """Where each recording's events go. A per-recording format makes `out` a folder unless it names a .txt file."""
    if file_format not in PER_RECORDING_ENDINGS:
        if out.is_dir() and not is_stream(out):
            raise InputError(f"{out}: is a folder, but {file_format} output is one file")
        return dict.fromkeys(names or [""], out)
    if not is_stream(out) and (out.is_dir() or not (out.suffix or out.exists())):
        return paths_for(names, out, PER_RECORDING_ENDINGS[file_format])
    if len(names) > 1:
        raise InputError(f"{out}: {file_format} keeps one file per recording, so give a folder for these {len(names)}")
    return dict.fromkeys(names, out)


def label_contents(
    labels: Labels, paths: Mapping[str, Path], file_format: str, highest_frequency: float | None = None
) -> Iterator[tuple[Path, bytes]]:
    """The files that hold the labels, at their `label_paths`. Raven's unknown bounds reach `highest_frequency`."""
    if file_format in PER_RECORDING_ENDINGS:
        rows_of = labels.events.groupby("filename").indices
        for name in labels.files:
            events = labels.events.iloc[rows_of.get(name, [])]
            highest = highest_frequency or _USUAL_HIGHEST_FREQUENCY
            rows = _raven_rows(events, highest) if file_format == "raven" else _audacity_rows(events)
            yield paths[name], _unquoted(rows).encode()
        return
    (out,) = set(paths.values())
    if file_format == "xlsx":
        from rawsed.labels.workbook import workbook_bytes  # openpyxl is slow to import

        yield out, workbook_bytes(out, _table_rows(labels))
    else:
        yield out, format_rows(_table_rows(labels), "," if file_format == "csv" else "\t").encode()
