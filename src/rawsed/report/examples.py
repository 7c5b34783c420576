"""Test clips to listen to, with what a model made of them."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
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
            rows.append(
                (name, first * scores.hop, right and max(right - 3 * (missed + false), 1e-3 * right), missed, false)
            )
    return pd.DataFrame(rows, columns=["name", "start", *_KINDS])


def _as_mp3(sound: np.ndarray) -> bytes:
    encoded = io.BytesIO()
    soundfile.write(encoded, 0.7 * sound / max(np.abs(sound).max(), 1e-9), DEFAULT_RATE, format="MP3")
    return encoded.getvalue()


def example_pictures(run: Run, test: Recordings, folder: Path) -> Iterator[Picture]:
    smoothing, rules = post_processing_of(run.evaluated)
    thresholds = [rule.threshold for rule in rules]
    scores = smoothing.of(Scores.load(Path(run.scores or "", "unfiltered.npz")))
    tables = {"reference": test.events, "detected": Decoder(scores).events(rules)}
    excerpts = _excerpts(scores, test.events, thresholds)
    for kind, title in _KINDS.items():
        chosen = excerpts[excerpts[kind] > 0].nlargest(_OF_EACH_KIND, kind)
        for number, (name, start) in enumerate(zip(chosen.name, chosen.start, strict=True), 1):
            sound = read_audio(test.paths[name], DEFAULT_RATE, start, _SECONDS)
            end = start + len(sound) / DEFAULT_RATE
            shown = {
                side: one[(one.filename == name) & (one.offset > start) & (one.onset < end)]
                for side, one in tables.items()
            }
            classes = sorted({label for one in shown.values() for label in one.event_label})
            figure, (top, middle, bottom) = panels(
                3, 1, 4.4 + 0.35 * len(classes), sharex=True, height_ratios=(2, 1.4, 0.35 * len(classes) + 0.2)
            )
            decibels = 20 * np.log10(np.abs(stft(np.pad(sound, (0, 512)), nperseg=512)[2]) + 1e-9)
            extent = (start, end + 512 / DEFAULT_RATE, 0, DEFAULT_RATE / 2000)
            top.imshow(decibels, "magma", origin="lower", aspect="auto", extent=extent, vmin=decibels.max() - 70)
            top.set_ylabel("Frequency (kHz)")
            frames = np.arange(int(start / scores.hop), min(int(end / scores.hop) + 1, len(scores.values[name])))
            for row, label in enumerate(classes):
                if label in scores.classes:
                    column = scores.classes.index(label)
                    own_scores = scores.values[name][frames, column]
                    middle.axhline(thresholds[column], color=f"C{row}", linewidth=0.6, linestyle=":")
                    middle.stairs(
                        own_scores, np.append(frames, frames[-1] + 1) * scores.hop, color=f"C{row}", baseline=None
                    )
                for side, lane, fill in (("reference", row - 0.38, "none"), ("detected", row + 0.02, f"C{row}")):
                    own = shown[side][shown[side].event_label == label]
                    spans = list(zip(own.onset, own.offset - own.onset, strict=True))
                    bottom.broken_barh(spans, (lane, 0.34), facecolor=fill, edgecolor=f"C{row}")
            middle.set(ylabel="Score (0 to 1)", ylim=(-0.03, 1.03))
            bottom.set_yticks(range(len(classes)), classes)
            bottom.set(xlabel="Time (s)", xlim=(start, end), ylim=(max(len(classes), 1) - 0.5, -0.5))
            caption = f"{title}: {name}. Outlines are the reference and filled bars are detections."
            yield save(figure, folder / f"example_{kind}_{number}.png", caption, run, _as_mp3(sound))
