"""Tables of clips and their tags, in DESED's format."""

import re
from pathlib import Path

from rawsed.files import write_text
from rawsed.labels.lists import read_list
from rawsed.labels.writing import format_rows

_TAG_KEYS = ("eventlabels", "eventlabel", "labels", "label", "tags", "classes")
Tags = dict[str, list[str]]


def read_tags(path: Path) -> Tags:
    """Each clip's classes, from comma-separated `event_labels` or from one row per class."""
    cells, names = read_list(path, event_labels=_TAG_KEYS)
    tags: Tags = {}
    for name, labels in zip(names, cells.texts(cells.find(_TAG_KEYS)), strict=True):
        tags[name] = sorted({*tags.get(name, []), *filter(None, re.split(r"\s*,\s*", labels))})
    return tags


def read_clip_list(path: Path) -> Tags:
    """A `filename` column; any other is not read."""
    _, names = read_list(path)
    return {name: [] for name in names if name}


def write_tags(tags: Tags, path: Path) -> None:
    rows = [(name, ",".join(labels)) for name, labels in tags.items()]
    write_text(path, format_rows([("filename", "event_labels"), *rows]))
