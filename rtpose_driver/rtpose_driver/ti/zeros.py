"""Telling samples from bytes that were never written. Real samples always carry noise."""

import numpy as np

RUN_WORDS = 8
"""64 bytes: sixteen samples in a row."""
END_BYTES = 16


def has_hole(data: bytes | np.ndarray) -> bool:
    flat = np.frombuffer(data, np.uint8)
    (zeros,) = np.nonzero(flat[: len(flat) // 8 * 8].view(np.uint64) == 0)
    return not flat[-END_BYTES:].any() or bool((zeros[RUN_WORDS - 1 :] - zeros[: 1 - RUN_WORDS] < RUN_WORDS).any())
