"""Which column of a table of events holds what. A column is known, or the user says; otherwise reading stops."""

import re
from dataclasses import dataclass, field

from rawsed.errors import InputError
from rawsed.labels.cells import Cells
from rawsed.labels.headings import DIALECTS, KEYS, KNOWN_KEYS, RAVEN, Dialect, parse_heading
from rawsed.labels.names import is_audio_name
from rawsed.labels.numbers import is_time
from rawsed.labels.options import NO_COLUMN, TIME_UNITS, ReadOptions

PRESENT = frozenset({"1", "1.0", "true", "pos"})
UNCERTAIN = "unk"
_VERDICTS = frozenset({"pos", "neg", UNCERTAIN})
_FLAGS = PRESENT | _VERDICTS | {"0", "0.0", "false"}
_TIME_ROLES = ("onset", "offset", "duration")
_SAMPLED_ROWS = 1000
_MEASUREMENT = re.compile(r"\(|freq|amplitude|power|snr|_db\b|distance", re.IGNORECASE)
# Tables without a header, by what their columns hold: Audio names, Whole numbers, other Numbers, Text or nothing.
_SHAPES = {
    "[NW]": ("onset",),
    "[NW]T": ("onset", "label"),
    "[NW]{2}[TW-]?": ("onset", "offset", "label"),  # Audacity
    "[NW]{2}TN": ("onset", "offset", "label", "confidence"),  # BirdNET's for Audacity
    "[NW]{2}[TW]A": ("onset", "offset", "label", "file"),
    "A": ("file", "onset", "offset"),  # recordings without events
    "A[NW]{2}[TW-]?": ("file", "onset", "offset", "label"),  # DCASE
    "A[NW]{2}TN": ("file", "onset", "offset", "label", "confidence"),
    "AT[NW]{2}T[TW]*": ("file", "scene", "onset", "offset", "label"),  # TUT
}


@dataclass
class Layout:
    cells: Cells
    dialect: Dialect
    columns: dict[str, int] = field(default_factory=dict)  # by role
    class_columns: list[int] = field(default_factory=list)  # each says whether the class in its heading is present
    time_units: dict[int, str] = field(default_factory=dict)
    followed_options: bool = False  # whether `ReadOptions.columns` applied
    doubt: str | None = None  # why the table may be about more recordings than the one that it is named after

    def unused(self) -> list[int]:
        used = {*self.columns.values(), *self.class_columns}
        return [column for column in range(self.cells.width) if column not in used and self.cells.values(column)]

    def __str__(self) -> str:
        name_of = self.cells.name_of
        parts = [f"{role} = {name_of(self.columns[role])}" for role in KEYS if role in self.columns]
        if self.class_columns:
            parts.append(f"classes = {', '.join(map(name_of, self.class_columns))}")
        units = " and ".join(dict.fromkeys(TIME_UNITS[unit] for unit in self.time_units.values()))
        text = f"{', '.join(parts)}; times in {units}"
        if not self.columns.keys() & {"offset", "duration"}:
            text += "; each event is a point"
        return text + (f"; not used: {', '.join(map(name_of, unused))}" if (unused := self.unused()) else "")


def _unclear(cells: Cells, cause: str, example: str) -> InputError:
    return InputError(f"{cells.path}: {cause}. Its columns are {cells.shown()}. Settle it with {example}")


def _kind(cells: Cells, column: int) -> str:
    """The column's letter in `_SHAPES`."""
    texts = [text for text in cells.texts(column)[:_SAMPLED_ROWS] if text]
    if not texts:
        return "-"
    if 2 * sum(map(is_time, texts)) >= len(texts):
        return "W" if all(text.lstrip("+-").isdecimal() for text in texts if is_time(text)) else "N"
    return "A" if 2 * sum(map(is_audio_name, texts)) >= len(texts) else "T"


def _shape(cells: Cells) -> str:
    return "".join(_kind(cells, column) for column in range(cells.width)).rstrip("-")


def _roles_by_shape(cells: Cells) -> dict[str, int]:
    shape = _shape(cells)
    roles = next((roles for pattern, roles in _SHAPES.items() if re.fullmatch(pattern, shape)), ())
    count = len(roles) if shape == "A" else len(shape)
    return {role: column for column, role in enumerate(roles[:count]) if role in KEYS}


def _time_column(cells: Cells, role: str, keys: tuple[str, ...]) -> int | None:
    """Of several, one that is marked as seconds, or else the only one that is not a fallback."""
    found = cells.find_all(keys)
    if len(found) > 1:
        found = [one for one in found if cells.headings[one].key not in ("time", "timestamp")] or found
        found = [one for one in found if cells.headings[one].unit == "s"] or found
    is_standard = {"onset", "offset"} <= {heading.whole_key for heading in cells.headings}
    if len({tuple(cells.texts(column)) for column in found}) > 1 and not is_standard and role != "duration":
        names = " or ".join(map(cells.name_of, found))
        raise _unclear(cells, f"the {role} could be in {names}", f"--columns {role}=COLUMN")
    return next(iter(found), None)


