"""Choosing between the CPU kernels and the torch forms that run everywhere, and choosing the precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import torch
from torch import Tensor

_HAS_NUMBA = find_spec("numba") is not None
_WIDEST_VECTOR = 16


def kernels_fit(tensor: Tensor, *sizes: int) -> bool:
    """Whether the CPU kernels can take this tensor. They need `sizes` to fill whole vectors."""
    return (
        _HAS_NUMBA
        and tensor.device.type == "cpu"
        and tensor.dtype in (torch.float32, torch.bfloat16)
        and not torch.compiler.is_compiling()
        and not torch.jit.is_tracing()
        and all(size % _WIDEST_VECTOR == 0 for size in sizes)
    )


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def precision(device: torch.device, mixed: bool) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=mixed and has_bfloat16(device))


@contextmanager
def true_float32(device: torch.device) -> Iterator[None]:
    """By default, cuDNN rounds float32 to TF32's ten bits. The setting is the process's, so it is put back."""
    if device.type != "cuda" or not torch.backends.cudnn.allow_tf32:
        yield
        return
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = True


def full_precision(tensor: Tensor) -> torch.autocast:
    return torch.autocast(tensor.device.type, enabled=False)
