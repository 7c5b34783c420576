"""Handing tensors and threads to the kernels."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import prod

import numpy as np
import torch
from torch import Tensor

from rawsed.kernels.simd import LANES


def as_array(tensor: Tensor) -> np.ndarray:
    """A C-contiguous view if there is one, else a copy. bfloat16 is viewed as uint16."""
    tensor = tensor.detach().contiguous()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def aligned_empty(*shape: int) -> np.ndarray:
    """Float32 memory that starts on a cache line. NumPy asks for huge pages, which torch does not."""
    spare = np.empty(prod(shape) + LANES, np.float32)
    start = -spare.ctypes.data // 4 % LANES
    return spare[start : start + prod(shape)].reshape(shape)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


def for_each(task: Callable[[int], object], count: int) -> None:
    """Run independent tasks on as many threads as torch may use. The result does not depend on that number."""
    threads = torch.get_num_threads()
    if min(threads, count) == 1:
        for index in range(count):
            task(index)
    else:
        list(_pool(threads).map(task, range(count)))  # waits for all, and raises their errors
