"""Scores as one table per recording, with `onset`, `offset` and a column per class, as sed_scores_eval reads them."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from rawsed.detection.decoding import Rule
from rawsed.detection.scores import Scores, frame_edges
from rawsed.errors import InputError
from rawsed.files import relative_name
from rawsed.labels.delimited import read_text, split_rows
from rawsed.labels.headings import KEYS, parse_heading
from rawsed.labels.writing import format_rows

RULES_FILE = "rules.json"
_ROWS_PER_WRITE = 8192
_EVENT_KEYS = {*KEYS["file"], *KEYS["label"]}


class ScoreWriter:
    """Writes one recording's table a block at a time. The last frame ends with the audio, so it waits for `finish`."""

    def __init__(self, file: TextIO, classes: Sequence[str], hop: float) -> None:
        self.file = file
        self.hop = hop
        self.row_format = "\t".join(["%.6f"] * 2 + ["%.6g"] * len(classes)) + "\n"
        self.written = 0
        self.held = np.zeros((0, len(classes)))
        file.write(format_rows([["onset", "offset", *classes]]))

    def add(self, block: np.ndarray) -> None:
        if len(block):
            self._write_held(math.inf)
            self.held = block

    def finish(self, duration: float) -> None:
        self._write_held(duration)

    def _write_held(self, duration: float) -> None:
        for first in range(0, len(self.held), _ROWS_PER_WRITE):
            block = self.held[first : first + _ROWS_PER_WRITE]
            edges = frame_edges(len(block), self.hop, duration, self.written)
            rows = np.column_stack([edges[:-1], edges[1:], block])[np.diff(edges.round(6)) > 0]
            self.file.write(self.row_format * len(rows) % tuple(rows.ravel().tolist()))
            self.written += len(block)


def rules_places(folder: Path) -> list[Path]:
    """Where the thresholds that go with a folder of scores may be, best first.

    sed_scores_eval refuses a folder with anything else in it, so they lie beside it if they can.
    """
    whole = Path(os.path.normpath(folder.absolute()))
    return [whole.parent / f"{whole.name}.{RULES_FILE}", whole / RULES_FILE]


def find_rules(folder: Path) -> Path | None:
    return next((path for path in rules_places(folder) if path.exists()), None)


def rules_json(classes: Sequence[str], rules: Sequence[Rule]) -> bytes:
    stored = {name: asdict(rule) for name, rule in zip(classes, rules, strict=True)}
    return (json.dumps(stored, indent=1) + "\n").encode()


def read_rules(path: Path, classes: Sequence[str]) -> list[Rule]:
    try:
        stored = json.loads(read_text(path))
        return [Rule(**stored[name]) for name in classes]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: does not hold a rule for each class of the scores ({error})") from error


def _first_rows(path: Path) -> list[list[str]]:
    """The header and the row below it, which are empty if absent."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return [next(split_rows(path, file.readline(), "\t"), (0, []))[1] for _ in range(2)]


def score_tables(folder: Path, files: Sequence[Path]) -> list[Path]:
    """Those of the files that hold frame scores: `onset`, `offset` and further columns.

    Unless `rawsed detect` wrote the folder, a column such as `label` marks a table of events. So do frames that do not
    start at 0 in most of the tables.
    """
    is_ours = find_rules(folder) is not None
    starts_at_zero = {}
    for path in (file for file in files if file.suffix.lower() in (".tsv", ".txt", ".csv")):
        header, first_row = _first_rows(path)
        headings = [parse_heading(name) for name in header]
        has_times = [(one.key, one.unit or "s") for one in headings[:2]] == [("onset", "s"), ("offset", "s")]
        has_event_columns = any(one.key in _EVENT_KEYS for one in headings)
        if has_times and len(headings) > 2 and (is_ours or not has_event_columns):
            starts_at_zero[path] = bool(first_row) and not first_row[0].strip("0.e+")
    most_start_at_zero = 2 * sum(starts_at_zero.values()) > len(starts_at_zero)
    return list(starts_at_zero) if is_ours or most_start_at_zero else []


def read_scores(folder: Path, paths: Sequence[Path]) -> Scores:
    """The scores in these tables, which must have the same classes, and frames of one length from time 0."""
    classes = _first_rows(paths[0])[0][2:]
    tables = {}
    for path in paths:
        own = _first_rows(path)[0][2:]
        if sorted(own) != sorted(classes):
            raise InputError(f"{path}: its classes are not those of {paths[0]}")
        try:
            table = pd.read_csv(path, sep="\t", header=None, skiprows=1, dtype=float).to_numpy()
        except ValueError as error:
            raise InputError(f"{path}: cannot be read as scores ({error})") from error
        if table.shape[1] != len(own) + 2 or np.isnan(table).any():
            raise InputError(f"{path}: some scores are missing")
        tables[path] = table[:, [0, 1, *(2 + own.index(name) for name in classes)]]
    longest = max(tables.values(), key=len)
    hop = longest[-1, 0] / (len(longest) - 1) if len(longest) > 1 else max(table[0, 1] for table in tables.values())
    for path, table in tables.items():
        onset_errors = np.abs(table[:, 0] - hop * np.arange(len(table)))
        if not hop > 0 or onset_errors.max() > max(hop / 20, 1e-3):
            raise InputError(f"{path}: its frames do not start at 0 and follow every {hop:.6g} s")
    named = {relative_name(path.with_suffix(""), folder): table for path, table in tables.items()}
    values = {name: table[:, 2:].astype(np.float32) for name, table in named.items()}
    durations = {name: float(table[-1, 1]) for name, table in named.items()}
    return Scores(classes, float(hop), values, durations)
