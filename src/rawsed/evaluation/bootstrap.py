"""Bootstrap samples of a run's scores over the test clips.

Every run draws the same resamples, so subtracting two runs' samples gives a paired difference.
"""

import numpy as np
import pandas as pd

from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.intersection import Reference
from rawsed.evaluation.psds import SCENARIOS, Sweep, psds


def redrawn(clips: int, count: int) -> np.ndarray:
    """How often each clip is drawn, in each of `count` resamples."""
    return np.random.default_rng(0).multinomial(clips, np.full(clips, 1 / clips), count)


def resamples(reference: Reference, count: int) -> pd.DataFrame:
    """How often each clip is drawn, one row for each resample that holds an event."""
    weights = redrawn(len(reference.names), count)
    has_events = [reference.events.by_class(one).any() for one in weights]
    return pd.DataFrame(weights[has_events], columns=reference.names)


def f1_samples(by_recording: pd.DataFrame, weights: pd.DataFrame) -> np.ndarray:
    """The micro F1 of each resample, from each recording's hits and its count on both sides."""
    counts = by_recording.reindex(weights.columns, fill_value=0).to_numpy()
    hits, totals = (weights.to_numpy() @ counts).T
    return 2 * hits / np.maximum(totals, 1)


def psds_samples(sweep: Sweep, name: str, weights: pd.DataFrame) -> list[float]:
    """The PSDS of each resample, in the scenario `name`."""
    scenario = SCENARIOS[name]
    points = sweep.counts[scenario.criteria]
    return [float(psds(sweep.reference, points, scenario, one).value) for one in weights.to_numpy()]


def bootstrap(sweep: Sweep, scores: FScores, count: int) -> dict[str, list[float]]:
    """For each headline metric, its value in up to `count` resamples."""
    weights = resamples(sweep.reference, count)
    return {
        "segment_f1_micro": f1_samples(scores.segments_by_recording, weights).tolist(),
        "event_f1_micro": f1_samples(scores.events_by_recording, weights).tolist(),
        "psds_thesis": psds_samples(sweep, "psds_thesis", weights),
    }
