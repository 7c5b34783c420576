"""The state from which training continues exactly."""

import os
import pickle
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import nn

from rawsed.errors import InputError
from rawsed.files import atomic

FORMAT_VERSION = 2  # version 1 has no `share_done` and `setups`


@dataclass
class Progress:
    steps: int = 0
    history: list[dict[str, float]] = field(default_factory=list)  # one record per finished epoch
    share_done: float = 0.0
    setups: list[dict[str, str]] = field(default_factory=list)  # each device, precision and libraries that trained it

    def add_epoch(self, record: dict[str, float], share_done: float, setup: dict[str, str]) -> None:
        self.history.append(record)
        self.share_done = share_done
        if setup not in self.setups:
            self.setups.append(setup)


def has_checkpoint(folder: Path) -> bool:
    return any(folder.glob("[!.]*.pt"))


def save_checkpoint(path: Path, objective: nn.Module, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
    """No random state is stored, because each epoch seeds its own."""
    state = {"objective": objective.state_dict(), "optimiser": optimiser.state_dict(), "progress": asdict(progress)}
    with atomic(path) as partial, partial.open("wb") as file:
        torch.save({"format_version": FORMAT_VERSION, **state}, file)
        file.flush()
        os.fsync(file.fileno())


def load_checkpoint(path: Path, objective: nn.Module, optimiser: torch.optim.Optimizer) -> Progress:
    try:
        state = torch.load(path, "cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise InputError(f"{path}: the checkpoint is damaged; delete its folder to train that run again") from error
    if state["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: was written by a newer rawsed; upgrade to continue from it")
    objective.load_state_dict(state["objective"])
    optimiser.load_state_dict(state["optimiser"])
    return Progress(**state["progress"])
