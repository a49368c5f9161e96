"""Keeps the memory of large arrays for the next frame, or the next step of training."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
LARGEST_REUSED_BYTES = 2**25
"""The most that glibc allows."""
KEPT_FREE_BYTES = 2**27


def reuse_large_buffers() -> None:
    """For the whole process. It takes a 12 MB frame from one process to the next in 11 ms instead of 29.

    The middleware copies a frame into several new buffers, and a training step makes many. By default glibc returns
    each to the kernel, which then hands out and clears its pages again, one by one.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES)
