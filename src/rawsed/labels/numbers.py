"""Numbers and times as people write them: with decimal commas, grouped thousands, or as on a clock."""

import re
import unicodedata
from contextlib import suppress

import numpy as np

from rawsed.labels.cells import MISSING, Cells

LATEST_SECOND = 10_000_000
_SECONDS_IN = {"s": 1.0, "ms": 0.001, "min": 60.0}
_HIGHEST_RATE = 1_000_000
_UNIT = re.compile(r"(?<=\d) ?(s|sec|secs|seconds)$")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_ONLY_PLAIN_NUMBERS = re.compile(r"[0-9.eE+-]*")
_CLOCK = re.compile(r"(?:(?P<hours>\d+):(?=[0-5]?\d:))?(?P<minutes>\d+):(?P<seconds>[0-5]?\d(\.\d*)?)")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}([{group} ']\d{{3}})+(\{mark}\d*)?") for mark, group in (".,", ",.")}


def _plain(text: str) -> str:
    return _UNIT.sub("", unicodedata.normalize("NFKC", text))


def is_time(text: str) -> bool:
    plain = _plain(text)
    if any(pattern.fullmatch(plain.replace(",", ".")) for pattern in (_NUMBER, _CLOCK)):
        return True
    # With both marks, as in 1.234,5. Spaces and lone commas may separate cells.
    return "." in plain and any(pattern.fullmatch(plain.replace(" ", "_")) for pattern in _GROUPED.values())


def _check_points(cells: Cells, columns: list[int]) -> None:
    """Refuse points that may group thousands. Where Excel writes decimal commas, 1.500 is fifteen hundred."""
    texts = [text for column in columns for text in cells.values(column)]
    dotted = [text for text in texts if "." in text and "," not in text]
    could_be_european = cells.separator == ";" or (cells.separator != "," and len(dotted) < len(texts))
    if dotted and could_be_european and all(_GROUPED[","].fullmatch(text) for text in dotted):
        row = next(row for row, (_, texts) in enumerate(cells.rows) if min(dotted) in texts)
        raise cells.error(row, f"the point in {min(dotted)!r} may mark decimals or thousands; write it without a point")


def _decimal_mark(cells: Cells, columns: list[int], often_thousands: bool) -> str:
    """The decimal mark that the columns share. `often_thousands` is for large numbers, such as milliseconds."""
    if often_thousands:
        _check_points(cells, columns)
    if not any("," in "".join(cells.texts(column)) for column in columns):
        return "."
    texts = [(row, _plain(text)) for one in columns for row, text in enumerate(cells.texts(one)) if text not in MISSING]
    commas = [(row, text) for row, text in texts if text.rfind(",") > text.rfind(".")]
    if not commas or any(text.count(",") > 1 for _, text in commas):
        return "."
    if not all(_GROUPED["."].fullmatch(text) for _, text in commas):
        return ","
    # Only values such as 1,234 are left. Whole numbers with grouped thousands look the same.
    european = cells.separator == ";" and not any("." in text for _, text in texts)
    if not often_thousands and (european or len(commas) == len(texts)):
        return ","
    row, text = commas[0]
    raise cells.error(row, f"the comma in {text!r} may mark decimals or thousands; write it without a comma")


def _parse(cells: Cells, row: int, text: str, mark: str, seconds_per_unit: float | None) -> float:
    """The number in a cell. A clock time is converted to the column's unit, if that is one of time."""
    if text in MISSING:
        return np.nan
    plain = _plain(text)
    if (mark in plain or " " in plain or plain.count(",") > 1) and _GROUPED[mark].fullmatch(plain):
        plain = re.sub(rf"[^\d{mark}]", "", plain)
    if mark == "," and _GROUPED[mark].fullmatch(plain) and "." in plain:
        raise cells.error(row, f"{text!r} does not use the decimal mark of the table's other numbers, {mark!r}")
    plain = plain.replace(",", ".")
    if seconds_per_unit and (clock := _CLOCK.fullmatch(plain)):
        minutes = 60 * float(clock["hours"] or 0) + float(clock["minutes"])
        return (60 * minutes + float(clock["seconds"])) / seconds_per_unit
    if not _NUMBER.fullmatch(plain):
        raise cells.error(row, f"{text!r} is not a {'time' if seconds_per_unit else 'number'}")
    return float(plain)


def _parse_column(cells: Cells, column: int, mark: str, seconds_per_unit: float | None = None) -> np.ndarray:
    texts = cells.texts(column)
    if mark == "." and _ONLY_PLAIN_NUMBERS.fullmatch("".join(texts)):
        with suppress(ValueError):  # the slow way names the cell
            return np.array([float(text) if text else np.nan for text in texts])
    return np.array([_parse(cells, row, text, mark, seconds_per_unit) for row, text in enumerate(texts)], float)


def holds_numbers(cells: Cells, column: int) -> bool:
    """Whether the filled cells have digits and no letters."""
    text = unicodedata.normalize("NFKC", "".join(cells.values(column)))
    return bool(_ONLY_PLAIN_NUMBERS.fullmatch(re.sub(r"[\s,']", "", text))) and any(map(str.isdigit, text))


def read_numbers(cells: Cells, column: int) -> np.ndarray:
    """A column's numbers, with NaN for a cell without one."""
    return _parse_column(cells, column, _decimal_mark(cells, [column], often_thousands=False))


def read_hertz(cells: Cells, column: int, other_numbers: list[int]) -> np.ndarray:
    """Like `read_numbers`, but 2,096 may well mean thousands, unless the other numbers have decimal commas."""
    if _decimal_mark(cells, other_numbers, often_thousands=False) == ",":
        return _parse_column(cells, column, ",")
    return _parse_column(cells, column, _decimal_mark(cells, [column], often_thousands=True))


def read_times(cells: Cells, units: dict[int, str]) -> dict[int, np.ndarray]:
    """For each column with its unit, the times in seconds, with NaN for a cell without one. Samples stay samples."""
    mark = _decimal_mark(cells, list(units), often_thousands=bool({"ms", "samples"} & set(units.values())))
    times = {}
    for column, unit in units.items():
        values = _parse_column(cells, column, mark, _SECONDS_IN.get(unit))
        times[column] = values / 1000 if unit == "ms" else values * _SECONDS_IN.get(unit, 1)
        latest = LATEST_SECOND * (_HIGHEST_RATE if unit == "samples" else 1)
        if (outside := (times[column] < 0) | (times[column] > latest)).any():
            text = cells.texts(column)[outside.argmax()]
            hint = "" if text.startswith("-") else "; if it is in another unit, give --time-unit"
            raise cells.error(outside.argmax(), f"{text!r} is not a time from 0 to {LATEST_SECOND:,} s{hint}")
    return times
