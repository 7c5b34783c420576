"""The outcomes as Markdown: a table for each system, and its paired differences from the default."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from benchmarks.accuracy.run import DEFAULT_MODEL, Outcome
from benchmarks.accuracy.tasks import TASKS, Figure
from rawsed.report.comparisons import with_seeds_redrawn
from rawsed.report.results import interval

_COMPARED = {"psds1": "PSDS1 at 50 thresholds", "event_f1": "F1"}


class System(NamedTuple):
    split: str
    model: str
    settings: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"{self.model} with {', '.join(self.settings) or 'default settings'}"

    @property
    def baseline(self) -> "System":
        """Other settings are compared with the model's own, and another model with the default one."""
        return System(self.split, self.model if self.settings else DEFAULT_MODEL, ())


class Training(NamedTuple):
    task: str
    length: str


BySeed = dict[int, Outcome]


def _grouped(outcomes: Iterable[Outcome]) -> dict[System, dict[Training, BySeed]]:
    systems: dict[System, dict[Training, BySeed]] = defaultdict(lambda: defaultdict(dict))
    for outcome in sorted(outcomes, key=lambda one: (list(TASKS).index(one.run.task), one.run.length)):
        run = outcome.run
        length = f"{run.length:g}" if run.unit == "minutes" else f"{run.length:g} epochs"
        systems[System(run.split, run.model, run.settings)][Training(run.task, length)][run.seed] = outcome
    return dict(sorted(systems.items()))


def _summary(values: Sequence[float], figure: Figure) -> str:
    if figure.worst_seed or len(values) == 1:
        return figure.form.format(min(values))
    return f"{figure.form.format(np.mean(values))} ± {figure.form.format(np.std(values, ddof=1))}"


def _mean_steps(by_seed: BySeed) -> str:
    steps = [one.training["steps"] for one in by_seed.values() if "steps" in one.training]
    return f"{np.mean(steps):,.0f}" if steps else ""


def _result_rows(training: Training, by_seed: BySeed) -> Iterator[list[object]]:
    task = TASKS[training.task]
    lead = [task.title, training.length, _mean_steps(by_seed)]
    for figure in task.figures:
        if values := [one.results[figure.measure] for one in by_seed.values() if figure.measure in one.results]:
            yield [*lead, figure.title, _summary(values, figure), len(values), figure.target]
            lead = [""] * len(lead)


def _difference_rows(training: Training, ours: BySeed, theirs: BySeed) -> Iterator[list[object]]:
    pairs = [(ours[seed], theirs[seed]) for seed in sorted(ours.keys() & theirs.keys())]
    for measure, title in _COMPARED.items():
        if pairs and measure in pairs[0][0].samples:
            value = np.mean([one.results[measure] - other.results[measure] for one, other in pairs])
            samples = [np.subtract(one.samples[measure], other.samples[measure]) for one, other in pairs]
            low, high = interval(with_seeds_redrawn(np.array(samples)))
            difference = f"{value:+.3f} [{low:+.3f}, {high:+.3f}]"
            yield [TASKS[training.task].title, training.length, title, difference, len(pairs)]


def _table(rows: list[list[object]], headings: list[str]) -> str:
    return tabulate(rows, headings, tablefmt="github", disable_numparse=True)


def markdown(outcomes: Iterable[Outcome]) -> str:
    systems = _grouped(outcomes)
    parts = []
    for system, trainings in systems.items():
        baseline = systems.get(system.baseline, {}) if system.baseline != system else {}
        results = []
        differences = []
        for training, by_seed in trainings.items():
            results += _result_rows(training, by_seed)
            differences += _difference_rows(training, by_seed, baseline.get(training, {}))
        parts.append(f"### {system.title}, on {system.split} data")
        parts.append(_table(results, ["Task", "Minutes", "Steps", "Measure", "Result", "Seeds", "Target"]))
        if differences:
            parts.append(f"Minus {system.baseline.title}, with paired 95 % intervals:")
            parts.append(_table(differences, ["Task", "Minutes", "Measure", "Difference", "Seeds"]))
    return "\n\n".join(parts)
