"""Reading a label file of any supported format, or a folder of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rawsed.audio.suffixes import AUDIO_SUFFIXES, LABEL_SUFFIXES
from rawsed.errors import InputError, name_some
from rawsed.files import relative_name, text_name, visible_files
from rawsed.labels.against_audio import settle_with_audio
from rawsed.labels.delimited import NotLabelsError, read_text
from rawsed.labels.headers import find_events
from rawsed.labels.json_labels import read_json
from rawsed.labels.layout import find_layout
from rawsed.labels.options import ReadOptions
from rawsed.labels.praat import is_textgrid, textgrid_cells
from rawsed.labels.rttm import is_rttm, rttm_cells
from rawsed.labels.table import COLUMNS, EVERY_CLASS, UNNAMED_CLASS, Labels, event_table, join_tables
from rawsed.labels.tabular import read_table
from rawsed.outputs import untouched_results

_OFTEN_NOT_LABELS = (".json", ".xlsx")
# Excel's lock files, notes, and the settings that BirdNET and DAS keep beside their results
_NEVER_LABELS = re.compile(
    r"~\$.*|(readme|licen[cs]e)\.txt|BirdNET_analysis_params\.csv|.*_definitions\.csv", re.IGNORECASE
)
_LABEL_ENDING = re.compile(
    r"(\.BirdNET\.[a-z.]+|(\.Table\.\d+)?([._](selections|audacity|labels|annotations))?)\.[^./]*$", re.IGNORECASE
)
_AS_THEY_ARE = ReadOptions()
Doubts = dict[str, str]  # for a recording, why its label file may be about others too


def label_files(path: Path) -> list[Path]:
    """The file itself, or those below a folder that may hold labels."""
    if not path.is_dir():
        return [path]
    return [file for file in visible_files(path, LABEL_SUFFIXES) if not _NEVER_LABELS.fullmatch(file.name)]


def recording_named_by(file_name: str) -> str:
    """The recording that a label file is named after: `a` for `a.txt`, `a.Table.1.selections.txt` and the like."""
    return _LABEL_ENDING.sub("", file_name)


def _without_events(recording: str) -> Labels:
    return Labels(event_table(), [recording], notes=["empty, so no events"], implied_names=frozenset([recording]))


def _read_file(path: Path, recording: str, options: ReadOptions) -> tuple[Labels, Doubts]:
    """One file's labels, in any format. If it names no recording, they are those of `recording`."""
    text = read_text(path)
    if not text.strip():
        return _without_events(recording), {}
    if path.suffix.lower() in (".jams", ".json") or text.lstrip().startswith("{"):
        return read_json(path, text, recording), {}
    if is_textgrid(text):
        cells, tiers = textgrid_cells(path, text, options.columns.get("label"))
        labels = read_table(find_layout(cells, _AS_THEY_ARE), recording)
        notes = [f"TextGrid; label = tier {' and '.join(map(repr, tiers))}"] if tiers else []
        return replace(labels, notes=notes, followed_options="label" in options.columns), {}
    if is_rttm(text):
        labels = read_table(find_layout(rttm_cells(path, text), _AS_THEY_ARE), recording)
        return replace(labels, notes=["RTTM; label = the speaker"]), {}
    layout = find_layout(find_events(path, text, options), options)
    doubts = {recording: layout.doubt} if layout.doubt else {}
    return read_table(layout, recording), doubts


def _apart_by_folder(parts: dict[str, Labels]) -> dict[str, Labels]:
    """If tables in different folders name the same bare file, as two sites' may, each name gets its table's folder."""
    folders = defaultdict(set)
    for table, part in parts.items():
        for name in part.files:
            folders[name].add(table.rpartition("/")[0])
    shared = {name for name, found in folders.items() if len(found) > 1 and not re.search(r"[/\\]", name)}
    apart = dict(parts)
    for table, part in parts.items():
        if shared.intersection(part.files):
            folder = "".join(table.rpartition("/")[:2])
            renamed = part.renamed({name: folder + name if name in shared else name for name in part.files})
            apart[table] = replace(renamed, followed_options=part.followed_options)
    return apart


