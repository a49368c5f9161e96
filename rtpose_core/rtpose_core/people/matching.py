"""Pairing two sets of positions, for tracking and for scoring."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float
from scipy.optimize import linear_sum_assignment

OUTSIDE_GATE_COST = 1e6
"""It outweighs any sum of real distances, so the assignment makes as many pairs within the gate as it can."""


def nearest_pairs(
    these: Sequence[Float[np.ndarray, "3"]], those: Sequence[Float[np.ndarray, "3"]], gate_m: float
) -> list[tuple[int, int]]:
    """Pairs of indices, at most `gate_m` apart: as many as can be made, with the least total distance."""
    distances_m = np.linalg.norm(np.reshape(these, (-1, 1, 3)) - np.reshape(those, (1, -1, 3)), axis=-1)
    return cheapest_pairs(distances_m, within_gate=distances_m <= gate_m)


def cheapest_pairs(
    costs: Float[np.ndarray, "row column"], *, within_gate: Bool[np.ndarray, "row column"]
) -> list[tuple[int, int]]:
    """Pairs of a row and a column that are within the gate: as many as can be made, with the least total cost."""
    rows, columns = linear_sum_assignment(np.where(within_gate, costs, OUTSIDE_GATE_COST))
    return [
        (row, column) for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if within_gate[row, column]
    ]
