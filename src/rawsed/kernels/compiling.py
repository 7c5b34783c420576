"""Compiling the kernels, with a cache that follows all of their source."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

_SOURCE_CHECKSUM = zlib.crc32(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function at its first call, and keep the machine code on disk.

    Numba notices an edit only in the function's own file, but kernels inline code from each other's. The cache is
    filed under the function's name, so that name gets a checksum of them all.
    """
    function.__qualname__ += f"_{_SOURCE_CHECKSUM:08x}"
    return njit(cache=True, nogil=True, error_model="numpy", **options)(function)
