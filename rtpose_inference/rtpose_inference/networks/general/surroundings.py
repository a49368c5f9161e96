"""The points around each candidate, in its own axes: x along the line of sight, y to the left, z above the floor.

So a person looks the same anywhere in a room.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Int64

from rtpose_core.compute.parallel import inner_kernel, leaf_kernel
from rtpose_inference.networks.general.following import Candidates
from rtpose_inference.networks.general.steps import X, Y
from rtpose_inference.networks.general.weighing import RANGE, WEIGHED_COLUMNS, WeighedPoints

DEPTH_M, WIDTH_M = np.float32(1.0), np.float32(1.1)
"""How far they reach each way, in x and in y."""
TRUNK_HEIGHT_M = 1.0


class Surroundings(NamedTuple):
    points: WeighedPoints
    """Their x, y and range are measured from their candidate. A point near two candidates is here twice."""
    starts: Int64[np.ndarray, " candidate+1"]
    """A candidate's points run from its start to the next one's."""


def surroundings_of(candidates: Candidates, points: WeighedPoints, radar_height_m: float) -> Surroundings:
    around = np.empty((len(candidates) * len(points), WEIGHED_COLUMNS), np.float32)
    starts = np.zeros(len(candidates) + 1, np.int64)
    _gather(candidates, points, radar_height_m, around, starts)
    return Surroundings(around[: starts[-1]], starts)


@inner_kernel
def in_axes_of(candidate: np.ndarray, x_m: float, y_m: float) -> tuple[float, float]:
    """A vector on the floor, turned into the candidate's axes."""
    own_x_m = candidate[X]
    own_y_m = candidate[Y]
    range_m = math.hypot(own_x_m, own_y_m) + 1e-6
    return (x_m * own_x_m + y_m * own_y_m) / range_m, (y_m * own_x_m - x_m * own_y_m) / range_m


@leaf_kernel
def _gather(
    candidates: np.ndarray, points: np.ndarray, radar_height_m: float, around: np.ndarray, starts: np.ndarray
) -> None:
    count = 0
    for row in range(len(candidates)):
        candidate = candidates[row]
        own_x_m = candidate[X]
        own_y_m = candidate[Y]
        range_m = math.hypot(math.hypot(own_x_m, own_y_m), radar_height_m - TRUNK_HEIGHT_M)
        cos, minus_sin = in_axes_of(candidate, 1.0, 0.0)
        for index in range(len(points)):
            dx_m = points[index, X] - own_x_m
            dy_m = points[index, Y] - own_y_m
            x_m = cos * dx_m - minus_sin * dy_m
            y_m = minus_sin * dx_m + cos * dy_m
            if abs(x_m) < DEPTH_M and abs(y_m) < WIDTH_M:
                for column in range(WEIGHED_COLUMNS):
                    around[count, column] = points[index, column]
                around[count, X] = x_m
                around[count, Y] = y_m
                around[count, RANGE] -= range_m
                count += 1
        starts[row + 1] = count
