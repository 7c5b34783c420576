"""A loss for detectors that are judged by the events they find, and not by their frames."""

import torch
from torch import Tensor
from torch.nn import functional

from rawsed.datasets.batch import Batch
from rawsed.training.objectives import Objective, cross_entropy

_NEARBY_FRAMES = 31
_NEVER = -1e4  # a logit


def short_event_weights(targets: Tensor) -> Tensor:
    """1 for absent classes and inside long events. The fewer nearby frames have the class, the more each counts."""
    by_class = targets.transpose(1, 2)
    density = functional.avg_pool1d(by_class, _NEARBY_FRAMES, 1, _NEARBY_FRAMES // 2).transpose(1, 2)
    return torch.where(targets > 0, density, 1).rsqrt()


def rivalry(logits: Tensor, batch: Batch) -> Tensor:
    """Softmax cross-entropy of each present class against those known to be absent in its frame."""
    is_absent = (batch.targets == 0) & (batch.mask > 0)
    rivals = logits.masked_fill(~is_absent, _NEVER).logsumexp(2, keepdim=True)
    return (functional.softplus(rivals - logits) * batch.targets * batch.mask).mean()


class EventObjective(Objective):
    """Binary cross-entropy in which short events count more, plus a term that sets the classes against each other."""

    def forward(self, batch: Batch) -> Tensor:
        logits = self.model(batch.inputs).float()
        weighted = batch._replace(mask=batch.mask * short_event_weights(batch.targets))
        return cross_entropy(logits, weighted) + rivalry(logits, weighted)
