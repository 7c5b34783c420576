"""The training loop."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from rawsed.datasets.batch import Batch
from rawsed.errors import InputError
from rawsed.models.dispatch import precision
from rawsed.runtime import describe_setup
from rawsed.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from rawsed.training.length import steps_that_help
from rawsed.training.objectives import Objective
from rawsed.training.observer import Observer, Record

_WORKING_AHEAD = {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "fork", "pin_memory": True}


@dataclass
class Training:
    """One stage of a recipe. An epoch's randomness depends only on `seed` and the epoch's number.

    All chance is in the plans, and `examples[plan]` only reads or mixes a batch. So it can run in another process.
    """

    objective: Objective
    optimiser: torch.optim.Optimizer
    examples: Dataset[Batch]
    plan_epoch: Callable[[np.random.Generator], list[Any]]  # a plan for each of an epoch's batches
    validate: Callable[[], Record]
    seed: int
    epochs: int | None  # None goes on while it helps
    schedule: Callable[[float], float] | None = None  # the learning rate by the share of training that is done
    stage: int | None = None
    time_share: float = 1.0  # of the time that is left, if training is timed

    def run(
        self,
        checkpoint: Path,
        observer: Observer,
        mixed: bool,
        seconds: float | None = None,
        parent: Path | None = None,
    ) -> Progress:
        """Train for `epochs`, or for `seconds` if given. `mixed` allows bfloat16.

        Each epoch is saved to `checkpoint`. Training goes on from that file if it exists, or else from `parent`.
        """
        resumed = checkpoint if checkpoint.exists() else parent
        progress = load_checkpoint(resumed, self.objective, self.optimiser) if resumed else Progress()
        for epoch in range(1, len(progress.history) + 1):  # a bank's plans reuse sounds of earlier ones
            self._begin_epoch(epoch)
        plans = self._begin_epoch(len(progress.history) + 1)
        steps = self._length(progress.history, len(plans))
        started = time.monotonic() - progress.share_done * (seconds or 0)

        def share_done() -> float:
            return min((time.monotonic() - started) / seconds if seconds else progress.steps / steps, 1)

        setup = describe_setup(self.objective.device, mixed)
        loader = batch_loader(self.examples, plans, for_gpu=self.objective.device.type == "cuda")
        observer.training_started(self.stage, share_done())
        if progress.history:  # an interruption may have come before the observer was told
            observer.epoch_done(progress.history)
        while not progress.history or share_done() < 1:
            record = self._train_epoch(loader, progress, share_done, observer, mixed)
            self.objective.eval()
            record |= self.validate()
            steps = self._length([*progress.history, record], len(plans))
            progress.add_epoch(record, share_done(), setup)
            save_checkpoint(checkpoint, self.objective, self.optimiser, progress)
            observer.epoch_done(progress.history)
            plans[:] = self._begin_epoch(len(progress.history) + 1)
        self.objective.eval().finish()
        observer.training_ended()
        return progress

    def _length(self, history: list[Record], steps_per_epoch: int) -> int:
        if self.epochs:
            return self.epochs * steps_per_epoch
        return steps_that_help([record["validation_loss"] for record in history], steps_per_epoch)

    def _begin_epoch(self, epoch: int) -> list[Any]:
        """Seed torch for the epoch, and plan its batches."""
        random = np.random.default_rng([self.seed, epoch])
        torch.manual_seed(int(random.integers(2**63)))
        return self.plan_epoch(random)

    def _train_epoch(
        self, loader: DataLoader, progress: Progress, share_done: Callable[[], float], observer: Observer, mixed: bool
    ) -> Record:
        device = self.objective.device
        started = time.monotonic()
        losses = []  # they stay on the device, so that no step waits for one
        self.objective.train()
        for batch in _on_device(loader, device):
            if self.schedule:
                for group in self.optimiser.param_groups:
                    group["lr"] = self.schedule(share_done())
            with precision(device, mixed):
                loss = self.objective(batch)
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            self.objective.after_step(progress.steps)
            losses.append(loss.detach())
            progress.steps += 1
            observer.step_done(share_done())
            if share_done() == 1:
                break
        epoch = len(progress.history) + 1
        mean = torch.stack(losses).mean().item()
        if not math.isfinite(mean):
            raise InputError(f"the training loss became {mean} in epoch {epoch}; lower the learning rate")
        seconds = time.monotonic() - started
        return {"epoch": epoch, "steps": progress.steps, "train_loss": mean, "train_seconds": seconds}


def batch_loader(examples: Dataset[Batch], plans: list[Any], for_gpu: bool = False) -> DataLoader:
    """The batches of whatever `plans` holds when it is gone through. For a GPU, another process works ahead."""
    options: dict[str, Any] = _WORKING_AHEAD if for_gpu else {}
    # Without a generator of its own, the loader would draw from the one that makes the dropout masks.
    return DataLoader(examples, batch_size=None, sampler=plans, generator=torch.Generator(), **options)


def _on_device(batches: Iterable[Batch], device: torch.device) -> Iterator[Batch]:
    return (Batch(*(tensor.to(device, non_blocking=True) for tensor in batch)) for batch in batches)


@torch.no_grad()
def validation_loss(objective: Objective, examples: Dataset[Batch], plans: list[Any]) -> Record:
    total = count = 0
    for batch in _on_device(batch_loader(examples, plans), objective.device):
        total += objective(batch).item() * len(batch.inputs)
        count += len(batch.inputs)
    return {"validation_loss": total / count}
