"""Adapters that let Scaper, sed_eval, psds_eval and sed_scores_eval run on current NumPy, pandas and setuptools.

Each function imports its own library and no other. NumPy, pandas and setuptools themselves are never changed.
"""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd


class _NumPyWithInf:
    """NumPy with the name `Inf`, which NumPy 2 removed."""

    Inf = np.inf

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


@cache
def import_scaper() -> Any:
    """The `scaper` package. Its core module uses `np.Inf`, so it is given a NumPy that has one."""
    sox_log = logging.getLogger("sox")  # complains on import if SoX is missing, which only Scaper's rendering needs
    was_disabled = sox_log.disabled
    sox_log.disabled = True
    try:
        with warnings.catch_warnings(action="ignore"):
            import scaper
    finally:
        sox_log.disabled = was_disabled
    if not hasattr(np, "Inf"):
        scaper.core.np = _NumPyWithInf()
    return scaper


@contextmanager
def _importable(name: str) -> Iterator[None]:
    """If the module is not installed, an empty one stands in for it until the block ends."""
    if name in sys.modules or find_spec(name):
        yield
        return
    sys.modules[name] = ModuleType(name)
    try:
        yield
    finally:
        del sys.modules[name]


@cache
def import_sed_eval() -> Any:
    """The `sed_eval` package.

    It imports dcase_util, which imports `pkg_resources`. Current setuptools lacks that module, and no metric uses it.
    """
    with warnings.catch_warnings(action="ignore"), _importable("pkg_resources"):
        import sed_eval
    return sed_eval


@cache
def psds_eval_class() -> Any:
    """psds_eval's `PSDSEval`, with the two methods adapted that fail on pandas 3 and NumPy 2.4."""
    from psds_eval import PSDSEval

    class AdaptedPSDSEval(PSDSEval):
        @staticmethod
        def step_curve(x: np.ndarray, xp: np.ndarray, yp: np.ndarray) -> np.ndarray:
            """For each `x`, the highest `yp` whose `xp` is not above it, or 0 if there is none.

            The original calls pandas' `fillna(method=)`, after a join that is slow for many classes.
            """
            order = np.argsort(xp)
            heights = np.r_[0, np.maximum.accumulate(yp[order])]
            return heights[np.searchsorted(xp[order], x, "right")]

        @staticmethod
        def _auc(x: np.ndarray, y: np.ndarray, max_x: float | None = None, decreasing_y: bool = False) -> float:
            """The area under a staircase up to `max_x`.

            The original adds a point at `max_x` with `int()` of an array, so here it gets a curve with that point.
            """
            if max_x is not None and max_x not in x:
                place = np.searchsorted(x, max_x)
                x = np.r_[x[:place], max_x, x[place:]]
                y = np.insert(y, place, y[place - 1])
            return PSDSEval._auc(x, y, max_x, decreasing_y)

    return AdaptedPSDSEval


class WritableTable(pd.DataFrame):
    """A table whose `to_numpy` gives a copy. sed_scores_eval's compiled code refuses pandas 3's read-only views."""

    @property
    def _constructor(self) -> type["WritableTable"]:
        return WritableTable  # so that a selection of columns is one too

    def to_numpy(self, *arguments: Any, **options: Any) -> np.ndarray:
        return super().to_numpy(*arguments, **options).copy()
