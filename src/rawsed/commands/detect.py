"""Running a detector over files and folders."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from rawsed.audio.suffixes import AUDIO_SUFFIXES
from rawsed.commands.formats import FORMATS_WITH_BOUNDS
from rawsed.commands.journal import Journal, Result
from rawsed.detection.decoding import Found, found_table
from rawsed.detection.frequency_bounds import with_bounds
from rawsed.detection.model_file import load
from rawsed.detection.score_tables import ScoreWriter, rules_json, rules_places
from rawsed.detection.sources import ChannelChoice, Source, chosen_channels, name_recordings
from rawsed.errors import (
    InputError,
    InputWarning,
    LostAudioWarning,
    MissingBandWarning,
    Say,
    WriteError,
    handling_warnings,
    name_some,
)
from rawsed.files import content_hash, visible_files
from rawsed.labels.table import Labels
from rawsed.labels.writing import label_contents, label_paths, paths_for
from rawsed.outputs import Outputs

Track = tuple[str, int | None]  # a recording's name, and a channel or None for the mix


class _Remarks:
    """Says a warning at once for the first recording that has it, and names the others at the end."""

    def __init__(self, say: Say) -> None:
        self.say = say
        self.alike: dict[str, list[Path]] = defaultdict(list)

    def add(self, audio: Path, kind: str, message: str) -> None:
        if not self.alike[kind]:
            self.say(message)
        self.alike[kind].append(audio)

    def finish(self) -> None:
        for kind, (first, *others) in self.alike.items():
            if others := list(dict.fromkeys(one for one in others if one != first)):
                self.say(f"Like {first}, {len(others)} more recordings ({name_some(others)}): {kind}")


@dataclass
class Detection:
    """One call of `rawsed detect`. Making it checks all of its outputs."""

    model: Path
    inputs: Sequence[Path]
    out: Path
    file_format: str
    scores: Path | None = None
    plots: Path | None = None
    threshold: float | None = None
    channel: ChannelChoice = "mix"
    mixed_precision: bool = False
    device: str | None = None
    overwrite: bool = False
    frequency_bounds: bool = False  # in a table too

    def __post_init__(self) -> None:
        if self.plots and visible_files(self.plots, AUDIO_SUFFIXES):
            raise InputError(f"{self.plots}: holds recordings, but follows --plot; put --plot last or give it a folder")
        self.frequency_bounds |= self.file_format in FORMATS_WITH_BOUNDS
        self.recordings = name_recordings(self.inputs)
        self.channels = {name: self._channels_of(audio) for name, audio in self.recordings.items()}
        self.label_paths = label_paths(list(self.recordings), self.out, self.file_format)
        self.score_paths = self._paths_for_tracks(self.scores, ".tsv")
        self.plot_paths = self._paths_for_tracks(self.plots, ".png")
        self.detector = load(self.model, self.device, self.mixed_precision).at_threshold(self.threshold)
        self.outputs = Outputs(self.overwrite, [self.model, *self.recordings.values()])
        self.outputs.claim([*dict.fromkeys(self.label_paths.values()), *self.plot_paths.values()])
        if self.scores:
            self._claim_scores(self.scores)

    def _channels_of(self, audio: Path) -> list[int | None]:
        with suppress(InputError), handling_warnings(lambda warning: None):  # its turn will say what is wrong
            return chosen_channels(audio, self.channel)
        return [1]

    def _paths_for_tracks(self, folder: Path | None, ending: str) -> dict[Track, Path]:
        if folder is None:
            return {}
        tracks = [(name, channel) for name, channels in self.channels.items() for channel in channels]
        if ending == ".png" == folder.suffix.lower() and len(tracks) == 1:
            return {tracks[0]: folder}
        paths = paths_for(self.recordings, folder, ending)
        if self.channel != "each":
            return {(name, channel): paths[name] for name, channel in tracks}
        return {(name, channel): paths[name].with_suffix(f".channel{channel}{ending}") for name, channel in tracks}

    def _claim_scores(self, folder: Path) -> None:
        """The rules and the ledger lie beside the folder, unless only the folder itself can be written."""
        beside, inside = rules_places(folder)
        self.rules_path = beside if os.access(beside.parent, os.W_OK) or not inside.parent.exists() else inside
        self.stale_rules = [inside] if self.rules_path == beside and inside.exists() else []
        paths = [*self.score_paths.values(), self.rules_path, *self.stale_rules]
        self.outputs.claim(paths, ledger_folder=self.rules_path.parent.resolve())

    def _find(self, source: Source, track: Track) -> list[Found]:
        detector = self.detector
        if not self.scores:
            return detector.find(source)
        with (
            self.outputs.writing(self.score_paths[track]) as partial,
            partial.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = ScoreWriter(file, detector.classes, detector.hop)
            rows = detector.find(source, writer.add)
            writer.finish(source.duration)
        return rows

    def _plot(self, name: str, channel: int | None, rows: list[Found]) -> None:
        figure = self.detector.plot(self.recordings[name], events=found_table(rows), channel=channel)
        with self.outputs.writing(self.plot_paths[name, channel]) as partial:
            figure.savefig(partial, format="png")

    def _detect(self, name: str) -> Result:
        result = Result()

        def note(warning: InputWarning) -> None:
            kind = str(warning).removeprefix(f"{self.recordings[name]}: ")
            if isinstance(warning, MissingBandWarning):  # wherever the band ends
                kind = f"lack a band, {warning.consequence}"
            result.warnings.append((kind, str(warning)))
            result.lost_audio |= isinstance(warning, LostAudioWarning)

        with handling_warnings(note):
            for channel in self.channels[name]:
                source = self.detector.source(self.recordings[name], channel=channel)
                source.name = name
                rows = self._find(source, (name, channel))
                result.rows += rows
                result.channels += [channel] * len(rows)
                if self.frequency_bounds:
                    result.bounds += source.frequency_bounds(rows)
                if self.plots:
                    self._plot(name, channel, rows)
        return result

    def _result(self, name: str, journal: Journal) -> tuple[Result, bool]:
        """The recording's result, and whether it is from an earlier run."""
        tracks = [(name, channel) for channel in self.channels[name]]
        extras = [paths[track] for paths in (self.score_paths, self.plot_paths) if paths for track in tracks]
        key = journal.key(name, self.recordings[name], extras)
        if key in journal.finished and all(map(self.outputs.is_untouched, extras)):
            return journal.finished[key], True
        result = self._detect(name)
        journal.add(key, result)
        return result, False

    def _write_events(self, results: dict[str, Result]) -> int:
        events = found_table(chain.from_iterable(result.rows for result in results.values()))
        if self.channel != "mix":
            events["channel"] = [channel for result in results.values() for channel in result.channels]
        if self.frequency_bounds:
            events = with_bounds(events, [band for result in results.values() for band in result.bounds])
        labels = Labels(events, list(results))
        for path, content in label_contents(labels, self.label_paths, self.file_format, self.detector.sample_rate / 2):
            self.outputs.write(path, content)
        return len(events)

    def run(self, say: Say) -> int:
        """Write the events of every recording that can be read, and return how many cannot be, in whole or in part."""
        settings = [content_hash(self.model), self.threshold, self.channel, self.mixed_precision, self.frequency_bounds]
        journal = Journal(self.out, settings)
        if self.scores:
            self.outputs.write(self.rules_path, rules_json(self.detector.classes, self.detector.rules))
            for path in self.stale_rules:
                path.unlink()
        remarks = _Remarks(say)
        results = {}
        resumed = 0
        for name, audio in tqdm(self.recordings.items(), "detecting", unit="file", leave=False, disable=None):
            try:
                results[name], is_earlier = self._result(name, journal)
            except WriteError:
                raise
            except InputError as error:
                say(f"Skipped {error}")
                continue
            resumed += is_earlier
            for kind, message in results[name].warnings:
                remarks.add(audio, kind, message)
        remarks.finish()
        if results:
            count = self._write_events(results)
            earlier = f" ({resumed} from an earlier run)" if resumed else ""
            say(f"Wrote {count} events in {len(results)} recordings{earlier} to {self.out}")
        if len(results) == len(self.recordings):
            journal.remove()
        return len(self.recordings) - sum(not result.lost_audio for result in results.values())
