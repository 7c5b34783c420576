"""Test clips to listen to, with what a model made of them."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile
from matplotlib.figure import Figure
from scipy.signal import stft

from rawsed.audio.reading import read_audio
from rawsed.datasets.targets import event_spans, frame_targets
from rawsed.detection.decoding import Decoder
from rawsed.detection.model_header import post_processing_of
from rawsed.detection.scores import Scores
from rawsed.labels.recordings import Recordings
from rawsed.models.spec import DEFAULT_RATE
from rawsed.report.drawing import Picture, panels, save
from rawsed.report.results import Run

_SECONDS = 10.0
_OF_EACH_KIND = 2
_FFT_SIZE = 512
_KINDS = {"good": "Among the best", "missed": "Among the worst misses", "false": "Among the worst false alarms"}


def _excerpts(scores: Scores, events: pd.DataFrame, thresholds: list[float]) -> pd.DataFrame:
    """Each 10 s of each recording, with its seconds missed, falsely found, and right less wrong."""
    rows = []
    own = events.groupby("filename").indices
    step = max(round(_SECONDS / scores.hop), 1)
    for name, values in scores.values.items():
        spans = event_spans(events.iloc[own.get(name, [])], scores.classes, DEFAULT_RATE)
        truth = frame_targets(spans, 0, len(values), round(scores.hop * DEFAULT_RATE), len(scores.classes)) > 0
        for first in range(0, max(int(scores.durations[name] / scores.hop) - step // 2, 1), step):
            found = values[first : first + step] >= thresholds
            true = truth[first : first + step]
            right, missed, false = (scores.hop * part.sum() for part in (found & true, true & ~found, found & ~true))
            merit = max(right - 3 * (missed + false), 1e-3 * right)
            rows.append((name, first * scores.hop, merit, missed, false))
    return pd.DataFrame(rows, columns=["name", "start", *_KINDS])


def _as_mp3(sound: np.ndarray) -> bytes:
    encoded = io.BytesIO()
    soundfile.write(encoded, 0.7 * sound / max(np.abs(sound).max(), 1e-9), DEFAULT_RATE, format="MP3")
    return encoded.getvalue()


def _draw_spectrogram(axes: Any, sound: np.ndarray, start: float) -> None:
    padded = np.pad(sound, (0, _FFT_SIZE))
    decibels = 20 * np.log10(np.abs(stft(padded, nperseg=_FFT_SIZE)[2]) + 1e-9)
    extent = (start, start + len(padded) / DEFAULT_RATE, 0, DEFAULT_RATE / 2000)
    axes.imshow(decibels, "magma", origin="lower", aspect="auto", extent=extent, vmin=decibels.max() - 70)
    axes.set_ylabel("Frequency (kHz)")


def _draw_lanes(axes: Any, reference: pd.DataFrame, detected: pd.DataFrame, classes: list[str]) -> None:
    for row, label in enumerate(classes):
        for events, lane, fill in ((reference, row - 0.38, "none"), (detected, row + 0.02, f"C{row}")):
            own = events[events.event_label == label]
            spans = list(zip(own.onset, own.offset - own.onset, strict=True))
            axes.broken_barh(spans, (lane, 0.34), facecolor=fill, edgecolor=f"C{row}")
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="Time (s)", ylim=(max(len(classes), 1) - 0.5, -0.5))


@dataclass
class _Outcome:
    """A run's smoothed scores and detections on the test set."""

    test: Recordings
    scores: Scores
    thresholds: list[float]
    detected: pd.DataFrame

    def _draw_scores(self, axes: Any, name: str, start: float, end: float, classes: list[str]) -> None:
        hop = self.scores.hop
        first = int(start / hop)
        values = self.scores.values[name][first : int(end / hop) + 1]
        edges = (first + np.arange(len(values) + 1)) * hop
        for row, label in enumerate(classes):
            if label in self.scores.classes:
                column = self.scores.classes.index(label)
                axes.axhline(self.thresholds[column], color=f"C{row}", linewidth=0.6, linestyle=":")
                axes.stairs(values[:, column], edges, color=f"C{row}", baseline=None)
        axes.set(ylabel="Score (0 to 1)", ylim=(-0.03, 1.03))

    def draw(self, name: str, start: float, sound: np.ndarray) -> Figure:
        end = start + len(sound) / DEFAULT_RATE
        reference, detected = (
            events[(events.filename == name) & (events.offset > start) & (events.onset < end)]
            for events in (self.test.events, self.detected)
        )
        classes = sorted({*reference.event_label, *detected.event_label})
        lanes = 0.35 * len(classes)
        figure, (top, middle, bottom) = panels(3, 1, 4.4 + lanes, sharex=True, height_ratios=(2, 1.4, lanes + 0.2))
        _draw_spectrogram(top, sound, start)
        self._draw_scores(middle, name, start, end, classes)
        _draw_lanes(bottom, reference, detected, classes)
        bottom.set_xlim(start, end)
        return figure


def example_pictures(run: Run, test: Recordings, folder: Path) -> Iterator[Picture]:
    smoothing, rules = post_processing_of(run.evaluated)
    scores = smoothing.of(Scores.load(Path(run.scores or "", "unfiltered.npz")))
    outcome = _Outcome(test, scores, [rule.threshold for rule in rules], Decoder(scores).events(rules))
    excerpts = _excerpts(scores, test.events, outcome.thresholds)
    for kind, title in _KINDS.items():
        chosen = excerpts[excerpts[kind] > 0].nlargest(_OF_EACH_KIND, kind)
        for number, (name, start) in enumerate(zip(chosen.name, chosen.start, strict=True), 1):
            sound = read_audio(test.paths[name], DEFAULT_RATE, start, _SECONDS)
            caption = f"{title}: {name}. Outlines are the reference and filled bars are detections."
            file = folder / f"example_{kind}_{number}.png"
            yield save(outcome.draw(name, start, sound), file, caption, run, _as_mp3(sound))
