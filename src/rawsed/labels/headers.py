"""Finding the table in a text file: its separator, its header if it has one, and the titles above it."""

import re
from collections.abc import Callable, Collection
from itertools import pairwise, takewhile
from pathlib import Path

from rawsed.errors import InputError
from rawsed.labels.cells import MISSING, Cells
from rawsed.labels.delimited import NotLabelsError, Row, split_rows, top_rows
from rawsed.labels.headings import KEYS, UNIT_OF_WORD, parse_heading, words_of
from rawsed.labels.names import is_audio_name
from rawsed.labels.numbers import is_time
from rawsed.labels.options import NO_COLUMN, ReadOptions

_FREQUENCY_ROW = "\\"  # Audacity's mark
_WITH_FREQUENCIES = ["onset", "offset", "event_label", "low_hz", "high_hz"]
_WORDS_THAT_CHANGE_A_READING = {*KEYS["duration"], *UNIT_OF_WORD, "frame", "frames"} - {"s", "sec", "seconds"}
HeaderTest = Callable[[list[str], list[str]], int]  # how well a row fits as the header, given the row below; 0 for not


def _is_comment(cells: list[str]) -> bool:
    return cells[0] == "#" or cells[0].startswith("# ")


def _without_comment_mark(cells: list[str]) -> list[str]:
    return cells[1:] if cells[0] == "#" else cells


def _has_row_names(header: list[str], rows: list[Row]) -> bool:
    """Whether the rows begin with a number that has no heading, as R's `write.table` writes them."""
    numbers = [cells[0] for _, cells in rows]
    if not rows or any(len(cells) != len(header) + 1 or not cells[-1] for _, cells in rows):
        return False
    return all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers)


def _below_header(path: Path, every_row: list[Row], separator: str, line: int) -> Cells:
    """The table whose header is on `line`. Repeats of the header are dropped."""
    titles = [" ".join(cells) for _, cells in takewhile(lambda row: row[0] < line, every_row)]
    (_, header), *below = every_row[len(titles) :]
    rows = [row for row in below if row[1] != header]
    if separator == " ":
        header = _without_comment_mark(header)
        rows = [row for row in rows if not _is_comment(row[1])]
    if header[-1] and _has_row_names(header, rows):
        header = ["", *header]
    return Cells(path, separator, header, rows, "\n".join(titles))


def _has_another_separator(cells: list[str], below: list[str], separator: str) -> bool:
    """Whether a row is only split by chance: a title above a table, or a label with several words."""
    stronger = "[\t;|,]" if separator == " " else "\t"
    if re.search(stronger, "".join(cells)):
        return True
    return len(cells) > 1 and len(below) == 1 and bool(re.search("[\t;|]", below[0]) or separator == " ")


def find_headed(path: Path, text: str, top: dict[str, list[Row]], fit: HeaderTest) -> Cells | None:
    """The table below the row of `top` that fits best as a header. Spaces separate cells only if nothing else does."""
    candidates = []
    for separator, rows in top.items():
        for (line, cells), (_, below) in pairwise([*rows, (0, [])]):
            if is_time(cells[0]) or _has_another_separator(cells, below, separator):
                continue
            if score := fit(_without_comment_mark(cells) if separator == " " else cells, below):
                candidates.append((separator == " ", -score, line, separator))
    if not candidates:
        return None
    *_, line, separator = min(candidates)
    return _below_header(path, list(split_rows(path, text, separator)), separator, line)


def _event_header_test(told: Collection[str]) -> HeaderTest:
    told_keys = {parse_heading(name).key for name in told if not name.isdecimal() and name != NO_COLUMN}

    def fit(cells: list[str], below: list[str]) -> int:
        keys = {parse_heading(cell).key for cell in cells}
        roles = {role for role, known in KEYS.items() if keys.intersection(known)}
        times = roles & {"onset", "offset", "duration"}
        is_above_times = not any(map(is_time, cells)) and (not below or any(map(is_time, below)))
        has_told_columns = bool(told_keys) and told_keys <= keys
        if len(times) > 1 or (is_above_times and (times or has_told_columns)):
            return len(roles) + len(keys & told_keys)
        return 0

    return fit


