"""A stretch of decoded audio, and the limits on it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rawsed.errors import InputError

LONGEST_HOURS = 200
VALUES_PER_BLOCK = 1 << 19


class Block(NamedTuple):
    samples: np.ndarray  # float32 (samples, channels)
    rate: int


def check_length(path: Path, seconds: float) -> None:
    if seconds > LONGEST_HOURS * 3600:
        raise InputError(f"{path}: lasts over the limit of {LONGEST_HOURS} hours; split it")
