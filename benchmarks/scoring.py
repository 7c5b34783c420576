"""Scoring one run, against calling psds_eval and sed_eval afresh for each metric."""

import warnings
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
from psds_eval import PSDSEval

from benchmarks.timing import timed
from rawsed.evaluation.f_scores import FScores, sed_eval
from rawsed.evaluation.intersection import Reference
from rawsed.evaluation.psds import SCENARIOS, Sweep
from rawsed.evaluation.tolerances import Tolerances
from rawsed.labels.lists import read_durations
from rawsed.labels.reading import read_labels


@contextmanager
def older_libraries():
    """Bring back `fillna(method="ffill")` and `int(np.argwhere(...))`, so that psds_eval's own code runs unchanged."""
    fillna = pd.DataFrame.fillna
    argwhere = np.argwhere

    def fillna_with_method(table, *arguments, method=None, **options):
        return table.ffill() if method == "ffill" else fillna(table, *arguments, **options)

    class Indices(np.ndarray):
        def __int__(self):
            return self.item()

    with (
        patch.object(pd.DataFrame, "fillna", fillna_with_method),
        patch.object(np, "argwhere", lambda mask: argwhere(mask).view(Indices)),
    ):
        yield


def stock_psds(truth, durations, points, scenario):
    """PSDS by psds_eval alone: its counting, its curves and its area."""
    metadata = pd.DataFrame(durations.items(), columns=["filename", "duration"])
    criteria = scenario.criteria
    scorer = PSDSEval(
        criteria.detection, criteria.ground_truth, criteria.cross_trigger, ground_truth=truth, metadata=metadata
    )
    for point in points:
        scorer.add_operating_point(point)
    with older_libraries():
        return scorer.psds(scenario.cross_trigger_cost, scenario.instability_cost, 100).value


def stock_f_scores(truth, detections, recordings):
    """The event-based and segment-based micro F1 by sed_eval alone."""
    classes = sorted(set(truth.event_label))
    sides = [{name: own.to_dict("records") for name, own in table.groupby("filename")} for table in (truth, detections)]
    scorers = {
        "event": sed_eval.sound_event.EventBasedMetrics(classes, t_collar=0.2, percentage_of_length=0.2),
        "segment": sed_eval.sound_event.SegmentBasedMetrics(classes),
    }
    values = {}
    for kind, scorer in scorers.items():
        for name in recordings:
            scorer.evaluate(*(side.get(name, []) for side in sides))
        values[f"{kind}_f1_micro"] = scorer.overall_f_measure()["f_measure"]
    return values


def run(data, scratch):
    case = data / "metric_cases/desed_baseline_student"
    truth = read_labels(case / "ground_truth.tsv").events
    detections = read_labels(case / "detections.tsv").events
    points = [read_labels(path).events for path in sorted((case / "operating_points").iterdir())]
    durations = read_durations(case / "durations.tsv")

    def own():
        values = Sweep(Reference(truth, durations), points).scores()
        return values | FScores(truth, detections, Tolerances()).summary()

    def stock():
        values = {name: stock_psds(truth, durations, points, scenario) for name, scenario in SCENARIOS.items()}
        return values | stock_f_scores(truth, detections, durations)

    ours, values = timed(own)
    with warnings.catch_warnings(action="ignore"):
        theirs, expected = timed(stock)
    difference = max(abs(values[name] - value) for name, value in expected.items())
    print(f"Scoring: {ours:.1f} s, stock {theirs:.1f} s ({theirs / ours:.1f}x), differing by {difference:.0e}")
