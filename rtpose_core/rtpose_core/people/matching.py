"""Pairing two sets of positions, for tracking and for scoring."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment


def nearest_pairs(
    these: Sequence[Float[np.ndarray, "3"]], those: Sequence[Float[np.ndarray, "3"]], gate_m: float
) -> list[tuple[int, int]]:
    """As many pairs within the gate as can be made, with the least total distance."""
    distance = np.linalg.norm(np.reshape(these, (-1, 1, 3)) - np.reshape(those, (1, -1, 3)), axis=-1)
    rows, columns = linear_sum_assignment(np.where(distance <= gate_m, distance, 1e6))
    return [(int(i), int(j)) for i, j in zip(rows, columns, strict=True) if distance[i, j] <= gate_m]
