"""From a text file or an Excel workbook to rows of cells."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer

from rawsed.errors import InputError

LARGEST_MEGABYTES = 500
SEPARATORS = "\t;| ,"  # from the least likely to lie inside a cell; a comma may be a decimal one
QUOTED = re.compile(r'"([^"]|"")*"')
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits wins; the library's own ranking garbles short UTF-8
_TOP_ROWS = 50
_FORMULA_START = ("=", "+", "-", "@")
_CELL_OF_SEVERAL_LINES = re.compile(r'(?<![^\t\n])"(?:[^"\t\n]|"")*\n(?:[^"\t]|"")*"(?![^\t\n])')
Row = tuple[int, list[str]]  # line number and cells


class NotLabelsError(InputError):
    """The file is of some other kind, as opposed to a label file with a fault."""


def check_size(path: Path, size: int) -> None:
    if size > LARGEST_MEGABYTES * 1e6:
        raise InputError(f"{path}: is over the limit of {LARGEST_MEGABYTES} MB for a table; split it")


def read_text(path: Path) -> str:
    """The file's text, or a workbook's cells with tabs between them."""
    try:
        check_size(path, path.stat().st_size)
        if path.suffix.lower() == ".xlsx":
            from rawsed.labels.workbook import sheet_as_text  # openpyxl is slow to import

            return unicodedata.normalize("NFC", sheet_as_text(path))
        readings = charset_normalizer.from_bytes(path.read_bytes(), threshold=math.inf, cp_isolation=_ENCODINGS)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise NotLabelsError(f"{path}: is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8 or .xlsx")
    text = str(decoded).replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def as_text_cell(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would run it as a formula. Reading undoes this."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_START) else text


def _without_formula_guard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_START) else cell


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if QUOTED.fullmatch(cell) else cell


def split_rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    """The rows that are not empty. Audacity and Raven never quote, so between tabs only a whole cell can be quoted."""
    quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    clean = None
    if separator == "\t" and '"' in text:
        text = _CELL_OF_SEVERAL_LINES.sub(lambda cell: cell[0].replace("\n", " "), text)
        clean = _unquoted
    elif separator != "\t" and "'" in text:
        clean = _without_formula_guard
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, quoting=quoting)
    line = 1
    try:
        for spaced in reader:
            cells = list(map(str.strip, spaced))
            if clean:
                cells = list(map(clean, cells))
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}") from error


def top_rows(path: Path, text: str) -> dict[str, list[Row]]:
    """The first rows, as each separator that they hold would split them."""
    top = "".join(islice(io.StringIO(text[:1_000_000]), 20 * _TOP_ROWS))
    present = [separator for separator in SEPARATORS if separator in top or separator == "\t"]  # tab: one column
    return {separator: list(islice(split_rows(path, top, separator), _TOP_ROWS)) for separator in present}
