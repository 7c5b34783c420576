"""Scoring any system's output against reference labels."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field
from tabulate import tabulate

from rawsed.audio.reading import audio_by_name, audio_info
from rawsed.checking import Number, Positive, Probability, checked_arguments, existing, existing_folder
from rawsed.commands.estimates import Estimate, at_threshold, read_estimate
from rawsed.errors import InputError, OptionError, Say, name_some, to_stderr
from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.ignoring import outside_ignored
from rawsed.evaluation.intersection import Reference
from rawsed.evaluation.tolerances import Tolerances
from rawsed.files import AnyPath
from rawsed.labels.against_audio import check_within_audio
from rawsed.labels.data_frames import as_labels
from rawsed.labels.lists import read_durations
from rawsed.labels.options import ReadOptions, read_options
from rawsed.labels.pairing import pair_names
from rawsed.labels.reading import label_files, read_labels, without_ignored_classes
from rawsed.labels.table import UNNAMED_CLASS, Labels, merge_overlaps
from rawsed.outputs import untouched_results


def _merged(tables: Iterable[pd.DataFrame], whose: str, say: Say) -> list[pd.DataFrame]:
    pairs = [(len(table), merge_overlaps(table)) for table in tables]
    if fewer := sum(count - len(merged) for count, merged in pairs):
        say(f"For PSDS, overlapping {whose} events of one class were merged: {fewer} fewer")
    return [merged for _, merged in pairs]


def _psds(events: pd.DataFrame, sweep: list[pd.DataFrame], durations: dict[str, float], say: Say) -> dict[str, float]:
    from rawsed.evaluation.psds import Sweep  # psds_eval is slow to import

    (merged,) = _merged([events], "reference", say)
    return Sweep(Reference(merged, durations), _merged(sweep, "estimated", say)).scores()


@dataclass(frozen=True)
class Evaluation:
    """One call of `rawsed evaluate`."""

    reference: Path
    estimate: Path
    durations: Path | None = None
    audio: Path | None = None
    tolerances: Tolerances = field(default_factory=Tolerances)
    threshold: float | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    tables: Mapping[Path, Labels] = field(default_factory=dict)  # for a side that is no file, by its stand-in name

    def _read(self, audio: Mapping[str, Path]) -> tuple[Labels, Estimate]:
        """The two sides seldom have the same columns, so the user's apply where they fit. They must fit somewhere."""
        where_they_fit = replace(self.options, only_where_they_fit=True)
        if not (self.options.columns or self.options.time_unit):
            return self._read_with(where_they_fit, where_they_fit, audio)
        try:
            reference, estimate = self._read_with(where_they_fit, where_they_fit, audio)
            if reference.followed_options or estimate.main.followed_options:
                return reference, estimate
        except InputError:
            with suppress(InputError):  # the columns may overrule a header that looked clear
                return self._read_as_told(audio)
            raise
        return self._read_as_told(audio)

    def _read_as_told(self, audio: Mapping[str, Path]) -> tuple[Labels, Estimate]:
        """The options hold for every file, unless the estimate has results of rawsed's own."""
        has_own_results = self.estimate not in self.tables and bool(untouched_results(label_files(self.estimate)))
        return self._read_with(self.options, replace(self.options, only_where_they_fit=has_own_results), audio)

    def _read_with(
        self, for_reference: ReadOptions, for_estimate: ReadOptions, audio: Mapping[str, Path]
    ) -> tuple[Labels, Estimate]:
        reference = self.tables.get(self.reference) or read_labels(self.reference, for_reference, audio)
        if reference.events.empty:
            raise InputError(f"{self.reference}: holds no events, so there is nothing to find")
        if table := self.tables.get(self.estimate):
            return reference, Estimate(at_threshold(table, self.threshold, self.estimate))
        return reference, read_estimate(self.estimate, reference, self.threshold, for_estimate, audio)

    def _pair(self, reference: Labels, estimate: Labels, say: Say) -> dict[str, str]:
        """For each of the estimate's recordings that the reference has, its name there."""
        matches = pair_names(estimate, reference.files, self.estimate, say, implied=bool(reference.implied_names))
        is_one_each = len(estimate.files) == len(reference.files) == 1
        if not matches and is_one_each and (reference.implied_names or estimate.implied_names):
            say("Each side has one recording, and not both name their audio, so they are taken to be the same")
            return {estimate.files[0]: reference.files[0]}
        return matches

    def _durations(
        self, reference: Labels, audio: Mapping[str, Path], estimate: Estimate, matches: dict[str, str]
    ) -> dict[str, float]:
        """Those of the reference's recordings that are known. PSDS needs them all."""
        source = self.durations or self.audio
        of_scores = {matches[name]: seconds for name, seconds in estimate.durations.items() if name in matches}
        known = read_durations(self.durations) if self.durations else of_scores
        if not (audio or known or estimate.sweep):
            return {}
        found = pair_names(reference, audio or known, source or "the scores", lambda message: None)
        if estimate.sweep and (missing := [name for name in reference.files if name not in found]):
            where = f"{source}: has none for" if source else "give --durations or --audio for"
            raise InputError(f"PSDS needs each recording's duration; {where} {name_some(missing)}")
        return {name: audio_info(audio[match]).duration if audio else known[match] for name, match in found.items()}

    def run(self, say: Say) -> dict[str, Any]:
        audio = audio_by_name(self.audio) if self.audio else {}
        reference, estimate = self._read(audio)
        for note in (*reference.notes, *estimate.main.notes):
            say(note)
        matches = self._pair(reference, estimate.main, say)
        if self.options.unlisted_are_empty:
            matches = {name: name for name in estimate.main.files} | matches
            reference = reference.with_empty_recordings(matches.values())
        reference = reference.with_named_classes()
        points = [one.with_named_classes().renamed(matches).events for one in (estimate.main, *estimate.sweep)]
        points = _as_only_class(points, reference.classes, say)
        main, *sweep = (outside_ignored(events, reference.events, reference.ignored) for events in points)
        if len(reference.ignored):
            say(f"Detections in ignored stretches, which are not scored: {len(points[0]) - len(main)}")
        unmatched = _unmatched(reference, estimate.main, matches, [main, *sweep], say)
        scores = FScores(reference.events, main, self.tolerances)
        results: dict[str, Any] = scores.summary()
        durations = self._durations(reference, audio, estimate, matches)
        check_within_audio(reference.events, durations, self.reference)
        check_within_audio(main, durations, self.estimate)
        if sweep and (reference.events.offset == reference.events.onset).all():
            say("There is no PSDS: it needs events with lengths, and the reference has only points")
        elif sweep:
            results |= _psds(reference.events, sweep, durations, say)
        elif self.durations:
            say("There is no PSDS: it needs a folder of scores, or of tables by threshold")
        return results | {"classes": scores.by_class()} | unmatched


