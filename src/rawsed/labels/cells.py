"""A table of text cells, whose errors name the file and the line."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rawsed.errors import InputError
from rawsed.labels.delimited import Row
from rawsed.labels.headings import Heading, parse_heading
from rawsed.labels.names import is_audio_name

MISSING = frozenset({"", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "NULL"})  # in a column of numbers


@dataclass
class Cells:
    """A table as text, with its parsed headings and each row's line in the file."""

    path: Path
    separator: str
    header: list[str]  # empty if the table has none
    rows: list[Row]
    titles: str = ""  # the text above the header
    headings: list[Heading] = field(init=False)
    _columns: dict[int, list[str]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        longest = max((len(cells) for _, cells in self.rows), default=0)
        self.headings = [parse_heading(text) for text in self.header or [""] * longest]
        if self.rows and parse_heading(self.rows[-1][1][0]).key in ("total", "totals", "grandtotal"):
            raise self.error(-1, "looks like a row of totals; delete it")
        if longest > self.width:
            for row, (_, cells) in enumerate(self.rows):
                if any(cells[self.width :]):
                    raise self.error(row, f"has more cells than the table's {self.width} columns")
        if self.separator != "\t":
            self._check_quotes()

    def _check_quotes(self) -> None:
        """Refuse a cell that holds a whole further row, which a stray quote swallowed. A note may still span lines."""
        for row, (_, cells) in enumerate(self.rows):
            for line in "".join(cells).split("\n")[1:]:
                parts = line.split(self.separator)
                if len(parts) >= self.width - 1 and any(part.strip()[:1].isdigit() for part in parts):
                    raise self.error(row, "a quotation mark is not closed")

    @property
    def width(self) -> int:
        return len(self.headings)

    def error(self, row: int | np.integer, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.rows[row][0]}: {cause}")

    def refuse_rows(self, faulty: np.ndarray, cause: str) -> None:
        if faulty.any():
            raise self.error(faulty.argmax(), cause)

    def refuse_remarks(self, names: Sequence[str] | np.ndarray, rows: Iterable[int]) -> None:
        """Refuse a remark in one of these rows, if the names are those of audio files.

        It would pass for a recording without events.
        """
        for row in rows:
            if is_audio_name(names[0]) and not is_audio_name(names[row]):
                raise self.error(row, f"{names[row]!r} is neither an event nor the name of an audio file; delete it")

    def name_of(self, column: int) -> str:
        text = self.headings[column].text
        return repr(text) if text else f"column {column + 1}"

    def unclear(self, cause: str, remedy: str) -> InputError:
        """An error that shows the columns by position, with their headings and first values."""
        described = []
        for column, heading in enumerate(self.headings):
            first = next(filter(None, self.texts(column)), None)
            parts = [f"{column + 1}:", heading.text, "" if first is None else f"({first[:40]!r})"]
            described.append(" ".join(filter(None, parts)))
        return InputError(f"{self.path}: {cause}. Its columns are {', '.join(described)}. Settle it with {remedy}")

    def find_all(self, keys: tuple[str, ...]) -> list[int]:
        """The columns with these keys, in the keys' order. A column that repeats another counts once."""
        found: list[int] = []
        for column in (index for key in keys for index, heading in enumerate(self.headings) if heading.key == key):
            whole_key = self.headings[column].whole_key
            twin = next((one for one in found if self.headings[one].whole_key == whole_key), None)
            if twin is None:
                found.append(column)
            elif self.texts(twin) != self.texts(column):
                raise InputError(f"{self.path}: two different columns are called {self.name_of(twin)}")
        return found

    def find(self, keys: tuple[str, ...]) -> int | None:
        return next(iter(self.find_all(keys)), None)

    def texts(self, column: int | None) -> list[str]:
        """A column's cells, which are empty where a row is short or there is no such column."""
        if column is None:
            return [""] * len(self.rows)
        if column not in self._columns:
            self._columns[column] = [cells[column] if column < len(cells) else "" for _, cells in self.rows]
        return self._columns[column]

    def values(self, column: int) -> set[str]:
        return set(self.texts(column)) - MISSING
