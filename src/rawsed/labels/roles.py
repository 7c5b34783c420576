"""The three ways to know a column's role: by its heading, by a known shape of table, or from the user."""

import re

from rawsed.labels.cells import Cells
from rawsed.labels.headings import KEYS, SAME_LABELS, Dialect, parse_heading
from rawsed.labels.names import is_audio_name
from rawsed.labels.numbers import is_time
from rawsed.labels.options import NO_COLUMN, ReadOptions

TIME_ROLES = ("onset", "offset", "duration")
_SAMPLED_ROWS = 1000
# Tables without a header, by what their columns hold: Audio names, Whole numbers, other Numbers, Text or nothing.
_SHAPES = {
    "[NW]": ("onset",),
    "[NW]T": ("onset", "label"),
    "[NW]{2}[TW-]?": ("onset", "offset", "label"),  # Audacity
    "[NW]{2}TN": ("onset", "offset", "label", "confidence"),  # BirdNET's for Audacity
    "[NW]{2}[TW]A": ("onset", "offset", "label", "file"),
    "A": ("file",),  # recordings without events
    "A[NW]{2}[TW-]?": ("file", "onset", "offset", "label"),  # DCASE
    "A[NW]{2}TN": ("file", "onset", "offset", "label", "confidence"),
    "AT[NW]{2}T[TW]*": ("file", "scene", "onset", "offset", "label"),  # TUT
}


def kind_of(cells: Cells, column: int) -> str:
    """The column's letter in `_SHAPES`."""
    texts = [text for text in cells.texts(column)[:_SAMPLED_ROWS] if text]
    if not texts:
        return "-"
    if 2 * sum(map(is_time, texts)) >= len(texts):
        return "W" if all(text.lstrip("+-").isdecimal() for text in texts if is_time(text)) else "N"
    return "A" if 2 * sum(map(is_audio_name, texts)) >= len(texts) else "T"


def shape_of(cells: Cells) -> str:
    return "".join(kind_of(cells, column) for column in range(cells.width)).rstrip("-")


def roles_by_shape(cells: Cells, told: dict[str, int | None]) -> dict[str, int]:
    shape = shape_of(cells)
    if re.fullmatch("[NW]{2}N", shape) and (told.get("label") == 2 or not all(map(is_time, cells.values(2)))):
        shape = "NNT"  # labels that look like numbers
    roles = next((roles for pattern, roles in _SHAPES.items() if re.fullmatch(pattern, shape)), ())
    return {role: column for column, role in enumerate(roles[: len(shape)]) if role in KEYS}


def _time_column(cells: Cells, role: str, keys: tuple[str, ...]) -> int | None:
    """The column of onsets, offsets or durations. Of several, one marked as seconds or the only specific one wins."""
    found = cells.find_all(keys)
    if len(found) > 1:
        found = [one for one in found if cells.headings[one].key not in ("time", "timestamp")] or found
        if all(cells.headings[one].unit != "min" for one in found):  # minutes and seconds may be parts of one time
            found = [one for one in found if cells.headings[one].unit == "s"] or found
    is_standard = {"onset", "offset"} <= {heading.whole_key for heading in cells.headings}
    if len({tuple(cells.texts(column)) for column in found}) > 1 and not is_standard and role != "duration":
        names = " or ".join(map(cells.name_of, found))
        raise cells.unclear(f"the {role} could be in {names}", f"--columns {role}=COLUMN")
    return next(iter(found), None)


def _holds_no_labels(cells: Cells, column: int) -> bool:
    """Whether a column only seems to hold labels: `Sound` may name the recordings, and `Event` may number the rows."""
    texts = cells.texts(column)
    if cells.headings[column].key == "event" and len(texts) > 1:
        return texts == [str(number) for number in range(1, len(texts) + 1)]
    return cells.headings[column].key == "sound" and kind_of(cells, column) == "A"


