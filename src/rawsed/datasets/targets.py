"""From events to frame targets. A span is a row of first sample, end sample and class index."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rawsed.labels.recordings import Recordings
from rawsed.labels.table import EVERY_CLASS
from rawsed.models.spec import ModelSpec

POINT_FRAMES = 3  # a point is learned as an event of this length around it
_GAP_SHARE = 0.2  # of the earlier event
_WIDEST_GAP_FRAMES = 2


def event_spans(events: pd.DataFrame, classes: Sequence[str], sample_rate: int) -> np.ndarray:
    """A span for each event of a listed class."""
    index = pd.Index(classes).get_indexer(events.event_label)
    # Rounding first keeps a time that lies on a sample, such as 0.7 s, from slipping to its neighbour.
    onsets, offsets = (np.round(events[column].to_numpy() * sample_rate, 4) for column in ("onset", "offset"))
    return np.column_stack([np.floor(onsets), np.ceil(offsets), index])[index >= 0].astype(np.int64)


def frame_targets(spans: np.ndarray, start: int, frames: int, hop: int, classes: int) -> np.ndarray:
    """Multi-hot (frames, classes) from sample `start` on. A frame is on if an event overlaps it at all."""
    targets = np.zeros((frames, classes), np.float32)
    for first, end, index in spans[(spans[:, 1] > start) & (spans[:, 0] < start + frames * hop)].tolist():
        targets[max((first - start) // hop, 0) : -((start - end) // hop), index] = 1
    return targets


def targets_and_mask(
    events: np.ndarray, unchecked: np.ndarray, start: int, frames: int, spec: ModelSpec
) -> tuple[np.ndarray, np.ndarray]:
    """From the spans of events and of unchecked stretches. An event counts even inside such a stretch."""
    targets = frame_targets(events, start, frames, spec.frame, spec.classes)
    unknown = frame_targets(unchecked, start, frames, spec.frame, spec.classes + 1)
    checked = 1 - np.maximum(unknown[:, :-1], unknown[:, -1:])
    return targets, np.maximum(checked, targets)


def narrowed(spans: np.ndarray, hop: int) -> np.ndarray:
    """Spans whose targets are the frames with their centre inside the event, and always at least one frame.

    An event that another of its class follows closely ends early, so that a gap is left by which both can be counted.
    """
    firsts, ends, classes = spans[np.lexsort((spans[:, 0], spans[:, 2]))].T
    middles = (firsts + ends) // 2
    gaps = np.clip(_GAP_SHARE * (ends - firsts)[:-1], hop, _WIDEST_GAP_FRAMES * hop).astype(np.int64)
    is_followed = (np.diff(classes) == 0) & (np.abs(firsts[1:] - ends[:-1]) < gaps)
    ends[:-1] = np.where(is_followed, np.minimum(ends[:-1], firsts[1:] - gaps), ends[:-1])
    return np.column_stack([np.minimum(firsts + hop // 2, middles), np.maximum(ends - hop // 2, middles + 1), classes])


def _with_points_widened(events: pd.DataFrame, seconds: float) -> pd.DataFrame:
    reach = seconds / 2 * (events.offset == events.onset)
    return events.assign(onset=events.onset - reach, offset=events.offset + reach)


def _spans_by_recording(
    events: pd.DataFrame, names: Iterable[str], classes: Sequence[str], sample_rate: int
) -> list[np.ndarray]:
    events = events[events.event_label.isin(classes)]
    spans = event_spans(events, classes, sample_rate)
    rows = events.groupby("filename").indices
    return [spans[rows.get(name, [])] for name in names]


class FrameLabels:
    """What is known of each recording, frame by frame. Recordings have numbers, in their order."""

    def __init__(self, recordings: Recordings, classes: Sequence[str], spec: ModelSpec) -> None:
        self.spec = spec
        rate = spec.sample_rate
        self.lengths = [max(round(recordings.durations[name] * rate), 1) for name in recordings.paths]
        events = _with_points_widened(recordings.events, POINT_FRAMES * spec.frame / rate)
        self.events = _spans_by_recording(events, recordings.paths, classes, rate)
        self.unchecked = _spans_by_recording(recordings.unchecked, recordings.paths, [*classes, EVERY_CLASS], rate)

    def of(self, recording: int, start: int, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """The targets and the mask from sample `start` on."""
        return targets_and_mask(self.events[recording], self.unchecked[recording], start, frames, self.spec)
