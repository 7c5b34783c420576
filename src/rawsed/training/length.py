"""How long to train when nobody said: for as long as the validation loss shows that it helps."""

from collections.abc import Sequence
from statistics import fmean

STEADY_SHARE = 0.5  # of a training, in which a schedule must keep its rate, because the length may still grow
_FEWEST_STEPS = 1200
_MOST_STEPS = 20_000
_STRETCH = 3  # training lasts this many times the steps at which it last gained
_SMALLEST_GAIN = 0.03  # as a share of the loss
_NEGLIGIBLE_LOSS = 1e-4


def _is_gaining(losses: Sequence[float]) -> bool:
    """Whether the latest third of the epochs beat the third before. One epoch's loss is too noisy to tell."""
    third = max(len(losses) // 3, 1)
    earlier = losses[-2 * third : -third]
    return not earlier or _NEGLIGIBLE_LOSS < fmean(losses[-third:]) < fmean(earlier) * (1 - _SMALLEST_GAIN)


def steps_that_help(validation_losses: Sequence[float], steps_per_epoch: int) -> int:
    """The length of a training whose epochs so far had these losses. It is final once its steady share has passed."""
    most = max(_MOST_STEPS, steps_per_epoch)
    length = min(max(_FEWEST_STEPS, _STRETCH * steps_per_epoch), most)
    for epochs in range(1, len(validation_losses) + 1):
        steps = epochs * steps_per_epoch
        if steps > STEADY_SHARE * length:
            break
        if _is_gaining(validation_losses[:epochs]):
            length = min(max(length, _STRETCH * steps), most)
    return length
