"""Reading a system's output in any of its three forms: events, frame scores, or events at several thresholds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from rawsed.detection.decoding import Decoder, Rule
from rawsed.detection.score_tables import RULES_FILE, find_rules, read_rules, read_scores, rules_places, score_tables
from rawsed.errors import InputError, name_some
from rawsed.evaluation.tolerances import THRESHOLDS
from rawsed.files import relative_name
from rawsed.labels.options import ReadOptions
from rawsed.labels.pairing import pair_names
from rawsed.labels.reading import label_files, read_labels, recording_named_by
from rawsed.labels.table import Labels

_THRESHOLD_IN_NAME = re.compile(r"(?P<system>.*?)(?<!\d)(?<!\d\.)(?P<threshold>0?\.\d+|1\.0+|^[01])")


@dataclass
class Estimate:
    """A system's events at its own operating point and, for PSDS, at others."""

    main: Labels
    sweep: list[Labels] = field(default_factory=list)
    durations: dict[str, float] = field(default_factory=dict)


def _from_scores(folder: Path, tables: list[Path], others: list[Path], threshold: float | None) -> Estimate:
    scores = read_scores(folder, tables)
    notes = [f"Files in {folder} that are not score tables, left out: {name_some(others)}"] if others else []
    stored = find_rules(folder)
    rules = read_rules(stored, scores.classes) if stored else [Rule()] * len(scores.classes)
    if threshold:
        rules = [Rule(threshold, as_point=rule.as_point) for rule in rules]
    elif not stored:
        notes.append(f"There is no {rules_places(folder)[0]}, so F1 and error rate are at 0.5")
    decoder = Decoder(scores)
    names = list(scores.values)
    main = Labels(decoder.events(rules), names, notes=notes, implied_names=frozenset(names))
    return Estimate(main, [Labels(decoder.at(one), names) for one in THRESHOLDS], scores.durations)


def _thresholds_in_names(folder: Path, files: list[Path], reference: Labels) -> list[float]:
    """Each file's threshold, if the folder has one table for each and not one for each recording."""
    matches = [match for file in files if (match := _THRESHOLD_IN_NAME.fullmatch(file.stem))]
    if len(matches) < len(files) or not any("." in match["threshold"] for match in matches):
        return []
    own_names = [recording_named_by(relative_name(file, folder)) for file in files]
    as_recordings = replace(Labels.of([], own_names), implied_names=frozenset(own_names))
    if pair_names(as_recordings, reference.files, folder, lambda message: None):
        return []
    thresholds = [float(match["threshold"]) for match in matches]
    systems = {(file.parent, match["system"]) for file, match in zip(files, matches, strict=True)}
    if len(set(thresholds)) == len(files):
        return thresholds
    if len(systems) < len(files):
        raise InputError(f"{folder}: has several tables for one threshold; join them, or give one system's folder")
    return []


def _from_sweep(tables: dict[Path, Labels], thresholds: list[float], threshold: float | None) -> Estimate:
    distances = [round(abs(one - (threshold or 0.5)), 9) for one in thresholds]
    nearest = list(tables)[distances.index(min(distances))]
    notes = [*tables[nearest].notes, f"F1 and error rate are those of {nearest.name}"]
    sweep = list(tables.values())
    main = replace(tables[nearest], notes=notes).with_empty_recordings(name for one in sweep for name in one.files)
    return Estimate(main, sweep)


def at_threshold(labels: Labels, threshold: float | None, source: Path) -> Labels:
    events = labels.events
    if threshold is None or events.empty:
        return labels
    if "confidence" not in events or events.confidence.isna().any():
        raise InputError(f"{source}: --threshold needs a confidence for every event; --columns confidence= can name it")
    if events.confidence.max() > 1:
        raise InputError(f"{source}: --threshold needs confidences up to 1, not {events.confidence.max():g}")
    kept = events[events.confidence >= threshold]
    note = f"{source}: {len(kept)} of {len(events)} events have a confidence of {threshold:g} or more"
    return replace(labels, events=kept, notes=[*labels.notes, note])


def read_estimate(
    path: Path, reference: Labels, threshold: float | None, options: ReadOptions, audio: Mapping[str, Path]
) -> Estimate:
    files = [file for file in label_files(path) if file.name != RULES_FILE] if path.is_dir() else []
    if tables := score_tables(path, files):
        return _from_scores(path, tables, sorted(set(files) - set(tables)), threshold)
    if thresholds := _thresholds_in_names(path, files, reference):
        points = {file: read_labels(file, options, audio) for file in files}
        # A table for one threshold names its recordings. An empty one may not even have a header.
        if not any(point.implied_names and len(point.events) for point in points.values()):
            named = {file: replace(one, files=[]) if one.implied_names else one for file, one in points.items()}
            return _from_sweep(named, thresholds, threshold)
    labels = read_labels(path, options, audio)
    return Estimate(at_threshold(labels, threshold, path))
