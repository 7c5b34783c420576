"""Excel workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from rawsed.errors import InputError, name_some
from rawsed.labels.delimited import NotLabelsError, check_size

_MOST_ROWS = 1_048_576


def _as_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        hours, minutes = divmod(int(minutes), 60)
        # Excel takes a typed 1:30 for hours and minutes. It is read as it is shown, as it would be from a CSV file.
        return f"{hours}:{minutes:02}" + (f":{seconds:09.6f}" if "s" in cell.number_format.lower() else "")
    return "" if value is None else re.sub(r"[\t\r\n]", " ", str(value))


def _sheets_as_text(path: Path) -> dict[str, str]:
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
    texts = {}
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles and validation rules
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs store a size that is too small
            texts[sheet.title] = "".join("\t".join(map(_as_text, row)) + "\n" for row in sheet.iter_rows())
    return texts


def sheet_as_text(path: Path) -> str:
    """The workbook's one table, with tabs between cells. Sheets that are empty or hold only notes do not count."""
    try:
        sheets = {title: text for title, text in _sheets_as_text(path).items() if text.strip()}
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{path}: cannot be read as an Excel workbook ({error})") from error
    if not sheets:
        raise NotLabelsError(f"{path}: has no filled cells")
    with_numbers = {title: text for title, text in sheets.items() if re.search(r"(?<![^\t\n])[\d.,:]+[\t\n]", text)}
    tables = with_numbers or sheets
    if len(tables) > 1:
        raise InputError(f"{path}: has tables on the sheets {name_some(tables)}; save each as a file of its own")
    return next(iter(tables.values()))


def workbook_bytes(path: Path, rows: Iterable[Sequence[object]]) -> bytes:
    """One sheet, in which text stays text even if it looks like a formula."""
    listed = list(rows)
    if len(listed) > _MOST_ROWS:
        raise InputError(f"{path}: Excel holds at most {_MOST_ROWS:,} rows, not {len(listed):,}; write .csv or .tsv")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("events")

    def as_cell(value: object) -> object:
        if not isinstance(value, str):
            return round(value, 6) if isinstance(value, float) else value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"
        return cell

    for row in listed:
        sheet.append([as_cell(value) for value in row])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
