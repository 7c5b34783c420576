"""The thesis's three questions, answered by paired differences with bootstrap intervals."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rawsed.report.results import Run, interval

METRICS = ("psds_thesis", "segment_f1_micro", "event_f1_micro")
ALL_PAIRS = "mean of the pairs"
Setting = tuple[str, int, int]  # model, frame and epochs


@dataclass(frozen=True)
class Question:
    title: str
    first: str
    second: str
    partner: Callable[[str, int], tuple[str, int]]  # from a first member's model and frame to the second's


QUESTIONS = (
    Question(
        "Raw against log-mel", "raw input", "log-mel input", lambda model, frame: (model.replace("RAW", "LOG"), frame)
    ),
    Question("Small frames", "frame 64", "frame 256", lambda model, frame: (model, 256 if frame == 64 else frame)),
    Question("1D against 2D", "the 1D body", "the 2D body", lambda model, frame: (model.replace("1D", "2D"), frame)),
)


def with_seeds_redrawn(samples: np.ndarray) -> np.ndarray:
    """From (seeds, resamples of the clips) to samples of the mean over seeds."""
    return np.take_along_axis(samples, np.random.default_rng(0).integers(len(samples), size=samples.shape), 0).mean(0)


def _difference(first: list[Run], second: list[Run], metric: str) -> tuple[float, np.ndarray]:
    """The mean difference over seeds, and samples of it that redraw both the clips and the seeds."""
    values = [
        one.metrics["unfiltered"][metric] - other.metrics["unfiltered"][metric]
        for one, other in zip(first, second, strict=True)
    ]
    ours, theirs = (np.array([run.details["bootstrap"][metric] for run in side]) for side in (first, second))
    return float(np.mean(values)), with_seeds_redrawn(ours - theirs)


def compare(runs: list[Run]) -> pd.DataFrame:
    """One row per question, metric and pair, and one for the mean of the pairs. Continued runs are not in that mean."""
    groups: dict[Setting, list[Run]] = defaultdict(list)
    for run in runs:
        if run.details:
            groups[run.model, run.frame, run.epochs].append(run)
    rows = []
    for question in QUESTIONS:
        partners = {setting: (*question.partner(*setting[:2]), setting[2]) for setting in groups}
        pairs = [(one, other) for one, other in partners.items() if other != one and other in groups]
        for metric in METRICS if pairs else ():
            found, shortest = {}, []
            for one, other in pairs:
                name = f"{groups[one][0].label} minus {groups[other][0].label}"
                found[name] = _difference(groups[one], groups[other], metric)
                if one == min(setting for setting in groups if setting[:2] == one[:2]):
                    shortest.append(found[name])
            values, samples = zip(*shortest, strict=True)
            for name, (value, drawn) in ({ALL_PAIRS: (float(np.mean(values)), np.mean(samples, 0))} | found).items():
                low, high = interval(drawn)
                ahead = question.first if low > 0 else question.second
                verdict = "no clear difference" if low <= 0 <= high else f"{ahead} is ahead"
                rows.append((question.title, name, metric, value, low, high, verdict))
    return pd.DataFrame(rows, columns=["question", "pair", "metric", "difference", "low", "high", "verdict"])