def _is_data(cells: list[str], separator: str) -> bool:
    first = cells[0]
    if _is_comment(cells) or any("\t" in cell for cell in cells):
        return False
    if separator == " " and "," in first and not is_time(first):  # as in `1.5,2.5,call 2`
        return False
    if any(map(is_time, cells)):
        return True
    return is_audio_name(first) and not any(map(is_time, re.split("[\t;|,]", first)))


def _first_data_row(path: Path, top: dict[str, list[Row]], options: ReadOptions) -> tuple[str, Row]:
    """The separator that makes the most rows look like events, and the first of those rows."""
    data = {separator: [row for row in rows if _is_data(row[1], separator)] for separator, rows in top.items()}
    separator = max(data, key=lambda one: len(data[one]))
    if not data[separator]:
        raise NotLabelsError(f"{path}: is not a label file: its first rows hold no times")
    told_second_column = any(options.columns.get(role, "").isdecimal() for role in ("offset", "duration", "label"))
    if told_second_column and data.get(",") and all(len(cells) == 1 for _, cells in data[separator]):
        separator = ","  # so `1,2` is two cells
    return separator, data[separator][0]


def _is_header_of(title: list[str], first_row: list[str], separator: str) -> bool:
    """Whether a line has about as many cells as the row below it, so that it may name the columns."""
    cells = len(_without_comment_mark(title) if separator == " " else title)
    filled = sum(map(bool, title))
    return cells in (len(first_row), len(first_row) - 1) and (filled >= min(2, len(first_row)) or not title[0])


def _check_titles(path: Path, titles: list[Row], separator: str) -> None:
    """Refuse a title that mentions durations or another unit than seconds, above a table without a header."""
    for line, cells in titles:
        title = separator.join(cells).strip(separator)
        if _WORDS_THAT_CHANGE_A_READING.intersection(words_of(title)):
            raise InputError(
                f"{path}, line {line}: {title!r} may describe the columns below, which have no header; "
                "give their positions, as in --columns onset=1,duration=2,label=3, and any --time-unit"
            )


def _check_commas(path: Path, rows: list[Row], separator: str) -> None:
    if separator == "\t" and all(len(cells) == 1 and re.fullmatch(r"\d+,\d+", cells[0]) for _, cells in rows):
        raise InputError(
            f"{path}, line {rows[0][0]}: {rows[0][1][0]!r} may be one time with a decimal comma, or two times; "
            "give --columns onset=1,offset=none or --columns onset=1,offset=2"
        )


def find_events(path: Path, text: str, options: ReadOptions) -> Cells:
    """A table of events. Its header may be unknown or absent, but is never mistaken for a title."""
    top = top_rows(path, text)
    if headed := find_headed(path, text, top, _event_header_test(options.columns.values())):
        return headed
    separator, first = _first_data_row(path, top, options)
    every_row = list(split_rows(path, text, separator))
    titles = [row for row in every_row if row[0] < first[0]]
    if titles and _is_header_of(titles[-1][1], first[1], separator):
        return _below_header(path, every_row, separator, titles[-1][0])
    rows = [row for row in every_row[len(titles) :] if not _is_comment(row[1])]
    if "onset" not in options.columns:
        _check_titles(path, titles, separator)
        _check_commas(path, rows, separator)
    if separator == " " and not options.columns:
        rows = [(line, _with_label_joined(cells)) for line, cells in rows]
    if any(cells[0] == _FREQUENCY_ROW for _, cells in rows):
        return Cells(path, separator, _WITH_FREQUENCIES, _with_frequencies(rows))
    return Cells(path, separator, [], rows)


def _with_label_joined(cells: list[str]) -> list[str]:
    """A row that was split at spaces, with everything after its onset and offset joined as the label."""
    if len(cells) > 3 and is_time(cells[0]) and is_time(cells[1]) and not is_time(cells[2]):
        return [*cells[:2], " ".join(cells[2:]).strip()]
    return cells


def _with_frequencies(rows: list[Row]) -> list[Row]:
    """Audacity's rows, with each label's frequency bounds joined to it from the row below. There, -1 is for none."""
    merged: list[Row] = []
    for line, cells in rows:
        if cells[0] == _FREQUENCY_ROW and merged:
            label_line, label = merged.pop()
            bounds = ["" if text.startswith("-") or text in MISSING else text for text in cells[1:3]]
            merged.append((label_line, [*label, "", ""][:3] + bounds))
        else:
            merged.append((line, cells))
    return merged
