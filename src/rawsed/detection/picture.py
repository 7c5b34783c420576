"""A recording's spectrogram with its detections."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.fft import rfft

from rawsed.audio.reading import AudioStream, audio_info
from rawsed.files import text_name
from rawsed.streams import overlapping_windows

_COLUMNS, _FFT_SIZE, _RANGE_DB = 1500, 512, 80


def spectrogram(path: Path, sample_rate: int, channel: int | None) -> np.ndarray:
    """(bins, columns) in dB, in constant memory. A column of a long recording shows its loudest moments."""
    samples = audio_info(path).duration * sample_rate
    hop = int(np.clip(samples // _COLUMNS, 16, _FFT_SIZE))
    frames = int(samples // hop) + 1
    power, first = np.zeros((min(frames, _COLUMNS), _FFT_SIZE // 2 + 1), np.float32), 0
    hann, margin = np.hanning(_FFT_SIZE).astype(np.float32), -(-_FFT_SIZE // 2 // hop) * hop
    for window, kept in overlapping_windows(AudioStream(path, sample_rate, channel), 1024 * hop, margin):
        centred = np.lib.stride_tricks.sliding_window_view(np.pad(window, _FFT_SIZE // 2), _FFT_SIZE)[kept][::hop]
        columns = np.minimum((first + np.arange(len(centred))) * len(power) // frames, len(power) - 1)
        touched, starts = np.unique(columns, return_index=True)
        power[touched] = np.maximum(power[touched], np.maximum.reduceat(np.abs(rfft(centred * hann)) ** 2, starts))
        first += len(centred)
    return 10 * np.log10(power.T + 1e-12)


def draw_detections(
    audio: Path, sample_rate: int, events: pd.DataFrame, classes: Sequence[str], channel: int | None = None
) -> bytes:
    """The picture as PNG."""
    info = audio_info(audio)
    rate, shown = min(sample_rate, info.sample_rate), [name for name in classes if name in set(events.event_label)]
    decibels, rows = spectrogram(audio, rate, channel), max(len(shown), 1)
    figure = Figure((14, 4.5 + 0.25 * rows), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(3.5, 0.25 * rows + 0.1))
    extent = (0, info.duration, 0, rate / 2000)
    above.imshow(decibels, "magma", origin="lower", aspect="auto", extent=extent, vmin=decibels.max() - _RANGE_DB)
    above.set_ylabel("Frequency (kHz)")
    above.set_title(text_name(audio.name) + (f", channel {channel}" if channel else ""), parse_math=False)
    for row, name in enumerate(shown):
        own = events[events.event_label == name]
        spans = list(zip(own.onset, own.offset - own.onset, strict=True))
        below.broken_barh(spans, (row - 0.4, 0.8), color=f"C{classes.index(name)}", linewidth=0.3)
    below.set_yticks(range(rows), shown or ["no events"], parse_math=False)
    below.set(xlabel="Time (s)", ylim=(rows - 0.5, -0.5))
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    return content.getvalue()
