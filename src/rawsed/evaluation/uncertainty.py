"""How far an event F1 on little data can be trusted."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from rawsed.evaluation.bootstrap import f1_samples, redrawn
from rawsed.evaluation.f_scores import FScores

_RESAMPLES = 400


def _over_events(counts: pd.DataFrame) -> np.ndarray:
    """From Wilson's interval for the hits' share of all hits, misses and false alarms."""
    hits = int(counts.hits.sum())
    shares = np.array(binomtest(hits, int(counts.both_sides.sum()) - hits).proportion_ci(method="wilson"))
    return 2 * shares / (1 + shares)


def _over_recordings(counts: pd.DataFrame) -> np.ndarray:
    weights = pd.DataFrame(redrawn(len(counts), _RESAMPLES), columns=counts.index)
    return np.quantile(f1_samples(counts, weights), [0.025, 0.975])


def f1_interval(scores: FScores) -> tuple[float, float]:
    """A 95 % interval for the micro event F1.

    Resampling recordings allows for events of one recording being alike, but says nothing if there is only one. So
    this also covers the interval that takes the events as independent.
    """
    counts = scores.events_by_recording
    lows, highs = np.transpose([_over_events(counts), _over_recordings(counts)])
    return float(lows.min()), float(highs.max())