@checked_arguments
def evaluate(
    reference: AnyPath | pd.DataFrame,
    estimate: AnyPath | pd.DataFrame,
    *,
    durations: AnyPath | None = None,
    audio: AnyPath | None = None,
    collar: Positive = 0.2,
    offset_share: Annotated[Number, Field(ge=0, le=1)] = 0.2,
    segment: Annotated[Number, Field(ge=0.001)] = 1.0,
    threshold: Probability | None = None,
    say: Say = to_stderr,
    **label_options: Any,
) -> dict[str, Any]:
    """Score detections against reference labels.

    Args:
        reference: A label file or folder, or an event table such as `read_labels` gives.
        estimate: The same, or a folder of scores or of event tables named by threshold. Those two also give PSDS.
        durations, audio: For PSDS, a table of the recordings' durations, or their folder.
        collar: The tolerance for onsets and offsets, in seconds.
        offset_share: The tolerance for offsets as a share of the event's length, where that is more.
        segment: The length of a segment, in seconds.
        threshold: The lowest confidence or score that counts for F1.
        say: A function that is given each message.
        **label_options: As for `read_labels`.

    Returns:
        What `rawsed evaluate --json` prints: totals such as "event_f1_macro" and "segment_f1_micro", each class's
        scores under "classes", and the "missing_files", "unknown_files" and "unknown_classes" that only one side has.

    Example:
        results = rawsed.evaluate("labels.tsv", detector.detect("recordings"), collar=0.05)
        print(results["event_f1_macro"])
    """
    if durations and audio:
        raise OptionError("Give --durations or --audio, not both.")
    options = read_options(**label_options)
    sides = []
    tables = {}
    for stand_in, given in ((Path("<reference>"), reference), (Path("<estimate>"), estimate)):
        if isinstance(given, pd.DataFrame):
            tables[stand_in] = without_ignored_classes(as_labels(given, stand_in), options.ignored_labels, stand_in)
        sides.append(stand_in if stand_in in tables else existing(given))
    lengths = (existing(durations) if durations else None, existing_folder(audio) if audio else None)
    tolerances = Tolerances(collar, offset_share, segment)
    return Evaluation(sides[0], sides[1], *lengths, tolerances, threshold, options, tables).run(say)


