"""What the user can say about label files that do not explain themselves."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rawsed.errors import InputError, OptionError

ROLES = ("file", "onset", "offset", "duration", "label", "confidence", "channel", "low_hz", "high_hz", "valid")
TIME_UNITS = {"s": "seconds", "ms": "milliseconds", "min": "minutes", "samples": "samples"}
NO_COLUMN = "none"
_OTHER_SPELLINGS = {"filename": "file", "event_label": "label"}


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # for a role, a heading, a position from 1, or NO_COLUMN
    time_unit: str | None = None  # of the time columns whose headings give none
    ignored_labels: tuple[str, ...] = ()
    unlisted_are_empty: bool = False  # whether a recording that the labels do not mention has no events
    # For files from different sources: one that they do not fit, or that rawsed wrote, is read as it is.
    only_where_they_fit: bool = False


def parse_columns(text: str) -> dict[str, str]:
    """The roles in `onset=Start,duration=3`. A heading may hold commas."""
    columns: dict[str, str] = {}
    role = None
    for part in text.split(","):
        name, equals, column = part.partition("=")
        if role and not equals:
            columns[role] += f",{part}"
            continue
        role = _OTHER_SPELLINGS.get(name.strip().lower(), name.strip().lower())
        if role not in ROLES or not column.strip():
            raise InputError(f"{part!r} is not ROLE=COLUMN with a role from {', '.join(ROLES)}")
        if role in columns:
            raise InputError(f"{role} is given twice")
        columns[role] = column.strip()
    if NO_COLUMN not in (columns.get("offset", NO_COLUMN), columns.get("duration", NO_COLUMN)):
        raise InputError("give offset or duration, not both")
    return columns


def _texts(given: object) -> list[str]:
    """One value, or several."""
    return [str(one) for one in given] if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]


def read_options(
    columns: str | Iterable[str] | Mapping[str, str | int] | None = None,
    label_column: str | None = None,
    time_unit: str | None = None,
    ignore_label: str | Iterable[str] | None = None,
    unlisted: str = "skip",
    **unknown: object,
) -> ReadOptions:
    """From the commands' options for reading labels, which are the functions' keywords too."""
    if unknown:
        raise OptionError(f"{min(unknown)} is not an option")
    if isinstance(columns, Mapping):
        columns = [f"{role}={column}" for role, column in columns.items()]
    try:
        roles = parse_columns(",".join(_texts(columns))) if columns else {}
    except InputError as error:
        raise OptionError(f"--columns: {error}") from error
    if label_column is not None and roles.setdefault("label", str(label_column)) != str(label_column):
        raise OptionError("--label-column and --columns name different columns for the label.")
    if time_unit not in (None, *TIME_UNITS):
        raise OptionError(f"--time-unit should be one of {', '.join(TIME_UNITS)}, not {time_unit!r}")
    if unlisted not in ("skip", "empty"):
        raise OptionError(f"--unlisted should be skip or empty, not {unlisted!r}")
    return ReadOptions(
        roles, time_unit, () if ignore_label is None else tuple(_texts(ignore_label)), unlisted == "empty"
    )
