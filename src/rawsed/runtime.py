"""How the process computes: its threads, arithmetic and libraries."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version

import numpy as np
import torch

from rawsed.models.dispatch import has_bfloat16, true_float32

_TRIM_THRESHOLD = -1  # mallopt's numbers for its parameters
_MMAP_MAX = -4
_LIBRARIES = ("rawsed", "torch", "numpy", "scipy", "numba", "soundfile", "soxr")
_DENORMAL = 1e-40


def _flush_denormals(flush: bool) -> None:
    """Vanishing gradients are many times slower unless the smallest numbers count as zero."""
    np.finfo(np.float32), np.finfo(np.float64)  # NumPy warns if it first measures these after the next line
    torch.set_flush_denormal(flush)


def prepare_process(threads: int | None) -> None:
    """For a command or job, which has the process to itself: limit the threads, and keep freed memory.

    Otherwise every step pays page faults for its large tensors.
    """
    if threads:
        torch.set_num_threads(threads)
    _flush_denormals(True)
    torch.backends.cudnn.allow_tf32 = False  # so that float32 is float32 on a GPU too
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def training_arithmetic(device: torch.device, threads: int | None) -> Iterator[None]:
    """Compute as the commands do, and then put back the caller's threads, arithmetic and random state."""
    callers_threads = torch.get_num_threads()
    caller_flushes = not torch.tensor(_DENORMAL).mul(1).item()
    torch.set_num_threads(threads or callers_threads)
    _flush_denormals(True)
    try:
        with true_float32(device), torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        torch.set_num_threads(callers_threads)
        _flush_denormals(caller_flushes)


def describe_setup(device: torch.device, mixed_precision: bool) -> dict[str, str]:
    """What can change a result although no setting names it: the device, the precision and the libraries."""
    processor = f"{platform.machine()} CPU ({torch.backends.cpu.get_cpu_capability()}, {os.cpu_count()} cores)"
    setup = {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else processor,
        "threads": str(torch.get_num_threads()),
        "precision": "bfloat16" if mixed_precision and has_bfloat16(device) else "float32",
        "python": platform.python_version(),
    }
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            setup[library] = version(library)
    return setup
