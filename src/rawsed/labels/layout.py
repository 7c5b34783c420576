"""Which column of a table of events holds what. A column is known, or the user says; otherwise reading stops."""

import re
from dataclasses import dataclass, field

from rawsed.labels.cells import Cells
from rawsed.labels.headings import DIALECTS, KEYS, KNOWN_KEYS, NEVER_FILES, RAVEN, Dialect
from rawsed.labels.options import NO_COLUMN, TIME_UNITS, ReadOptions
from rawsed.labels.roles import TIME_ROLES, kind_of, roles_by_heading, roles_by_shape, shape_of, told_roles
from rawsed.labels.table import COLUMNS

PRESENT = frozenset({"1", "1.0", "true", "pos"})
UNCERTAIN = "unk"
_VERDICTS = frozenset({"pos", "neg", UNCERTAIN})
_FLAGS = PRESENT | _VERDICTS | {"0", "0.0", "false"}
_PLACE_KEYS = (*KEYS["site"], *KEYS["folder"], "date", "annotationfile")
_NUMBERING = re.compile(r"(?<![a-z])(id|idx|code|cluster|type)$", re.IGNORECASE)  # so 0 and 1 are not flags
_UNIT_IN_TITLE = re.compile(r"\b(ms|msec|milliseconds?|in samples|in minutes)\b")
_MEASUREMENT = re.compile(
    r"\((.{1,3}|dB.*|bits|samples|frames)\)|freq|amplitude|power|snr|_db\b|distance", re.IGNORECASE
)


@dataclass
class Layout:
    """A table of events, with the role and the unit of its columns."""

    cells: Cells
    dialect: Dialect
    columns: dict[str, int] = field(default_factory=dict)  # by role
    class_columns: list[int] = field(default_factory=list)  # each says whether the class in its heading is present
    time_units: dict[int, str] = field(default_factory=dict)
    followed_options: bool = False  # whether the user's columns or time unit applied
    doubt: str | None = None  # why the table may be about more recordings than the one that it is named after

    def only_lists_files(self) -> bool:
        """Whether the table has no events: it is empty, or holds nothing but names."""
        if not self.cells.rows:
            return True
        return not self.cells.header and list(self.columns) == ["file"] and not self.unused()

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
        if unused := self.unused():
            text += f"; not used: {', '.join(map(name_of, unused))}"
        return text


def _unknown_columns(layout: Layout) -> list[int]:
    """The filled columns that nothing explains."""
    cells = layout.cells
    unknown = [column for column in layout.unused() if cells.headings[column].key not in KNOWN_KEYS]
    if cells.header and not cells.header[0] and unknown[:1] == [0] and kind_of(cells, 0) == "W":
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


def _settle_verdicts(layout: Layout) -> None:
    """Give a role to a column of POS, NEG and UNK, which are never classes.

    In the label's column they flag one class. Beside it they say whether a row is valid.
    """
    cells = layout.cells
    label = layout.columns.get("label")
    if label is None or not cells.header:
        return
    if cells.headings[label].key != "eventlabel" and _holds(cells, label, _VERDICTS):
        layout.class_columns = [layout.columns.pop("label")]
    elif any(cells.texts(label)):
        for column in _unknown_columns(layout):
            if _holds(cells, column, _VERDICTS):
                layout.columns.setdefault("valid", column)


def _settle_missing_label(layout: Layout) -> None:
    """Find the columns that flag classes. Events go without labels only if no column could hold them."""
    cells = layout.cells
    unknown = _unknown_columns(layout)
    flagged = [one for one in unknown if _holds(cells, one, _FLAGS) and not _NUMBERING.search(cells.header[one])]
    candidates = [one for one in unknown if not _is_measurement(layout, one)]
    if flagged and set(candidates) <= set(flagged) and "label" not in layout.columns:
        layout.class_columns = flagged
        return
    if "label" in layout.columns:  # and it is empty
        candidates = [one for one in candidates if kind_of(cells, one) == "T"]
    elif not candidates:
        candidates = _blank_columns(layout)
    if candidates:
        names = ", ".join(cells.header[one] for one in candidates)
        raise cells.unclear(f"the label could be in {names}", f"--label-column COLUMN, or {NO_COLUMN} for no label")


def _is_measurement(layout: Layout, column: int) -> bool:
    """Whether the heading is that of a measurement. Raven gives each of those a unit in brackets."""
    heading = layout.cells.headings[column].text
    return bool(_MEASUREMENT.search(heading)) or (layout.dialect is RAVEN and "(" in heading)


def _check_ends(layout: Layout) -> None:
    """Refuse a table of onsets alone if an unknown column may hold their ends. Otherwise its events are points."""
    cells = layout.cells
    numeric = [column for column in _unknown_columns(layout) if kind_of(cells, column) in "NW"]
    if numeric and not layout.columns.keys() & {"offset", "duration"}:
        example = f"--columns offset=COLUMN, duration=COLUMN or offset={NO_COLUMN}"
        raise cells.unclear(f"{cells.name_of(numeric[0])} may hold the events' ends or durations", example)


