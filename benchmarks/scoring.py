"""Scoring one run, against calling psds_eval and sed_eval afresh for each metric."""

import warnings

import pandas as pd
from psds_eval import PSDSEval

from benchmarks.timing import timed
from rawsed.evaluation.f_scores import FScores, sed_eval
from rawsed.evaluation.intersection import Reference
from rawsed.evaluation.psds import SCENARIOS, Sweep
from rawsed.evaluation.tolerances import Tolerances
from rawsed.labels.lists import read_durations
from rawsed.labels.reading import read_labels


def run(data, scratch):
    case = data / "metric_cases/desed_baseline_student"
    truth, detections = (read_labels(case / f"{name}.tsv").events for name in ("ground_truth", "detections"))
    points = [read_labels(path).events for path in sorted((case / "operating_points").iterdir())]
    durations, classes = read_durations(case / "durations.tsv"), sorted(set(truth.event_label))

    def stock():
        values, metadata = {}, pd.DataFrame(durations.items(), columns=["filename", "duration"])
        for name, one in SCENARIOS.items():
            scorer = PSDSEval(one.criteria.detection, one.criteria.ground_truth, ground_truth=truth, metadata=metadata)
            for point in points:
                scorer.add_operating_point(point)
            values[name] = scorer.psds(one.cross_trigger_cost, one.instability_cost, 100).value
        sides = [
            {name: own.to_dict("records") for name, own in table.groupby("filename")} for table in (truth, detections)
        ]
        events = sed_eval.sound_event.EventBasedMetrics(classes, t_collar=0.2, percentage_of_length=0.2)
        for kind, metrics in (("event", events), ("segment", sed_eval.sound_event.SegmentBasedMetrics(classes))):
            for name in durations:
                metrics.evaluate(*(side.get(name, []) for side in sides))
            values[f"{kind}_f1_micro"] = metrics.overall_f_measure()["f_measure"]
        return values

    ours, values = timed(
        lambda: Sweep(Reference(truth, durations), points).scores() | FScores(truth, detections, Tolerances()).summary()
    )
    with warnings.catch_warnings(action="ignore"):
        theirs, expected = timed(stock)
    difference = max(abs(values[name] - value) for name, value in expected.items())
    print(f"Scoring: {ours:.1f} s, stock {theirs:.1f} s ({theirs / ours:.1f}x), differing by {difference:.0e}")
