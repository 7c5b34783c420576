"""Sharing a host's GPUs among jobs."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from rawsed.models.devices import usable_gpus


@contextmanager
def claim_device(locks: Path) -> Iterator[torch.device]:
    """The usable GPU with the fewest other jobs that use this folder of locks, or the CPU if there is none."""
    gpus = usable_gpus()
    if not gpus:
        yield torch.device("cpu")
        return
    for slot in count():
        with suppress(Timeout):
            claimed = FileLock(locks / f"gpu-{platform.node()}-{slot}").acquire(timeout=0)
            break
    index = gpus[slot % len(gpus)]
    with claimed, torch.cuda.device(index):
        yield torch.device("cuda", index)
