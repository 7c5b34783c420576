"""PSDS over every threshold, by sed_scores_eval. That package needs a compiler, so it is the `exact` extra."""

import numpy as np
import pandas as pd

from rawsed.compatibility import WritableTable
from rawsed.detection.scores import Scores, frame_edges
from rawsed.evaluation.psds import MOST_FALSE_ALARMS_PER_HOUR, SCENARIOS
from rawsed.labels.table import merge_overlaps

_TOUCHING = 1e-5  # seconds taken off an event's end, because the library refuses events that touch


def _score_tables(scores: Scores, classes: list[str], headings: list[str]) -> dict[str, pd.DataFrame]:
    """For each recording, its frames' times and the scores of `classes`, which go by `headings`."""
    columns = pd.Index(scores.classes).get_indexer(classes)
    tables = {}
    for name, values in scores.values.items():
        edges = frame_edges(len(values), scores.hop, scores.durations[name])
        own = np.where(columns >= 0, values[:, columns], 0)  # a class that the model lacks is never detected
        rows = np.column_stack([edges[:-1], edges[1:], own])[np.diff(edges) > _TOUCHING]
        tables[name] = WritableTable(rows, columns=["onset", "offset", *headings])
    return tables


def exact_psds(scores: Scores, events: pd.DataFrame) -> dict[str, float]:
    """`psds1_exact` and `psds2_exact` over the reference's classes."""
    from sed_scores_eval.intersection_based import psds

    merged = merge_overlaps(events[events.offset - events.onset > _TOUCHING])
    classes = sorted(set(merged.event_label))
    numbers = [str(index) for index in range(len(classes))]
    tables = _score_tables(scores, classes, numbers)
    durations = {name: scores.durations[name] for name in tables}
    truth: dict[str, list[tuple[float, float, str]]] = {name: [] for name in tables}
    for name, onset, offset, label in merged.itertuples(index=False):
        truth[name].append((onset, offset - _TOUCHING, numbers[classes.index(label)]))
    results = {}
    for name in ("psds1", "psds2"):
        scenario = SCENARIOS[name]
        criteria = scenario.criteria
        cost = scenario.cross_trigger_cost if len(classes) > 1 else 0
        value, *_ = psds(
            tables,
            truth,
            durations,
            dtc_threshold=criteria.detection,
            gtc_threshold=criteria.ground_truth,
            cttc_threshold=criteria.cross_trigger if cost else None,
            alpha_ct=cost,
            alpha_st=scenario.instability_cost,
            max_efpr=MOST_FALSE_ALARMS_PER_HOUR,
        )
        results[f"{name}_exact"] = float(value)
    return results
