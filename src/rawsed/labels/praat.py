"""Praat's TextGrid files, in their long and short text forms."""

import re
from collections.abc import Iterator
from pathlib import Path

from rawsed.errors import InputError
from rawsed.labels.cells import Cells
from rawsed.labels.delimited import Row

# Both forms are the same sequence of quoted texts and free-standing numbers. All else is a comment.
_VALUE = re.compile(r'"(?P<text>(?:[^"]|"")*)"|![^\n]*|(?<!\S)(?P<number>[+-]?[\d.]+(?:[eE][+-]?\d+)?)(?!\S)')


def is_textgrid(text: str) -> bool:
    return bool(re.match(r'\s*(File type = )?"ooTextFile', text))


def _values(text: str) -> Iterator[tuple[int, str]]:
    """Each value with its line."""
    line = 1
    counted = 0
    for match in _VALUE.finditer(text):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        if match["number"] is not None:
            yield line, match["number"]
        elif match["text"] is not None:
            yield line, " ".join(match["text"].replace('""', '"').split())


def _tiers(text: str) -> Iterator[tuple[str, list[Row]]]:
    """Each tier's name, and its rows of onset, offset and label. An interval without a label is a gap."""
    values = _values(text)

    def take(count: int) -> Row:
        taken = [value for _, value in zip(range(count), values, strict=False)]
        if len(taken) < count:
            raise ValueError("it ends too early")
        return taken[0][0], [value for _, value in taken]

    _, (_, kind, _, _, tier_count) = take(5)
    if kind != "TextGrid":
        raise ValueError(f"it holds a {kind}")
    for _ in range(int(tier_count)):
        _, (tier_kind, name, _, _, count) = take(5)
        if tier_kind == "IntervalTier":
            intervals = (take(3) for _ in range(int(count)))
            yield name, [(line, [onset, offset, mark]) for line, (onset, offset, mark) in intervals if mark]
        else:
            points = (take(2) for _ in range(int(count)))
            yield name, [(line, [time, time, mark]) for line, (time, mark) in points]
    if next(values, None):
        raise ValueError("it holds more than its counts say")


def textgrid_cells(path: Path, text: str, chosen: str | None) -> tuple[Cells, list[str]]:
    """The events, and the tiers that they are from: the one that has labels, or those `chosen` as `calls+songs`."""
    try:
        tiers = list(_tiers(text))
    except ValueError as error:
        raise InputError(f"{path}: cannot be read as a TextGrid: {error}") from error
    names = [name for name, _ in tiers]
    labelled = [name for name, rows in tiers if rows]
    if chosen is None:
        wanted = labelled
    elif chosen in names:
        wanted = [chosen]
    else:
        wanted = chosen.split("+")
    if not set(wanted) <= set(names) or (chosen is None and len(labelled) > 1):
        raise InputError(
            f"{path}: has the tiers {', '.join(names)}; choose with --label-column TIER, or several as TIER+TIER"
        )
    rows = [row for name, own in tiers if name in wanted for row in own]
    return Cells(path, "\t", ["onset", "offset", "event_label"], rows), wanted
