"""The polyphonic sound detection score over a set of operating points."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from psds_eval.psds import WORLD

from rawsed.compatibility import psds_eval_class
from rawsed.evaluation.intersection import Counts, Criteria, Reference

MOST_FALSE_ALARMS_PER_HOUR = 100


@dataclass(frozen=True)
class Scenario:
    """The parameters of one kind of PSDS."""

    criteria: Criteria
    cross_trigger_cost: float  # alpha_ct
    instability_cost: float  # alpha_st


SCENARIOS = {
    "psds_thesis": Scenario(Criteria(0.1, 0.1), 0, 0),
    "psds1": Scenario(Criteria(0.7, 0.7), 0, 1),
    "psds2": Scenario(Criteria(0.1, 0.1), 0.5, 1),
}


def psds(reference: Reference, points: Sequence[Counts], scenario: Scenario, weights: np.ndarray | None = None) -> Any:
    """psds_eval's result, with the score as `value` and the PSD-ROC as `plt`.

    Cross-triggers enter here as effective false alarms, because psds_eval's mean over the other classes is NaN
    when there is only one. `weights` resample the recordings, for a scenario without cross-triggers.
    """
    events = reference.events.by_class(weights)
    present = events > 0
    classes = present.sum()
    seconds = reference.durations.sum() if weights is None else reference.durations @ weights
    rows = []
    for number, counts in enumerate(points):
        recall = counts.hits.by_class(weights)[present] / events[present]
        false_rate = counts.false_alarms.by_class(weights) / seconds
        cross_rate = (counts.cross_triggers / reference.seconds).sum(1) / max(len(events) - 1, 1)
        per_hour = 3600 * (false_rate + scenario.cross_trigger_cost * cross_rate)
        no_cross_triggers = np.zeros((classes, classes))
        rows.append({"id": str(number), "tpr": recall, "fpr": per_hour[present], "ctr": no_cross_triggers})
    curves = psds_eval_class()(class_names=[*map(str, range(classes)), WORLD])
    curves.operating_points = pd.DataFrame(rows)
    with warnings.catch_warnings(action="ignore"):  # of NumPy deprecations, and of the unused cross-trigger curves
        return curves.psds(alpha_st=scenario.instability_cost, max_efpr=MOST_FALSE_ALARMS_PER_HOUR)


class Sweep:
    """Detections at several thresholds, counted once for each set of criteria."""

    def __init__(self, reference: Reference, operating_points: Sequence[pd.DataFrame]) -> None:
        self.reference = reference
        self.counts = {
            criteria: [reference.count(detections, criteria) for detections in operating_points]
            for criteria in {scenario.criteria for scenario in SCENARIOS.values()}
        }
        self.results = {name: psds(reference, self.counts[one.criteria], one) for name, one in SCENARIOS.items()}

    def scores(self) -> dict[str, float]:
        return {name: float(result.value) for name, result in self.results.items()}

    def class_f1(self, criteria: Criteria) -> np.ndarray:
        """The intersection-based F1, as (operating points, classes)."""
        return np.array([self.reference.f1(counts) for counts in self.counts[criteria]])