def _label_column(cells: Cells, keys: tuple[str, ...]) -> int | None:
    """The best known column that is filled, if no other could as well be the one."""
    found = [column for column in cells.find_all(keys) if not _holds_no_labels(cells, column)]
    filled = [column for column in found if any(cells.texts(column))]
    if not filled or cells.headings[filled[0]].key == "eventlabel":
        return next(iter(filled or found), None)
    best, *others = filled
    for other in others:
        pair = {cells.headings[best].key, cells.headings[other].key}
        is_better = "label" in pair or any(pair <= set(group) for group in SAME_LABELS)
        has_gaps = any(rival and not own for own, rival in zip(cells.texts(best), cells.texts(other), strict=True))
        if has_gaps or not (is_better or cells.texts(best) == cells.texts(other)):
            first = cells.name_of(best) + (", which has gaps," if has_gaps else "")
            raise cells.unclear(f"the label could be in {first} or in {cells.name_of(other)}", "--label-column COLUMN")
    return best


def _file_column(cells: Cells, keys: tuple[str, ...]) -> int | None:
    """A column of audio files' names, or else the best known one. Another that adds the folders to it is better."""
    found = cells.find_all(keys)
    filled = [column for column in found if any(cells.texts(column))]
    others = [column for column, heading in enumerate(cells.headings) if heading.key not in (*keys, *KEYS["end_file"])]
    of_audio = (one for one in [*filled, *others] if cells.rows and all(map(is_audio_name, set(cells.texts(one)))))
    if not filled or kind_of(cells, filled[0]) == "W":  # which may only number the rows
        return next(of_audio, next(iter(filled or found), None))
    for other in filled[1:]:
        pairs = list(zip(cells.texts(filled[0]), cells.texts(other), strict=True))
        if len(set(pairs)) > len(cells.values(filled[0])) and all(path.endswith(name) for name, path in pairs):
            return other
    return filled[0]


def roles_by_heading(cells: Cells, dialect: Dialect, told: dict[str, int | None]) -> dict[str, int]:
    roles = {}
    for role, keys in {**KEYS, **dialect.keys}.items():
        if role in told:
            continue
        if role in TIME_ROLES:
            column = _time_column(cells, role, keys)
        elif role == "label":
            column = _label_column(cells, keys)
        elif role == "file":
            column = _file_column(cells, keys)
        else:
            column = cells.find(keys)
        if column is not None:
            roles[role] = column
    return roles


def _told_column(cells: Cells, name: str) -> int | None:
    """The column that the user names: as written, then whatever the case, punctuation and unit, then by position."""
    wanted = parse_heading(name)
    for field_name in ("text", "whole_key", "key"):
        for column, heading in enumerate(cells.headings):
            if getattr(wanted, field_name) and getattr(heading, field_name) == getattr(wanted, field_name):
                return column
    return int(name) - 1 if name.isdecimal() and 0 < int(name) <= cells.width else None


def told_roles(cells: Cells, options: ReadOptions) -> dict[str, int | None]:
    """The roles that the user gave, where they are about this table. None is for a role that has no column."""
    names = {role: name for role, name in options.columns.items() if name != NO_COLUMN}
    told = {role: _told_column(cells, name) for role, name in names.items()}
    absent = [names[role] for role, column in told.items() if column is None]
    if not cells.header and not any(map(str.isdecimal, names.values())) and names:
        return {}  # headings say nothing about a label track
    if absent and (options.only_where_they_fit or not cells.rows):
        return {}
    if absent:
        raise cells.unclear(f"has no column {absent[0]!r}", "--columns and one of those")
    if options.only_where_they_fit and any(map(str.isdecimal, names.values())):
        times = [column for role, column in told.items() if role in TIME_ROLES and column is not None]
        if cells.find(KEYS["onset"]) is not None or any(kind_of(cells, column) in "AT" for column in times):
            return {}
    return dict.fromkeys(options.columns) | told
