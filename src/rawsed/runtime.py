"""Process-wide settings for the commands and jobs that run networks. The library itself changes none of them."""

import ctypes
import platform

import numpy as np
import torch

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # mallopt's parameter numbers


def prepare_process(threads: int | None) -> None:
    """Limit the threads, and keep freed memory: otherwise every step pays page faults for its large tensors."""
    if threads:
        torch.set_num_threads(threads)
    np.finfo(np.float32), np.finfo(np.float64)  # NumPy warns if it first measures these after the next line
    torch.set_flush_denormal(True)  # vanishing gradients are otherwise many times slower
    torch.backends.cudnn.allow_tf32 = False  # so that float32 is float32 on a GPU too
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
