"""How far a detection may be from an event, and the thresholds that PSDS tries."""

from dataclasses import dataclass

THRESHOLDS = [hundredths / 100 for hundredths in range(1, 100, 2)]


@dataclass(frozen=True)
class Tolerances:
    """The defaults are DCASE's."""

    collar: float = 0.2  # seconds, for onsets and offsets
    offset_share: float = 0.2  # of the event's length, for offsets where that is more
    segment: float = 1.0  # seconds
