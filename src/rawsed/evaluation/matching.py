"""Matching detections to events one to one, by sed_eval's criteria but without comparing all with all."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from rawsed.errors import InputError
from rawsed.evaluation.pairs import expand_ranges, sort_key
from rawsed.evaluation.tolerances import Tolerances

_MOST_CANDIDATE_PAIRS = 100_000_000


class Targets:
    """Reference events. Only a detection of the same group, such as a recording and a class, can match one."""

    def __init__(self, groups: np.ndarray, onsets: np.ndarray, offsets: np.ndarray) -> None:
        keys = sort_key(groups, onsets)
        order = np.argsort(keys)
        self.keys = keys[order]
        self.onsets = onsets[order]
        self.offsets = offsets[order]
        self.lengths = self.offsets - self.onsets

    def matched(
        self, groups: np.ndarray, onsets: np.ndarray, offsets: np.ndarray, tolerances: Tolerances
    ) -> np.ndarray:
        """Which detections are hits, when as many as possible are. A point is matched by its onset alone."""
        keys = sort_key(groups, onsets)
        reach = 1j * (tolerances.collar + 1e-6)
        firsts = np.searchsorted(self.keys, keys - reach)
        ends = np.searchsorted(self.keys, keys + reach)
        if (ends - firsts).sum() > _MOST_CANDIDATE_PAIRS:
            raise InputError(f"over {_MOST_CANDIDATE_PAIRS:,} pairs of events lie within the collar; use a smaller one")
        found, event = expand_ranges(firsts, ends)
        allowed = np.maximum(tolerances.collar, tolerances.offset_share * self.lengths[event])
        ends_fit = np.abs(offsets[found] - self.offsets[event]) <= allowed
        is_point = (self.lengths[event] == 0) | (offsets == onsets)[found]
        onsets_fit = np.abs(onsets[found] - self.onsets[event]) <= tolerances.collar
        fits = onsets_fit & (ends_fit | is_point)
        pairs = csr_array((np.ones(fits.sum(), bool), (found[fits], event[fits])), (len(keys), len(self.keys)))
        return maximum_bipartite_matching(pairs, "column") >= 0
