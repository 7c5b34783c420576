"""How long to train when nobody said: for as long as the validation loss shows that it helps."""

import math
from collections.abc import Sequence

STEADY_SHARE = 0.5  # of a training, in which a schedule must keep its rate, because the length may still grow
_FEWEST_STEPS = 1200
_MOST_STEPS = 30_000
_STRETCH = 3  # training lasts this many times the steps that the last gain took
_SMALLEST_GAIN = 0.02  # as a share of the loss
_NEGLIGIBLE_LOSS = 1e-4


def steps_that_help(validation_losses: Sequence[float], steps_per_epoch: int) -> int:
    """The length of a training whose epochs so far had these losses. It is final once its steady share has passed."""
    most = max(_MOST_STEPS, steps_per_epoch)
    length = min(max(_FEWEST_STEPS, _STRETCH * steps_per_epoch), most)
    best = math.inf
    for epoch, loss in enumerate(validation_losses, 1):
        steps = epoch * steps_per_epoch
        if steps > STEADY_SHARE * length:
            break
        if best > _NEGLIGIBLE_LOSS and loss < best * (1 - _SMALLEST_GAIN):
            best = loss
            length = min(max(length, _STRETCH * steps), most)
    return length
