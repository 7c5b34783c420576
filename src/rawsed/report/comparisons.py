"""The thesis's three questions, and any model against its baseline, as paired differences with intervals."""

from collections import defaultdict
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
    keyword: str | None = None  # of `register_model`, which names a model's partner. None pairs frames 64 and 256

    def partner(self, run: Run) -> tuple[str | None, int]:
        """The model and frame that the run is compared with."""
        if self.keyword:
            return run.partners.get(self.keyword), run.frame
        return run.model if run.frame == 64 else None, 256


QUESTIONS = (
    Question("Raw against log-mel", "raw input", "log-mel input", "log_mel_twin"),
    Question("Small frames", "frame 64", "frame 256"),
    Question("1D against 2D", "the 1D body", "the 2D body", "twin_2d"),
)
_BASELINE = Question("Against its baseline", "the model", "its baseline", "baseline")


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


def _pairs(question: Question, groups: dict[Setting, list[Run]]) -> dict[Setting, Setting]:
    """Partners have the same frame and epochs. Only a baseline that has no such run may be another of its model's."""
    pairs = {}
    for setting, (run, *_) in groups.items():
        model, frame = question.partner(run)
        candidates = [other for other in groups if other[0] == model]
        alike = [other for other in candidates if other[1:] == (frame, run.epochs)]
        if chosen := alike or (candidates if question is _BASELINE else []):
            pairs[setting] = chosen[0]
    return pairs


def _row(question: Question, pair: str, metric: str, value: float, samples: np.ndarray) -> tuple[object, ...]:
    low, high = interval(samples)
    ahead = question.first if low > 0 else question.second
    verdict = "no clear difference" if low <= 0 <= high else f"{ahead} is ahead"
    return question.title, pair, metric, value, low, high, verdict


def compare(runs: list[Run]) -> pd.DataFrame:
    """One row per question, metric and pair, and one for the mean of the pairs. Continued runs are not in that mean."""
    groups: dict[Setting, list[Run]] = defaultdict(list)
    for run in runs:
        if run.details:
            groups[run.model, run.frame, run.epochs].append(run)
    continued = {one for one in groups for other in groups if other[:2] == one[:2] and other < one}
    rows = []
    for question in (*QUESTIONS, _BASELINE):
        pairs = _pairs(question, groups)
        for metric in METRICS:
            found = {one: _difference(groups[one], groups[other], metric) for one, other in pairs.items()}
            if question in QUESTIONS and (counted := [found[one] for one in pairs if one not in continued]):
                values, samples = zip(*counted, strict=True)
                rows.append(_row(question, ALL_PAIRS, metric, float(np.mean(values)), np.mean(samples, 0)))
            for one, other in pairs.items():
                pair = f"{groups[one][0].label} minus {groups[other][0].label}"
                rows.append(_row(question, pair, metric, *found[one]))
    return pd.DataFrame(rows, columns=["question", "pair", "metric", "difference", "low", "high", "verdict"])