def _label_column(cells: Cells, keys: tuple[str, ...]) -> int | None:
    """The best known column that is filled. It must have a label wherever another has."""
    found = cells.find_all(keys)
    filled = [column for column in found if any(cells.texts(column))]
    if not filled or cells.headings[filled[0]].key == "eventlabel":
        return next(iter(filled or found), None)
    best, *others = filled
    for other in others:
        if any(rival and not own for own, rival in zip(cells.texts(best), cells.texts(other), strict=True)):
            cause = f"the label could be in {cells.name_of(best)}, which has gaps, or in {cells.name_of(other)}"
            raise _unclear(cells, cause, "--label-column COLUMN")
    return best


def _file_column(cells: Cells, keys: tuple[str, ...]) -> int | None:
    """The best known column, or one that adds the folders to it. Failing those, one that holds only audio names."""
    found = cells.find_all(keys)
    filled = [column for column in found if any(cells.texts(column))]
    if not filled:
        unknown = (column for column, heading in enumerate(cells.headings) if heading.key not in KEYS["end_file"])
        named = (column for column in unknown if cells.rows and all(map(is_audio_name, cells.texts(column))))
        return next(named, next(iter(found), None))
    for other in filled[1:]:
        pairs = list(zip(cells.texts(filled[0]), cells.texts(other), strict=True))
        if len(set(pairs)) > len(cells.values(filled[0])) and all(path.endswith(name) for name, path in pairs):
            return other
    return filled[0]


def _roles_by_heading(cells: Cells, dialect: Dialect, told: dict[str, int | None]) -> dict[str, int]:
    roles = {}
    for role, keys in {**KEYS, **dialect.keys}.items():
        if role in told:
            continue
        if role in _TIME_ROLES:
            column = _time_column(cells, role, keys)
        else:
            column = {"label": _label_column, "file": _file_column}.get(role, Cells.find)(cells, keys)
        if column is not None:
            roles[role] = column
    return roles


def _told_column(cells: Cells, name: str) -> int | None:
    """By its heading as written, then whatever the case, punctuation and unit, then by position."""
    wanted = parse_heading(name)
    for field_name in ("text", "whole_key", "key"):
        for column, heading in enumerate(cells.headings):
            if getattr(wanted, field_name) and getattr(heading, field_name) == getattr(wanted, field_name):
                return column
    return int(name) - 1 if name.isdecimal() and 0 < int(name) <= cells.width else None


def _told_columns(cells: Cells, options: ReadOptions) -> dict[str, int | None]:
    """The roles that the user gave, where they are about this table. None is for a role that has no column."""
    names = {role: name for role, name in options.columns.items() if name != NO_COLUMN}
    told = {role: _told_column(cells, name) for role, name in names.items()}
    absent = [names[role] for role, column in told.items() if column is None]
    if not cells.header and not any(map(str.isdecimal, names.values())) and names:
        return {}  # headings say nothing about a label track
    if absent and (options.only_where_they_fit or not cells.rows):
        return {}
    if absent:
        raise _unclear(cells, f"has no column {absent[0]!r}", "--columns and one of those")
    if options.only_where_they_fit and any(map(str.isdecimal, names.values())):
        times = [column for role, column in told.items() if role in _TIME_ROLES and column is not None]
        if cells.find(KEYS["onset"]) is not None or any(_kind(cells, column) in "AT" for column in times):
            return {}
    return dict.fromkeys(options.columns) | told


def _unknown_columns(layout: Layout) -> list[int]:
    """The filled columns that nothing explains."""
    cells = layout.cells
    unknown = [column for column in layout.unused() if cells.headings[column].key not in KNOWN_KEYS]
    if cells.header and not cells.header[0] and unknown[:1] == [0] and _kind(cells, 0) == "W":
        return unknown[1:]  # the row numbers that pandas and R write
    return unknown


def _blank_columns(layout: Layout) -> list[int]:
    """The empty columns with an unknown heading. In a table with a column for each class, those are absent classes."""
    cells = layout.cells
    unknown = [column for column, heading in enumerate(cells.headings) if heading.key not in KNOWN_KEYS]
    blank = [column for column in unknown if cells.header[column] and not cells.values(column)]
    return blank if cells.rows and layout.dialect is not RAVEN else []


def _holds(cells: Cells, column: int, allowed: frozenset[str]) -> bool:
    values = cells.values(column)
    return bool(values) and all(value.lower() in allowed for value in values)