def _each_event_once(parts: list[Labels]) -> pd.DataFrame:
    """The events of all parts. One in two files, such as Scaper's JAMS and text, counts once; twins in a file stay."""
    events = join_tables(part.events for part in parts)
    identity = events[[column for column in (*COLUMNS, "channel") if column in events]].round(6)
    identity["source"] = [number for number, part in enumerate(parts) for _ in range(len(part.events))]
    identity["twin"] = identity.groupby(list(identity.columns), dropna=False).cumcount()
    return events[~identity.drop(columns="source").duplicated()].reset_index(drop=True)


def _joined(folder: Path, parts: dict[str, Labels], passed_over: list[str]) -> Labels:
    counts = Counter(note for part in parts.values() for note in part.notes)
    notes = [f"{folder}, {count} of {len(parts)} files: {note}" for note, count in counts.items()]
    if passed_over:
        notes.append(f"{folder}: passed over, since not label files of a known kind: {name_some(passed_over)}")
    listed = list(_apart_by_folder(parts).values())
    sources = Counter(name for part in listed for name in part.files)
    if shared := [name for name, count in sources.items() if count > 1]:
        notes.append(f"{folder}: several files have labels for {name_some(shared)}, and their events are pooled")
    return Labels(
        events=_each_event_once(listed) if shared else join_tables(part.events for part in listed),
        files=list(sources),
        ignored=join_tables(part.ignored for part in listed),
        notes=notes,
        implied_names=frozenset().union(*(part.implied_names for part in listed)),
        foreign_paths=frozenset().union(*(part.foreign_paths for part in listed)),
        followed_options=any(part.followed_options for part in listed),
    )


def _read_folder(folder: Path, options_for: Mapping[Path, ReadOptions]) -> tuple[Labels, Doubts]:
    parts = {}
    doubts: Doubts = {}
    for file, options in options_for.items():
        name = relative_name(file, folder)
        try:
            parts[name], own_doubts = _read_file(file, recording_named_by(name), options)
            doubts |= own_doubts
            if not parts[name].files:  # only a header, as BirdNET writes where it finds nothing
                parts[name] = _without_events(recording_named_by(name))
        except NotLabelsError:
            if file.suffix.lower() not in _OFTEN_NOT_LABELS:
                raise
    if not parts:
        raise InputError(f"{folder}: holds no label files ({', '.join(sorted(LABEL_SUFFIXES))})")
    not_audio = (file for file in visible_files(folder) if file.suffix.lower() not in AUDIO_SUFFIXES)
    names = (relative_name(file, folder) for file in not_audio)
    passed_over = [name for name in names if name not in parts]
    return _joined(folder, parts, passed_over), doubts


def without_ignored_classes(labels: Labels, names: tuple[str, ...], source: Path) -> Labels:
    """Turn the events of these classes into ignored stretches, in which any class may be present."""
    if not names:
        return labels
    is_ignored = labels.events.event_label.replace("", UNNAMED_CLASS).isin(names)
    stretches = labels.events[is_ignored][COLUMNS].assign(event_label=EVERY_CLASS)
    return replace(
        labels,
        events=labels.events[~is_ignored].reset_index(drop=True),
        ignored=join_tables([labels.ignored, stretches]),
        notes=[*labels.notes, f"{source}: {len(stretches)} events of {name_some(names)} are ignored"],
    )


def read_labels(path: Path, options: ReadOptions = _AS_THEY_ARE, audio: Mapping[str, Path] | None = None) -> Labels:
    """Read a label file, or all those below a folder. One that cannot be read with certainty is an error.

    `audio` has the recordings by name. They are needed only for times in samples and the like.
    """
    files = label_files(path)
    own = untouched_results(files) if options.only_where_they_fit else set()
    options_for = {file: _AS_THEY_ARE if file in own else options for file in files}
    if path.is_dir():
        labels, doubts = _read_folder(path, options_for)
    else:
        labels, doubts = _read_file(path, recording_named_by(text_name(path.name)), options_for[path])
        labels = replace(labels, notes=[f"{path}: {note}" for note in labels.notes])
    labels = settle_with_audio(labels, doubts, audio or {}, path)
    return without_ignored_classes(labels, options.ignored_labels, path)
