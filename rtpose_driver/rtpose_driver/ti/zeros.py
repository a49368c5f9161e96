"""Tells samples from bytes that were never written. Real samples always carry noise, so they are never all zero."""

import numpy as np

WORD_BYTES = 8
HOLE_WORDS = 8
"""A hole is 64 bytes of zeros, which is sixteen samples in a row."""
END_BYTES = 16


def has_hole(data: bytes | np.ndarray) -> bool:
    """Whether the data ends in zeros, or has a long run of zeros anywhere."""
    all_bytes = np.frombuffer(data, np.uint8)
    if not all_bytes[-END_BYTES:].any():
        return True
    words = all_bytes[: len(all_bytes) // WORD_BYTES * WORD_BYTES].view(np.uint64)
    zero_positions = np.flatnonzero(words == 0)
    # In a hole, the zero word that comes 7 later in this list also lies exactly 7 words later in the data.
    steps = HOLE_WORDS - 1
    return bool((zero_positions[steps:] - zero_positions[:-steps] == steps).any())
