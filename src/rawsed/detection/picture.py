"""A recording's spectrogram with its detections."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.fft import rfft

from rawsed.audio.reading import audio_info
from rawsed.detection.sources import Audio, Source
from rawsed.streams import overlapping_windows

_COLUMNS = 1500
_FFT_SIZE = 512
_RANGE_DB = 80


def spectrogram(blocks: Iterable[np.ndarray], samples: float) -> np.ndarray:
    """(bins, columns) in dB, in constant memory. A column of a long recording shows its loudest moments."""
    hop = int(np.clip(samples // _COLUMNS, 16, _FFT_SIZE))
    frames = int(samples // hop) + 1
    power = np.zeros((min(frames, _COLUMNS), _FFT_SIZE // 2 + 1), np.float32)
    first = 0
    hann = np.hanning(_FFT_SIZE).astype(np.float32)
    margin = -(-_FFT_SIZE // 2 // hop) * hop
    for window, kept in overlapping_windows(blocks, 1024 * hop, margin):
        centred = np.lib.stride_tricks.sliding_window_view(np.pad(window, _FFT_SIZE // 2), _FFT_SIZE)[kept][::hop]
        columns = np.minimum((first + np.arange(len(centred))) * len(power) // frames, len(power) - 1)
        touched, starts = np.unique(columns, return_index=True)
        power[touched] = np.maximum(power[touched], np.maximum.reduceat(np.abs(rfft(centred * hann)) ** 2, starts))
        first += len(centred)
    return 10 * np.log10(power.T + 1e-12)


def draw_detections(
    audio: Audio,
    array_rate: int | None,
    channel: int | None,
    model_rate: int,
    events: pd.DataFrame,
    classes: Sequence[str],
) -> Figure:
    """The spectrogram reaches as high as both the recording and the model do."""
    info = None if isinstance(audio, np.ndarray) else audio_info(Path(audio))
    rate = min(model_rate, info.sample_rate if info else array_rate or model_rate)
    source = Source(audio, array_rate, rate, channel, measure_band=False)
    duration = info.duration if info else source.duration
    decibels = spectrogram(source, duration * rate)
    detected = set(events.event_label)
    shown = [name for name in classes if name in detected]
    rows = max(len(shown), 1)
    figure = Figure((14, 4.5 + 0.25 * rows), dpi=110, layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(3.5, 0.25 * rows + 0.1))
    extent = (0, duration, 0, rate / 2000)
    above.imshow(decibels, "magma", origin="lower", aspect="auto", extent=extent, vmin=decibels.max() - _RANGE_DB)
    above.set_ylabel("Frequency (kHz)")
    above.set_title(source.name + (f", channel {channel}" if channel else ""), parse_math=False)
    for row, name in enumerate(shown):
        own = events[events.event_label == name]
        spans = list(zip(own.onset, own.offset - own.onset, strict=True))
        below.broken_barh(spans, (row - 0.4, 0.8), color=f"C{classes.index(name)}", linewidth=0.3)
    below.set_yticks(range(rows), shown or ["no events"], parse_math=False)
    below.set(xlabel="Time (s)", ylim=(rows - 0.5, -0.5))
    return figure