def _check_second_column(layout: Layout) -> None:
    """Refuse whole numbers beside the onsets in a table without a header. They may be classes or ends."""
    cells = layout.cells
    if shape_of(cells) == "NW" and (len(cells.rows) > 2 or len(cells.values(1)) < len(cells.rows)):
        example = "--columns onset=1,label=2, or offset=2 or duration=2"
        raise cells.unclear("column 2 holds only whole numbers, which may be classes", example)


def _doubt_about_files(layout: Layout) -> str | None:
    """For a table without a file column, an error message if another column may name the recordings.

    An unknown column may, and so may a site or date that varies.
    """
    cells = layout.cells
    places = [one for one in cells.find_all(_PLACE_KEYS) if len(cells.values(one)) > 1]
    unknown = [one for one in _unknown_columns(layout) if not _is_measurement(layout, one)]
    unknown = [one for one in unknown if cells.headings[one].key not in NEVER_FILES]
    for column in [*places, *unknown]:
        if all(cells.texts(column)) and kind_of(cells, column) != "N":
            remedy = f"--columns file=COLUMN, or file={NO_COLUMN} if all rows are of one recording"
            return str(cells.unclear(f"{cells.name_of(column)} may name the recordings", remedy))
    return None


def _time_units(layout: Layout, told_unit: str | None) -> dict[int, str]:
    """The unit of each column of times: its heading's, or else the user's, or else seconds.

    A heading without a unit is refused beside one that is not in seconds, since it could be in either.
    """
    cells = layout.cells
    columns = [layout.columns[role] for role in (*TIME_ROLES, "file_offset") if role in layout.columns]
    stated = [cells.headings[column].unit for column in columns]
    own = {column: unit if unit in TIME_UNITS else None for column, unit in zip(columns, stated, strict=True)}
    if not told_unit and None in own.values():
        if set(own.values()) - {None, "s"}:
            raise cells.unclear("only some of its times have a unit", "--time-unit")
        if mention := _UNIT_IN_TITLE.search(cells.titles):
            raise cells.unclear(f"the text above the table says {mention[0]!r}", "--time-unit")
    units = {column: unit or told_unit or "s" for column, unit in own.items()}
    if "samples" in units.values() and len(set(units.values())) > 1:
        raise cells.unclear("only some of its times are in samples", "--columns")
    return units


def _assigned(cells: Cells, dialect: Dialect, told: dict[str, int | None]) -> dict[str, int]:
    """The known roles, with the user's in their place."""
    if told.keys() & {"offset", "duration"}:
        told = {"offset": None, "duration": None} | told
    known = roles_by_heading(cells, dialect, told) if cells.header else roles_by_shape(cells, told)
    columns = {role: column for role, column in known.items() if role not in told and column not in told.values()}
    columns |= {role: column for role, column in told.items() if column is not None}
    needless = ["duration"] if "offset" in columns else []
    if "file" not in columns:
        needless += ["file_offset", "end_file", "folder", "site"]
    return {role: column for role, column in columns.items() if role not in needless}


def find_layout(cells: Cells, options: ReadOptions) -> Layout:
    """The table's layout. If it is uncertain, the error names the option that settles it."""
    keys = {key for heading in cells.headings for key in (heading.key, heading.whole_key)}
    dialect = next((one for one in DIALECTS.values() if keys.issuperset(one.marks)), Dialect(()))
    told = told_roles(cells, options)
    layout = Layout(cells, dialect, _assigned(cells, dialect, told), followed_options=bool(told))
    if "onset" not in layout.columns and not layout.only_lists_files():
        remedy = "--columns onset=COLUMN,offset=COLUMN,label=COLUMN,file=COLUMN (or duration=), and any --time-unit"
        raise cells.unclear("does not say which column holds the onsets", remedy)
    _settle_verdicts(layout)
    if "label" not in told and not layout.class_columns and not any(cells.texts(layout.columns.get("label"))):
        if cells.header:
            _settle_missing_label(layout)
        elif layout.unused() and not roles_by_shape(cells, told):
            raise cells.unclear("does not say which column holds the labels", f"--columns label=COLUMN or {NO_COLUMN}")
    if "offset" not in told:
        _check_ends(layout)
    if not cells.header and not told:
        _check_second_column(layout)
    if "file" not in layout.columns and not dialect.names_every_file and not told.keys() & {"file", "onset"}:
        layout.doubt = _doubt_about_files(layout)
    is_in_seconds = options.only_where_they_fit and cells.header[: len(COLUMNS)] == COLUMNS and not told
    layout.time_units = _time_units(layout, "s" if is_in_seconds else options.time_unit)
    if options.time_unit and not is_in_seconds:
        layout.followed_options |= any(cells.headings[column].unit is None for column in layout.time_units)
    return layout
