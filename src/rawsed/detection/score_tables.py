"""Scores as one table per recording, with `onset`, `offset` and a column per class, as sed_scores_eval reads them."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from rawsed.detection.decoding import Rule
from rawsed.detection.scores import Scores, frame_edges
from rawsed.errors import InputError
from rawsed.files import atomic, write_json
from rawsed.labels.delimited import column_key, read_text, split_rows
from rawsed.labels.tabular import FILE_KEYS, LABEL_KEYS
from rawsed.labels.writing import format_rows

RULES_FILE = "rules.json"


@contextmanager
def score_writer(
    path: Path, classes: Sequence[str], hop: float, duration: float
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends a block of (frames, classes)."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(format_rows([["onset", "offset", *classes]]))
        row, written = "\t".join(["%.6f"] * 2 + ["%.6g"] * len(classes)) + "\n", 0

        def write(block: np.ndarray) -> None:
            nonlocal written
            edges = frame_edges(len(block), hop, duration, written)
            rows = np.column_stack([edges[:-1], edges[1:], block])[np.diff(edges.round(6)) > 0]
            file.write(row * len(rows) % tuple(rows.ravel().tolist()))
            written += len(block)

        yield write


def write_rules(folder: Path, classes: Sequence[str], rules: Sequence[Rule]) -> None:
    write_json(folder / RULES_FILE, {name: asdict(rule) for name, rule in zip(classes, rules, strict=True)})


def read_rules(folder: Path, classes: Sequence[str]) -> list[Rule] | None:
    """The rules of the model that wrote the folder, if it was one of ours."""
    path = folder / RULES_FILE
    if not path.exists():
        return None
    try:
        stored = json.loads(read_text(path))
        return [Rule(**stored[name]) for name in classes]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: does not hold a rule for each class of the scores ({error})") from error


def _header(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return next(split_rows(path, file.readline(), "\t"), (0, []))[1]


def is_score_table(path: Path, folder: Path) -> bool:
    """A column such as `label` marks a table of events, unless `rawsed detect` wrote the folder."""
    keys = [column_key(name) for name in _header(path)]
    of_events = set(keys) & {*FILE_KEYS, *LABEL_KEYS} and not (folder / RULES_FILE).exists()
    return keys[:2] == ["onset", "offset"] and len(keys) > 2 and not of_events


def read_scores(folder: Path, paths: Sequence[Path]) -> Scores:
    """The tables must have the same classes, and frames of one length from time 0."""
    classes, tables = _header(paths[0])[2:], {}
    for path in paths:
        own = _header(path)[2:]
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
        if not hop > 0 or np.abs(table[:, 0] - hop * np.arange(len(table))).max() > max(hop / 20, 1e-3):
            raise InputError(f"{path}: its frames do not start at 0 and follow every {hop:.6g} s")
    named = {path.relative_to(folder).with_suffix("").as_posix(): table for path, table in tables.items()}
    values = {name: table[:, 2:].astype(np.float32) for name, table in named.items()}
    return Scores(classes, float(hop), values, {name: float(table[-1, 1]) for name, table in named.items()})
