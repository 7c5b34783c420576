"""A batch of training examples."""

from typing import Any, NamedTuple


class Batch(NamedTuple):
    """Arrays when they are made, and tensors once they are loaded."""

    inputs: Any  # waveforms (batch, samples)
    targets: Any  # (batch, frames, classes), 1 where a class is present
    mask: Any  # like the targets, and 0 where nobody checked whether it is
