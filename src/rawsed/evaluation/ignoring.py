"""Leaving out the detections that fall where the reference is uncertain."""

import numpy as np
import pandas as pd

from rawsed.evaluation.pairs import expand_ranges, sort_key
from rawsed.labels.table import EVERY_CLASS, merge_overlaps


def _share_covered(detections: pd.DataFrame, stretches: pd.DataFrame) -> np.ndarray:
    """The share of each detection that lies in stretches of its own class. A point is covered wholly or not at all."""
    merged = merge_overlaps(stretches)
    groups, known = pd.MultiIndex.from_frame(merged[["filename", "event_label"]]).factorize()
    own = known.get_indexer(pd.MultiIndex.from_frame(detections[["filename", "event_label"]]))
    starts = merged.onset.to_numpy()
    ends = merged.offset.to_numpy()
    onsets = detections.onset.to_numpy()
    offsets = detections.offset.to_numpy()
    found, stretch = expand_ranges(
        np.searchsorted(sort_key(groups, ends), sort_key(own, onsets)),
        np.searchsorted(sort_key(groups, starts), sort_key(own, offsets), "right"),
    )
    shared = np.minimum(offsets[found], ends[stretch]) - np.maximum(onsets[found], starts[stretch])
    lengths = (offsets - onsets)[found]
    shares = np.divide(shared, lengths, out=np.ones(len(found)), where=lengths > 0)
    return np.bincount(found, shares, len(detections))


def outside_ignored(detections: pd.DataFrame, events: pd.DataFrame, ignored: pd.DataFrame) -> pd.DataFrame:
    """Drop each detection that lies at least half in ignored stretches, unless it overlaps an event of its class."""
    if ignored.empty or detections.empty:
        return detections
    for_its_class = _share_covered(detections, ignored)
    for_all = _share_covered(detections.assign(event_label=EVERY_CLASS), ignored)
    mostly_outside = np.maximum(for_its_class, for_all) < 0.5
    overlaps_an_event = _share_covered(detections, events) > 0
    return detections[mostly_outside | overlaps_an_event]
