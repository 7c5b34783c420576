"""Bootstrap samples of a run's scores over the test clips.

Every run draws the same resamples, so subtracting two runs' samples gives a paired difference.
"""

import numpy as np
import pandas as pd

from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.intersection import Reference
from rawsed.evaluation.psds import SCENARIOS, Sweep, psds


def resamples(reference: Reference, count: int) -> pd.DataFrame:
    """How often each clip is drawn, one row for each resample that holds an event."""
    clips = len(reference.names)
    weights = np.random.default_rng(0).multinomial(clips, np.full(clips, 1 / clips), count)
    return pd.DataFrame(weights[[reference.events.by_class(one).any() for one in weights]], columns=reference.names)


def f1_samples(by_recording: pd.DataFrame, weights: pd.DataFrame) -> np.ndarray:
    hits, totals = (weights.to_numpy() @ by_recording.reindex(weights.columns, fill_value=0).to_numpy()).T
    return 2 * hits / np.maximum(totals, 1)


def psds_samples(sweep: Sweep, name: str, weights: pd.DataFrame) -> list[float]:
    scenario = SCENARIOS[name]
    points = sweep.counts[scenario.criteria]
    return [float(psds(sweep.reference, points, scenario, one).value) for one in weights.to_numpy()]


def bootstrap(sweep: Sweep, scores: FScores, count: int) -> dict[str, list[float]]:
    weights = resamples(sweep.reference, count)
    return {
        "segment_f1_micro": f1_samples(scores.segments_by_recording, weights).tolist(),
        "event_f1_micro": f1_samples(scores.events_by_recording, weights).tolist(),
        "psds_thesis": psds_samples(sweep, "psds_thesis", weights),
    }
