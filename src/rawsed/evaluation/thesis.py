"""The thesis's measurements of one model."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from rawsed.detection.decoding import Decoder, Rule
from rawsed.detection.scores import Scores
from rawsed.evaluation.bootstrap import bootstrap
from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.intersection import Reference
from rawsed.evaluation.psds import SCENARIOS, Sweep
from rawsed.evaluation.tolerances import THRESHOLDS, Tolerances

_CRITERIA = SCENARIOS["psds_thesis"].criteria


def best_thresholds(scores: Scores, events: pd.DataFrame) -> dict[str, float]:
    """Each class's threshold with the best intersection-based F1; of equals, the nearest to 0.5."""
    reference = Reference(events, scores.durations)
    decoder = Decoder(scores)
    candidates = sorted(THRESHOLDS, key=lambda threshold: abs(threshold - 0.5))
    f1 = np.array([reference.f1(reference.count(decoder.at(threshold), _CRITERIA)) for threshold in candidates])
    return {name: candidates[best] for name, best in zip(reference.classes, f1.argmax(0), strict=True)}


def measure(
    scores: Scores,
    events: pd.DataFrame,
    rules: list[Rule],
    tuned: dict[str, float],
    tolerances: Tolerances,
    resamples: int,
) -> tuple[dict[str, float], dict[str, Any]]:
    """The metrics of smoothed scores, and the details behind them. `tuned` has thresholds from the validation set."""
    reference = Reference(events, scores.durations)
    decoder = Decoder(scores)
    sweep = Sweep(reference, [decoder.at(one) for one in THRESHOLDS])
    detections = decoder.events(rules)
    counts = reference.count(detections, _CRITERIA)
    f_scores = FScores(events, detections, tolerances)
    class_f1 = reference.f1(counts)
    f1_curves = sweep.class_f1(_CRITERIA)
    by_class = zip(scores.classes, rules, strict=True)
    at_tuned = decoder.events([Rule(tuned.get(name, rule.threshold)) for name, rule in by_class])
    metrics = sweep.scores() | f_scores.summary()
    metrics |= {
        "class_f1_mean": class_f1.mean(),
        "class_f1_std": class_f1.std(),
        "tuned_f1_macro": reference.f1(reference.count(at_tuned, _CRITERIA)).mean(),
        "tuned_f1_upper_bound": np.maximum(f1_curves.max(0), class_f1).mean(),
    }
    metrics |= {f"class_f1/{name}": value for name, value in zip(reference.classes, class_f1, strict=True)}
    roc = sweep.results["psds_thesis"].plt
    return metrics, {
        "classes": reference.classes,
        "roc": [roc.xp.tolist(), roc.yp.tolist()],
        "f1_by_threshold": [THRESHOLDS, f1_curves.mean(1).tolist()],
        "confusions": (counts.cross_triggers + np.diag(counts.hits.by_class())).tolist(),
        "bootstrap": bootstrap(sweep, f_scores, resamples) if resamples else {},
    }


def count_false_detections(detections: pd.DataFrame, scores: Scores, long: Collection[str]) -> dict[str, float]:
    """On audio that holds no target class, every detection is false."""
    by_class = detections.event_label.value_counts().reindex(scores.classes, fill_value=0)
    in_long = by_class[by_class.index.isin(long)].sum()
    totals = {"": by_class.sum(), "_long": in_long, "_short": by_class.sum() - in_long}
    hours = sum(scores.durations.values()) / 3600
    metrics = {f"false_detections{kind}": float(count) for kind, count in totals.items()}
    metrics |= {f"{name}_per_hour": count / hours for name, count in metrics.items()}
    return metrics | {f"false_detections/{name}": float(count) for name, count in by_class.items()}
