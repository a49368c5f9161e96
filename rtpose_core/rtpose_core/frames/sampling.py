"""A few frames that stand for a whole recording."""

import numpy as np


def evenly_spaced(count: int, most: int) -> list[int]:
    """Up to `most` indices into `count` items, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