def _settle_label(layout: Layout, is_told: bool) -> None:
    """Find the columns that flag classes. Events go without labels only if no column could hold them."""
    cells = layout.cells
    column = layout.columns.get("label")
    if (
        column is not None
        and cells.header
        and cells.headings[column].key != "eventlabel"
        and _holds(cells, column, _VERDICTS)
    ):
        layout.class_columns = [layout.columns.pop("label")]
    if is_told or not cells.header or any(cells.texts(column)):
        return
    unknown = _unknown_columns(layout)
    flagged = [one for one in unknown if _holds(cells, one, _FLAGS)]
    candidates = [one for one in unknown if not _MEASUREMENT.search(cells.header[one])]
    if column is not None:  # the known column is empty
        candidates = [one for one in candidates if _kind(cells, one) == "T"]
    elif flagged and set(candidates) <= set(flagged):
        layout.class_columns = flagged
        return
    elif not candidates:
        candidates = _blank_columns(layout)
    if candidates:
        names = ", ".join(cells.header[one] for one in candidates)
        raise _unclear(cells, f"the label could be in {names}", f"--label-column COLUMN, or {NO_COLUMN} for no label")


def _check_ends(layout: Layout) -> None:
    """Onsets alone are points, unless another column may hold their ends."""
    cells = layout.cells
    numeric = [column for column in _unknown_columns(layout) if _kind(cells, column) in "NW"]
    if numeric and not layout.columns.keys() & {"offset", "duration"}:
        example = f"--columns offset=COLUMN, duration=COLUMN or offset={NO_COLUMN}"
        raise _unclear(cells, f"{cells.name_of(numeric[0])} may hold the events' ends or durations", example)


def _check_second_column(layout: Layout) -> None:
    """Without a header, class numbers beside the onsets look like ends in whole seconds."""
    cells = layout.cells
    if _shape(cells) == "NW" and len(cells.values(1)) < len(cells.rows):
        example = "--columns onset=1,label=2, or offset=2 or duration=2"
        raise _unclear(cells, "column 2 repeats whole numbers, which may be classes", example)


def _doubt_about_files(layout: Layout) -> str | None:
    cells = layout.cells
    for column in _unknown_columns(layout):
        is_full = all(cells.texts(column))
        if is_full and _kind(cells, column) in "TW" and not _MEASUREMENT.search(cells.headings[column].text):
            example = f"--columns file=COLUMN, or file={NO_COLUMN} if all rows are of one recording"
            return str(_unclear(cells, f"{cells.name_of(column)} may name the recordings", example))
    return None


def _time_units(layout: Layout, told_unit: str | None) -> dict[int, str]:
    """A heading's own unit wins. One without a unit beside one that is not in seconds could be in either."""
    cells = layout.cells
    columns = [layout.columns[role] for role in (*_TIME_ROLES, "file_offset") if role in layout.columns]
    stated = [cells.headings[column].unit if column < cells.width else None for column in columns]
    own = {column: unit if unit in TIME_UNITS else None for column, unit in zip(columns, stated, strict=True)}
    if not told_unit and None in own.values() and set(own.values()) - {None, "s"}:
        raise _unclear(cells, "only some of its times have a unit", "--time-unit")
    units = {column: unit or told_unit or "s" for column, unit in own.items()}
    if "samples" in units.values() and len(set(units.values())) > 1:
        raise _unclear(cells, "only some of its times are in samples", "--columns")
    return units


def find_layout(cells: Cells, options: ReadOptions) -> Layout:
    keys = {key for heading in cells.headings for key in (heading.key, heading.whole_key)}
    dialect = next((one for one in DIALECTS.values() if keys.issuperset(one.marks)), Dialect(()))
    told = _told_columns(cells, options)
    if told.keys() & {"offset", "duration"}:
        told = {"offset": None, "duration": None} | told
    known = _roles_by_heading(cells, dialect, told) if cells.header else _roles_by_shape(cells)
    columns = {role: column for role, column in known.items() if role not in told and column not in told.values()}
    columns |= {role: column for role, column in told.items() if column is not None}
    if "offset" in columns:
        columns.pop("duration", None)
    if "file" not in columns:
        columns = {role: one for role, one in columns.items() if role not in ("file_offset", "folder", "end_file")}
    layout = Layout(cells, dialect, columns, followed_options=bool(told))
    if "onset" not in columns and cells.rows:
        example = "--columns onset=COLUMN,offset=COLUMN,label=COLUMN,file=COLUMN (or duration=), and any --time-unit"
        raise _unclear(cells, "does not say which column holds the onsets", example)
    if not cells.header and not known and not told.keys() >= {"label"} and layout.unused():
        raise _unclear(cells, "does not say which column holds the labels", f"--columns label=COLUMN or {NO_COLUMN}")
    _settle_label(layout, "label" in told)
    if "offset" not in told:
        _check_ends(layout)
    if not cells.header and not told:
        _check_second_column(layout)
    if "file" not in columns and not dialect.names_every_file and not told.keys() & {"file", "onset"}:
        layout.doubt = _doubt_about_files(layout)
    layout.time_units = _time_units(layout, options.time_unit)
    return layout
