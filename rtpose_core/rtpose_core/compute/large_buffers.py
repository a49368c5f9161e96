"""The memory of large arrays: where it starts, and keeping it for the next frame or step of training."""

import ctypes
import math
import mmap
import platform
import weakref
from collections import deque
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

CACHE_LINE_BYTES = 64

# The numbers of two options of mallopt(3).
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3

LARGEST_REUSED_BYTES = 2**25
"""The most that glibc allows."""
KEPT_FREE_BYTES = 2**29
"""Enough for all the maps that the paper's network frees after a frame in float32."""


def empty_aligned(
    shape: tuple[int, ...], dtype: DTypeLike = np.float32, alignment: int = CACHE_LINE_BYTES
) -> np.ndarray:
    """An uninitialised array that starts on a cache line, so that no vector straddles two."""
    size_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size_bytes + alignment, np.uint8)
    start = -buffer.ctypes.data % alignment
    return buffer[start : start + size_bytes].view(dtype).reshape(shape)


class RecycledArrays:
    """Makes arrays in the memory of earlier ones that nobody uses any more. Threads may share it.

    The kernel must map and clear every page of a new large array, which can take longer than filling it.
    """

    def __init__(self, spares: int = 2) -> None:
        """The memory of at most `spares` arrays is kept while it is unused."""
        self._spares: deque[np.ndarray] = deque(maxlen=spares)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        """An uninitialised array that starts on a page. It is the caller's while it, or any view of it, exists."""
        memory = self._memory(math.prod(shape) * np.dtype(dtype).itemsize)
        # NumPy's views refer to the first array in a chain of arrays. The memoryview makes `lent` that first one.
        lent = np.frombuffer(memory.data, dtype)
        weakref.finalize(lent, self._spares.append, memory)
        return lent.reshape(shape)

    def _memory(self, size_bytes: int) -> np.ndarray:
        with suppress(IndexError):
            spare = self._spares.pop()
            if len(spare) == size_bytes:
                return spare
        return empty_aligned((size_bytes,), np.uint8, alignment=mmap.PAGESIZE)


def reuse_large_buffers() -> None:
    """Tells glibc to keep freed memory for reuse, in the whole process.

    The middleware copies a frame into several new buffers, and a training step makes many. By default glibc returns
    each to the kernel, which then hands out and clears its pages again, one by one. With reuse, a 12 MB frame goes
    from one process to the next in 11 ms instead of 29.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES)
