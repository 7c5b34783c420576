"""Choosing a scene's classes by the DCASE 2021 recipe: the first class sets the number and the mix of the rest."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rawsed.errors import InputError
from rawsed.scenes.bank import BankSplit
from rawsed.scenes.bank_layout import CO_OCCURRENCE_FILE
from rawsed.scenes.recipe import ClassDraw


class _FirstClass(NamedTuple):
    """The scenes whose first event is of one class."""

    weight: float  # their share of all scenes
    events: tuple[float, float, int]  # the mean, deviation and maximum of their number of events
    further: tuple[int, ...]  # thousandths of the further events: of each class in `_DESED`, then of non-targets


_DESED = {
    "Alarm_bell_ringing": _FirstClass(0.1403, (6.397, 4.796, 10), (141, 0, 0, 2, 5, 0, 1, 1, 444, 0, 406)),
    "Blender": _FirstClass(0.0242, (4.740, 3.358, 7), (0, 47, 0, 36, 0, 0, 2, 1, 532, 0, 381)),
    "Cat": _FirstClass(0.0213, (7.667, 4.489, 13), (0, 0, 211, 0, 9, 0, 0, 2, 354, 0, 425)),
    "Dishes": _FirstClass(0.0838, (8.261, 4.748, 13), (0, 2, 0, 291, 2, 0, 45, 5, 385, 0, 270)),
    "Dog": _FirstClass(0.0702, (9.285, 6.321, 15), (5, 0, 1, 2, 218, 0, 0, 1, 356, 0, 417)),
    "Electric_shaver_toothbrush": _FirstClass(0.0288, (5.421, 3.505, 9), (2, 0, 0, 1, 0, 20, 1, 2, 635, 0, 340)),
    "Frying": _FirstClass(0.0655, (6.765, 4.433, 11), (3, 0, 0, 276, 0, 0, 8, 1, 463, 0, 247)),
    "Running_water": _FirstClass(0.0772, (5.749, 3.808, 9), (2, 0, 1, 26, 4, 1, 1, 24, 505, 0, 435)),
    "Speech": _FirstClass(0.4780, (6.792, 4.982, 11), (82, 9, 17, 92, 60, 10, 21, 27, 300, 3, 379)),
    "Vacuum_cleaner": _FirstClass(0.0107, (4.048, 3.010, 7), (0, 0, 0, 0, 0, 0, 0, 0, 642, 22, 336)),
}
# Other banks get the table's average count and share of non-targets, and equally likely classes.
_AVERAGE_COUNT = tuple(np.mean([first.events for first in _DESED.values()], axis=0))
_AVERAGE_NON_TARGET_SHARE = float(np.mean([first.further[-1] for first in _DESED.values()])) / 1000
_FEWEST_EVENTS = 2


def truncated_normal(mean: float, deviation: float, low: float, high: float, random: np.random.Generator) -> float:
    """A normal value between `low` and `high`. For one value, rejection is a hundred times faster than SciPy."""
    while not low <= (value := random.normal(mean, deviation)) <= high:
        pass
    return value


@cache
def _co_occurrence(path: Path) -> pd.DataFrame:
    """For the first class of each column, the chance that a further event is of each row's class."""
    try:
        table = pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False).astype(float)
    except ValueError as error:
        raise InputError(f"{path}: is not a table of numbers with classes as rows and columns ({error})") from error
    return table.groupby(level=0).sum()


def _odds_from_table(path: Path, first: str, labels: list[str]) -> np.ndarray:
    table = _co_occurrence(path)
    odds = table[first].reindex(labels, fill_value=0).to_numpy() if first in table else np.zeros(1)
    if not (odds >= 0).all() or not odds.sum() > 0:
        raise InputError(f"{path}: needs a column for {first}, with chances for the bank's classes")
    return odds


def draw_classes(bank: BankSplit, method: ClassDraw, random: np.random.Generator) -> list[str]:
    """The labels of one scene's events, non-targets included.

    DESED's methods follow the bank's own co-occurrence table. Without one, its non-targets are equally likely.
    """
    targets = list(bank.targets)
    others = list(bank.non_targets)
    if method != "uniform" and (unknown := [name for name in targets if name not in _DESED]):
        raise InputError(f"{bank.folder}: {unknown[0]} is not a DESED class, so scenes.class_draw must be uniform")
    weights = np.array([_DESED[name].weight if method == "desed_weighted" else 1.0 for name in targets])
    first = targets[random.choice(len(targets), p=weights / weights.sum())]
    if method == "uniform":
        mean, deviation, most = _AVERAGE_COUNT
        shares = [(1 - _AVERAGE_NON_TARGET_SHARE) / len(targets)] * len(targets)
        other_share = _AVERAGE_NON_TARGET_SHARE
    else:
        mean, deviation, most = _DESED[first].events
        row = _DESED[first].further
        shares = [row[list(_DESED).index(name)] for name in targets]
        other_share = row[-1]
    count = truncated_normal(mean, deviation, _FEWEST_EVENTS, most, random)
    odds = np.array(shares + [other_share / len(others) for _ in others])
    labels = targets + others
    own_table = bank.folder / CO_OCCURRENCE_FILE
    if method != "uniform" and own_table.exists():
        odds = _odds_from_table(own_table, first, labels)
    rest = random.choice(len(odds), round(count) - 1, p=odds / odds.sum())
    return [first, *(labels[index] for index in rest)]
