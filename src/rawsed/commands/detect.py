"""Running a detector over files and folders."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from rawsed.audio.reading import audio_info, find_audio
from rawsed.detection.decoding import Found, found_table
from rawsed.detection.model_file import load
from rawsed.detection.score_tables import score_writer, write_rules
from rawsed.errors import InputError
from rawsed.files import check_writable, content_hash
from rawsed.labels.recordings import Say
from rawsed.labels.table import Labels
from rawsed.labels.writing import label_paths, paths_for, write_labels


def name_recordings(inputs: Sequence[Path]) -> dict[str, Path]:
    """Name each recording by its path below the folder it was found in, or a single file by its own name.

    If two names would be the same, all are paths from the folder that holds every input.
    """
    names: dict[Path, tuple[str, Path]] = {}
    for given in inputs:
        found = find_audio(given) if given.is_dir() else [given]
        if not found:
            raise InputError(f"{given}: holds no audio files")
        for path in found:
            name = path.relative_to(given if given.is_dir() else given.parent).as_posix()
            names.setdefault(Path(os.path.normpath(path.absolute())), (name, path))
    if len(by_name := dict(names.values())) == len(names):
        return by_name
    root = os.path.commonpath(list(names))
    return {whole.relative_to(root).as_posix(): path for whole, (_, path) in names.items()}


class _Journal:
    """The events of finished recordings, one line each, so that an interrupted run can go on."""

    def __init__(self, out: Path, settings: list[object]) -> None:
        self.path, self.settings = out.absolute().with_name(f".{out.absolute().name}.resume"), settings
        self.finished: dict[str, list[Found]] = {}
        for line in self.path.read_text().splitlines() if self.path.exists() else []:
            with suppress(ValueError):  # a line that was cut short
                key, rows = json.loads(line)
                self.finished[key] = rows

    def key(self, name: str, audio: Path, outputs: list[Path]) -> str:
        if not audio.is_file():
            raise InputError(f"{audio}: no such file")
        status, paths = audio.stat(), [os.fspath(path) for path in (audio.resolve(), *outputs)]
        return json.dumps([self.settings, name, paths, status.st_size, status.st_mtime_ns])

    def add(self, key: str, rows: list[Found]) -> None:
        with self.path.open("a") as file:
            file.write("\n" + json.dumps([key, rows]))


@dataclass
class Detection:
    """One call of `rawsed detect`."""

    model: Path
    inputs: Sequence[Path]
    out: Path
    file_format: str
    scores: Path | None = None
    plots: Path | None = None
    threshold: float | None = None
    mixed_precision: bool = False

    def __post_init__(self) -> None:
        self.recordings = name_recordings(self.inputs)
        self.score_paths = paths_for(self.recordings, self.scores, ".tsv") if self.scores else {}
        self.plot_paths = paths_for(self.recordings, self.plots, ".png") if self.plots else {}
        if self.plots and self.plots.suffix.lower() == ".png" and len(self.recordings) == 1:
            self.plot_paths = dict.fromkeys(self.recordings, self.plots)
        self._check_outputs()
        self.detector = load(self.model, mixed_precision=self.mixed_precision)
        if self.threshold is not None:
            self.detector = self.detector.at_threshold(self.threshold)

    def _check_outputs(self) -> None:
        if self.plots and self.plots.is_dir() and find_audio(self.plots):
            raise InputError(f"{self.plots}: holds recordings, but follows --plot; put --plot last or give it a folder")
        labels = label_paths(list(self.recordings), self.out, self.file_format)
        check_writable(set(labels.values()), [self.model, *self.recordings.values()])
        for name, path in [*labels.items(), *self.score_paths.items()]:
            if path != self.out and path.exists() and path.parent.resolve() == self.recordings[name].parent.resolve():
                raise InputError(
                    f"{path}: exists beside its recording and may be your own labels; choose another folder"
                )

    def _detect(self, name: str, audio: Path) -> list[Found]:
        detector = self.detector
        with ExitStack() as stack:
            write = None
            if self.scores:
                writer = score_writer(
                    self.score_paths[name], detector.classes, detector.hop, audio_info(audio).duration
                )
                write = stack.enter_context(writer)
            rows = [(name, *row[1:]) for row in detector.find(audio, on_scores=write)]
        if self.plots:
            from rawsed.detection.picture import draw_detections  # matplotlib is slow to import

            draw_detections(audio, detector.sample_rate, found_table(rows), detector.classes, self.plot_paths[name])
        return rows

    def run(self, say: Say) -> int:
        """Write the events of every recording that can be read, and return how many cannot."""
        journal, found, resumed = (
            _Journal(self.out, [content_hash(self.model), self.threshold, self.mixed_precision]),
            {},
            0,
        )
        if self.scores:
            write_rules(self.scores, self.detector.classes, self.detector.rules)
        for name, audio in tqdm(self.recordings.items(), "detecting", unit="file", leave=False, disable=None):
            try:
                extras = [paths[name] for paths in (self.score_paths, self.plot_paths) if paths]
                key = journal.key(name, audio, extras)
                if key in journal.finished and all(path.exists() for path in extras):
                    found[name], resumed = journal.finished[key], resumed + 1
                else:
                    found[name] = self._detect(name, audio)
                    journal.add(key, found[name])
            except InputError as error:
                say(f"Skipped {error}")
        if found:
            labels = Labels(found_table(chain.from_iterable(found.values())), list(found))
            write_labels(labels, self.out, self.file_format, self.detector.sample_rate / 2, list(self.recordings))
            earlier = f" ({resumed} from an earlier run)" if resumed else ""
            say(f"Wrote {len(labels.events)} events in {len(found)} recordings{earlier} to {self.out}")
        if len(found) == len(self.recordings):
            journal.path.unlink(missing_ok=True)
        return len(self.recordings) - len(found)
