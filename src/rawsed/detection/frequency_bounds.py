"""Measuring each event's lowest and highest frequency against the background near it, in one pass over the audio."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from rawsed.audio.bands import Band
from rawsed.streams import overlapping_windows

UNKNOWN = Band(math.nan, math.nan)
_FFT_SIZE = 512
_HOP = _FFT_SIZE // 2
_TAPER = np.hanning(_FFT_SIZE).astype(np.float32)
_FRAMES_PER_STRETCH = 1024
_MARGIN_FRAMES = 64
_POINT_SECONDS = 0.05  # measured after a point event's onset
_BACKGROUND_FRAMES = 48  # on each side of an event
_FEWEST_BACKGROUND_FRAMES = 8
_BACKGROUND_QUANTILE = 0.3  # below the median, since other sounds may fill half of those frames
_STANDS_OUT = 12  # times that quantile's power, which steady noise hardly ever reaches
_TAIL = 0.005  # the share of what stands out that is left outside each bound
_SILENCE = 1e-20


class Span(NamedTuple):
    onset: float
    offset: float
    label: str


class _Stretch(NamedTuple):
    """Part of a spectrogram. The frames from `first` to `end` tile the recording, and the others are context."""

    samples: np.ndarray
    start: int  # the frame that the samples begin with
    first: int
    end: int

    def power(self) -> np.ndarray:
        """(frames, bins), with each value averaged with its neighbours so that noise varies less."""
        samples = np.pad(self.samples, (0, max(_FFT_SIZE - len(self.samples), 0)))
        frames = sliding_window_view(samples, _FFT_SIZE)[::_HOP]
        centred = frames - frames.mean(1, keepdims=True)
        power = np.pad(np.abs(np.fft.rfft(centred * _TAPER)) ** 2, 1, "edge")
        power = power[:-2] + power[1:-1] + power[2:]
        return power[:, :-2] + power[:, 1:-1] + power[:, 2:]


def _stretches(blocks: Iterable[np.ndarray]) -> Iterator[_Stretch]:
    first = 0
    for samples, kept in overlapping_windows(blocks, _FRAMES_PER_STRETCH * _HOP, _MARGIN_FRAMES * _HOP):
        end = first + math.ceil((kept.stop - kept.start) / _HOP)
        yield _Stretch(samples, first - kept.start // _HOP, first, end)
        first = end


@dataclass
class _Measurement:
    """One event, which may run through many stretches."""

    index: int
    label: str
    first: int  # in frames
    end: int
    background: np.ndarray | None = None  # the latest that could be measured
    excess: np.ndarray | None = None  # for each bin, how much has stood out

    @classmethod
    def of(cls, index: int, span: Span, sample_rate: int, last_frame: int) -> "_Measurement":
        """The event has the frames that are centred in it, and at least one."""
        offset = span.offset if span.offset > span.onset else span.onset + _POINT_SECONDS
        first = min(max(round(span.onset * sample_rate / _HOP) - 1, 0), last_frame)
        end = min(max(round(offset * sample_rate / _HOP), first + 1), last_frame + 1)
        return cls(index, span.label, first, end)

    def add(self, stretch: _Stretch, power: np.ndarray, free_rows: np.ndarray) -> None:
        """Measure the event's part of a stretch. The `free_rows` of its `power` hold no event of this class."""
        first_row = max(self.first, stretch.first) - stretch.start
        own = power[first_row : min(self.end, stretch.end) - stretch.start]
        if not len(own):
            return
        place = np.searchsorted(free_rows, first_row)
        near = free_rows[max(place - _BACKGROUND_FRAMES, 0) : place + _BACKGROUND_FRAMES]
        if len(near) >= _FEWEST_BACKGROUND_FRAMES:
            self.background = np.sort(power[near], 0)[int(_BACKGROUND_QUANTILE * len(near))]
        excess = _excess(own, self.background)
        self.excess = excess if self.excess is None else self.excess + excess

    def band(self, sample_rate: int) -> Band:
        if self.excess is None or not self.excess.any():
            return UNKNOWN
        shares = np.cumsum(self.excess) / self.excess.sum()
        lowest, highest = np.searchsorted(shares, [_TAIL, 1 - _TAIL]).tolist()
        bin_hz = sample_rate / _FFT_SIZE
        return Band(max(lowest - 0.5, 0) * bin_hz, min(highest + 0.5, _FFT_SIZE / 2) * bin_hz)


def _excess(own: np.ndarray, background: np.ndarray | None) -> np.ndarray:
    """For each bin, how far an event's frames stand out. Without a background, its quieter bins stand in for one."""
    if background is None:
        background = np.quantile(own.mean(0), _BACKGROUND_QUANTILE, keepdims=True)
    above = np.maximum(own - _STANDS_OUT * background, 0).sum(0, dtype=float)
    # Noisy bins count less, or a gust of wind would outweigh a call. Empty bins do not count more.
    return above / np.maximum(background, background.mean() + _SILENCE)


def _free_rows(events: Iterable[_Measurement], start: int, rows: int) -> dict[str, np.ndarray]:
    """For each class, the rows outside its events.

    Another class's sound counts as background, so that a long song does not widen a call inside it.
    """
    is_free: dict[str, np.ndarray] = {}
    for event in events:
        own = is_free.setdefault(event.label, np.ones(rows, bool))
        own[max(event.first - 1 - start, 0) : max(event.end + 1 - start, 0)] = False
    return {label: np.flatnonzero(own) for label, own in is_free.items()}


def measure_bounds(
    blocks: Iterable[np.ndarray], sample_rate: int, duration: float, spans: Sequence[Span]
) -> list[Band]:
    """The band that holds 99 % of what stands out in each span of mono blocks, or `UNKNOWN` if nothing does.

    Only the spectra of unfinished events are kept, and the blocks after the last event are not read.
    """
    bounds = [UNKNOWN] * len(spans)
    if not spans:
        return bounds
    last_frame = max((int(duration * sample_rate) - 1 - _FFT_SIZE) // _HOP, 0)
    events = (_Measurement.of(index, span, sample_rate, last_frame) for index, span in enumerate(spans))
    waiting = deque(sorted(events, key=lambda event: event.first))
    near: list[_Measurement] = []
    for stretch in _stretches(blocks):
        while waiting and waiting[0].first <= stretch.end + _MARGIN_FRAMES:
            near.append(waiting.popleft())
        near = [event for event in near if event.end >= stretch.start]
        if inside := [event for event in near if event.first < stretch.end and event.end > stretch.first]:
            power = stretch.power()
            free_rows = _free_rows(near, stretch.start, len(power))
            for event in inside:
                event.add(stretch, power, free_rows[event.label])
                bounds[event.index] = event.band(sample_rate)
        if not waiting and all(event.end <= stretch.end for event in near):
            break
    return bounds


def with_bounds(events: pd.DataFrame, bounds: Sequence[Band]) -> pd.DataFrame:
    """An event table with `low_hz` and `high_hz`, from a band for each row."""
    low_hz, high_hz = np.array(bounds, float).reshape(-1, 2).T
    return events.assign(low_hz=low_hz, high_hz=high_hz)
