"""Tables with a row for each recording, such as its duration or its tags."""

from pathlib import Path

from rawsed.errors import InputError
from rawsed.labels.cells import Cells
from rawsed.labels.delimited import read_text, top_rows
from rawsed.labels.headers import find_headed
from rawsed.labels.headings import KEYS, parse_heading
from rawsed.labels.numbers import read_times

_DURATION_KEYS = ("duration", "length", "seconds")


def read_list(path: Path, **columns: tuple[str, ...]) -> tuple[Cells, list[str]]:
    """A table with a column for each group of keys, and the recording of each of its rows."""

    def fit(cells: list[str], below: list[str]) -> int:
        keys = {parse_heading(cell).key for cell in cells}
        return all(keys.intersection(wanted) for wanted in (KEYS["file"], *columns.values()))

    text = read_text(path)
    cells = find_headed(path, text, top_rows(path, text), fit)
    if cells is None:
        raise InputError(f"{path}: needs a header with the columns {', '.join(['filename', *columns])}")
    names = cells.texts(cells.find(KEYS["file"]))
    if columns and "" in names:
        raise cells.error(names.index(""), "the file name is missing")
    only_named = (row for row, (_, texts) in enumerate(cells.rows) if names[row] and len(texts) == 1)
    cells.refuse_remarks(names, only_named)
    return cells, names


def read_durations(path: Path) -> dict[str, float]:
    """Each recording's length in seconds."""
    cells, names = read_list(path, duration=_DURATION_KEYS)
    column = cells.find_all(_DURATION_KEYS)[0]
    unit = cells.headings[column].unit or "s"
    if unit not in ("s", "ms", "min"):
        raise InputError(f"{path}: {cells.name_of(column)} must hold times, such as seconds")
    seconds = read_times(cells, {column: unit})[column]
    cells.refuse_rows(~(seconds > 0), "needs a duration above zero")
    durations: dict[str, float] = {}
    for row, (name, duration) in enumerate(zip(names, seconds.tolist(), strict=True)):
        if durations.setdefault(name, duration) != duration:
            raise cells.error(row, f"{name} already has the duration {durations[name]}")
    return durations
