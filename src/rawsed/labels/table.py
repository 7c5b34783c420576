"""The event table: one row per event, with times in seconds."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

COLUMNS = ["filename", "onset", "offset", "event_label"]
OPTIONAL_COLUMNS = ["confidence", "channel", "low_hz", "high_hz"]  # numbers, with NaN where unknown
UNNAMED_CLASS = "event"
EVERY_CLASS = ""  # as the label of an ignored stretch
_LONG_SECONDS = 2.5
_TIMES = {"onset": float, "offset": float}
_NO_EVENTS = pd.DataFrame(columns=COLUMNS).astype(_TIMES)  # copying this is much faster than making it
Event = tuple[str, float, float, str]


def event_table(rows: Iterable[Event] = ()) -> pd.DataFrame:
    listed = list(rows)
    return pd.DataFrame(listed, columns=COLUMNS).astype(_TIMES) if listed else _NO_EVENTS.copy()


def _renamed(events: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    kept = events[events.filename.isin(names)]
    return kept.assign(filename=kept.filename.map(names).astype(object)).reset_index(drop=True)


@dataclass(frozen=True)
class Labels:
    """Events, and every recording they speak for, which includes those without events."""

    events: pd.DataFrame
    files: list[str]
    ignored: pd.DataFrame = field(default_factory=event_table)  # stretches where a class is neither present nor absent
    notes: list[str] = field(default_factory=list)  # for the user, on how the files were read
    implied_names: frozenset[str] = frozenset()  # those of `files` that come from a label file's own name
    foreign_paths: frozenset[str] = frozenset()  # those that are paths on the machine that made the labels
    followed_options: bool = False  # whether any file was read by the user's columns or time unit

    @classmethod
    def of(cls, rows: Iterable[Event], files: Iterable[str] = ()) -> "Labels":
        events = event_table(rows)
        return cls(events, list(dict.fromkeys([*files, *events.filename])))

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.events.event_label))

    def renamed(self, names: dict[str, str]) -> "Labels":
        """Keep the recordings in `names`, under their new names."""
        files = list(dict.fromkeys(names[file] for file in self.files if file in names))
        return Labels(_renamed(self.events, names), files, _renamed(self.ignored, names), self.notes)

    def with_named_classes(self) -> "Labels":
        """Give events without a label a class of their own."""
        labels = self.events.event_label
        return replace(self, events=self.events.assign(event_label=labels.mask(labels == "", UNNAMED_CLASS)))

    def with_empty_recordings(self, names: Iterable[str]) -> "Labels":
        return replace(self, files=list(dict.fromkeys([*self.files, *names])))


def join_tables(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    listed = list(tables)
    filled = [table for table in listed if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else next(iter(listed), event_table())


def merge_overlaps(events: pd.DataFrame) -> pd.DataFrame:
    """Join overlapping events of one class in one file. Events that only touch stay apart."""
    ordered = events.sort_values(["filename", "event_label", "onset"])
    groups = ordered.groupby(["filename", "event_label"], sort=False)
    reach = groups.offset.cummax().to_numpy()
    starts = groups.cumcount().to_numpy() == 0
    starts[1:] |= ordered.onset.to_numpy()[1:] >= reach[:-1]
    is_last = np.roll(starts, -1)  # of the events that are joined into one
    return ordered[starts][COLUMNS].assign(offset=reach[is_last]).reset_index(drop=True)


def long_classes(events: pd.DataFrame) -> list[str]:
    """The classes whose median event lasts at least 2.5 s. On DESED's test set these are both papers' five."""
    lengths = (events.offset - events.onset).groupby(events.event_label).median()
    return sorted(lengths.index[lengths >= _LONG_SECONDS])


def point_classes(events: pd.DataFrame) -> list[str]:
    """The classes most of whose events have no length."""
    shares = (events.offset == events.onset).groupby(events.event_label).mean()
    return list(shares.index[shares > 0.5])