def _as_only_class(points: list[pd.DataFrame], classes: list[str], say: Say) -> list[pd.DataFrame]:
    """Events without a label are of the other side's class, if each side has only one."""
    detected = {name for events in points for name in events.event_label.unique()}
    if len(detected) == len(classes) == 1 and UNNAMED_CLASS in detected.symmetric_difference(classes):
        say("Each side has one class, and not both name it, so they are taken to be the same")
        return [events.assign(event_label=classes[0]) for events in points]
    return points


def _unmatched(
    reference: Labels, estimate: Labels, matches: dict[str, str], points: list[pd.DataFrame], say: Say
) -> dict[str, list[str]]:
    """The recordings and classes that only one side has. Says how each kind is scored."""
    unknown_files = [name for name in estimate.files if name not in matches]
    if unknown_files:
        count = estimate.events.filename.isin(unknown_files).sum()
        names = f"{name_some(unknown_files)}. If they have no events, give --unlisted empty"
        say(f"Recordings not in the reference, whose {count} detections are not scored: {names}")
    mentioned = set(matches.values())
    missing_files = [name for name in reference.files if name not in mentioned]
    if missing_files:
        names = f"{len(missing_files)} of {len(reference.files)} ({name_some(missing_files)})"
        say(f"Recordings not in the estimate, scored as having no detections: {names}")
    unknown_classes = sorted({name for one in points for name in one.event_label.unique()} - set(reference.classes))
    if unknown_classes:
        say(f"Classes not in the reference, counted as false in the micro scores only: {name_some(unknown_classes)}")
    if any("channel" in side.events and side.events.channel.nunique() > 1 for side in (reference, estimate)):
        say("Events on different channels are scored together, so one that is found on two counts twice")
    return {"unknown_files": unknown_files, "missing_files": missing_files, "unknown_classes": unknown_classes}


def as_text(results: dict[str, Any]) -> str:
    rows = [
        [name, *(f"{value:.3f}" if isinstance(value, float) else value for value in own.values())]
        for name, own in results["classes"].items()
    ]
    header = ["class", *(key.replace("_", " ").replace("f1", "F1") for key in next(iter(results["classes"].values())))]
    totals = [(name, f"{value:.3f}") for name, value in results.items() if isinstance(value, float)]
    aligned = ["left", *["right"] * (len(header) - 1)]
    by_class = tabulate(rows, header, disable_numparse=True, colalign=aligned)
    return f"{by_class}\n\n{tabulate(totals, tablefmt='plain', disable_numparse=True)}"
