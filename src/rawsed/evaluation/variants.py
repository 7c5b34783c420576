"""The post-processing variants of the multi-scale paper's Table 2."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rawsed.detection.decoding import Decoder, Rule
from rawsed.detection.scores import Scores
from rawsed.evaluation.tolerances import Tolerances
from rawsed.evaluation.tuning import ClassReference
from rawsed.labels.table import long_classes

_FIXED = 0.5
_TUNED = (0.5, 0.45, 0.55, 0.4, 0.6, 0.65, 0.7)  # the first of equals wins
_LOWEST = 0.001
_GAP_AND_LENGTH = 1.0


def chosen_long_classes(setting: list[str] | str, training_events: pd.DataFrame) -> list[str]:
    """The classes that the setting lists, or for "by_length" those with long events."""
    return long_classes(training_events) if isinstance(setting, str) else setting


def variant_rules(validation: Scores, events: pd.DataFrame, tuned: bool, gap_classes: Collection[str]) -> list[Rule]:
    """Double thresholds: the low one is the class's mean score, and the high one is fixed or has the best event F1."""
    decoder = Decoder(validation)
    means = np.concatenate(list(validation.values.values())).mean(0, dtype=float)
    rules = []
    for index, name in enumerate(validation.classes):
        reference = ClassReference(events, name, list(validation.values))
        seconds = _GAP_AND_LENGTH if name in gap_classes else 0.0
        highs = _TUNED if tuned else [_FIXED]
        candidates = [Rule(high, float(np.clip(means[index], _LOWEST, high)), seconds, seconds) for high in highs]
        rules.append(
            candidates[np.argmax([reference.f1(decoder.spans(index, rule), Tolerances()) for rule in candidates])]
        )
    return rules
