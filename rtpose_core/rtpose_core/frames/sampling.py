"""A few frames that stand for a whole recording."""

import numpy as np


def spread(count: int, most: int) -> list[int]:
    """Up to `most` indices, evenly from first to last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
