"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rawsed.errors import InputError
from rawsed.models.dispatch import precision
from rawsed.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from rawsed.training.objectives import Objective
from rawsed.training.observer import Observer, Record

Batch = tuple[np.ndarray, np.ndarray]  # inputs and targets


@dataclass
class Training:
    """Train for `epochs`, or for `seconds` if given. An epoch's randomness depends only on `seed` and its number."""

    objective: Objective
    optimiser: torch.optim.Optimizer
    batches: Callable[[np.random.Generator], Iterable[Batch]]  # one epoch's
    steps_per_epoch: int
    epochs: int
    seed: int
    seconds: float | None = None
    validate: Callable[[], Record] = dict
    schedule: Callable[[float], float] | None = None  # learning rate by the share of training done
    mixed_precision: bool = True  # bfloat16 where the hardware has it

    def run(self, observer: Observer, checkpoint: Path | None = None, parent: Path | None = None) -> list[Record]:
        """Resume from `checkpoint` if it exists, else continue from `parent`, and save to `checkpoint` every epoch."""
        resume = checkpoint if checkpoint and checkpoint.exists() else parent
        progress = load_checkpoint(resume, self.objective, self.optimiser) if resume else Progress()
        started = time.monotonic()

        def share_done() -> float:
            if self.seconds is None:
                return progress.steps / (self.epochs * self.steps_per_epoch)
            return (time.monotonic() - started) / self.seconds

        while not progress.history or (
            len(progress.history) < self.epochs if self.seconds is None else share_done() < 1
        ):
            epoch, epoch_started = len(progress.history) + 1, time.monotonic()
            loss = self._train_epoch(epoch, progress, share_done, observer)
            if not math.isfinite(loss):
                raise InputError(f"the training loss became {loss} in epoch {epoch}; lower the learning rate")
            record = {"epoch": epoch, "train_loss": loss, "train_seconds": time.monotonic() - epoch_started}
            self.objective.eval()
            progress.history.append(record | self.validate())
            if checkpoint:
                save_checkpoint(checkpoint, self.objective, self.optimiser, progress)
            observer.epoch_done(progress.history)
        self.objective.eval()
        return progress.history

    def _train_epoch(
        self, epoch: int, progress: Progress, share_done: Callable[[], float], observer: Observer
    ) -> float:
        device = next(self.objective.parameters()).device
        random = np.random.default_rng([self.seed, epoch])
        torch.manual_seed(int(random.integers(2**63)))
        self.objective.train()
        total, first_step = torch.zeros((), device=device), progress.steps
        for inputs, targets in on_device(self.batches(random), device):
            if self.schedule:
                for group in self.optimiser.param_groups:
                    group["lr"] = self.schedule(min(share_done(), 1))
            with precision(device, self.mixed_precision):
                loss = self.objective(inputs, targets)
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            self.objective.after_step(progress.steps)
            total += loss.detach()  # stays on the device, so that no step waits for it
            progress.steps += 1
            observer.step_done(min(share_done(), 1))
            if self.seconds is not None and share_done() >= 1:
                break
        return total.item() / (progress.steps - first_step)


def on_device(batches: Iterable[Batch], device: torch.device) -> Iterator[list[Tensor]]:
    """The batches as tensors. For CUDA, a thread prepares the next while the current one is in use."""
    tensors = ([torch.from_numpy(array) for array in batch] for batch in batches)
    if device.type != "cuda":
        yield from ([tensor.to(device) for tensor in batch] for batch in tensors)
        return
    pinned = ([tensor.pin_memory() for tensor in batch] for batch in tensors)
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(next, pinned, None)
        while batch := ahead.result():
            ahead = reader.submit(next, pinned, None)
            yield [tensor.to(device, non_blocking=True) for tensor in batch]


@torch.no_grad()
def mean_loss(objective: Objective, batches: Iterable[Batch]) -> float:
    total, count = 0.0, 0
    for inputs, targets in on_device(batches, next(objective.parameters()).device):
        total, count = total + objective(inputs, targets).item() * len(inputs), count + len(inputs)
    return total / count
