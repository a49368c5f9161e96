"""Gives each point a weight: how much it says about something that was not always there.

Radars report strength on scales of their own, so it is compared with the stream's other moving points. Furniture
returns the same points again and again, so a point is familiar if its cell was often hit before.
"""

import numpy as np
from jaxtyping import Float32

from rtpose_core.compute.parallel import kernel
from rtpose_inference.networks.general.steps import COHERENCE, STRENGTH, VELOCITY, Cloud, X, Y, Z

WEIGHT, FAMILIARITY, RANGE = range(6, 9)
"""Weighed points have these columns after a cloud's. Their strength is from 0 to 1."""
WEIGHED_COLUMNS = 9
WeighedPoints = Float32[np.ndarray, "point 9"]

NEAREST_M = 0.35
"""Nearer points are the leakage from the transmitters to the receivers."""
LOWEST_M, HIGHEST_M = -0.3, 2.6
"""A point outside of these has a wrong elevation, which says nothing against its range and its azimuth."""
CELL_M, CELL_U, CELL_W = 0.08, 0.03, 0.05
"""The size of a cell of the background: in range, and in the sines of azimuth and elevation."""
SLOTS = 2**17
BACKGROUND_DECAY, STRENGTH_DECAY = 0.98, 0.95
"""What is left of each memory after a step."""
STILL_WEIGHT = 0.7


class Weigher:
    """It remembers the background of one stream."""

    def __init__(self, radar_height_m: float) -> None:
        self._radar_height_m = radar_height_m
        self._steps = 0
        # A hash table of cells. Each holds its decayed count of hits, as of the step in which it was last hit.
        self._hits = np.zeros(SLOTS, np.float32)
        self._hit_at = np.zeros(SLOTS, np.int32)
        self._strength_sums = np.zeros(3)

    def forget_background(self) -> None:
        """As at the start, all that is still then counts as furniture."""
        self._steps = 0
        self._hits[:] = 0
        self._hit_at[:] = 0

    def weighed(self, cloud: Cloud) -> WeighedPoints:
        """The next step's points. They then become part of the background."""
        self._steps += 1
        return _weighed(cloud, self._radar_height_m, self._steps, self._hits, self._hit_at, self._strength_sums)


@kernel
def _weighed(
    cloud: np.ndarray, height_m: float, step: int, hits: np.ndarray, hit_at: np.ndarray, strength_sums: np.ndarray
) -> np.ndarray:
    usual_db, spread_db = _usual_strength(cloud, strength_sums)
    most_hits = (1 - BACKGROUND_DECAY ** (step - 1)) / (1 - BACKGROUND_DECAY)
    points = np.empty((len(cloud), WEIGHED_COLUMNS), np.float32)
    slots = np.empty((len(cloud), 2), np.int64)
    count = 0
    for given in cloud:
        above_m = given[Z] - height_m
        range_m = np.sqrt(given[X] ** 2 + given[Y] ** 2 + above_m**2)
        if range_m < NEAREST_M:
            continue
        # Two grids, half a cell apart, keep a reflector on a cell's border from looking new.
        past_hits = 0.0
        for grid in range(2):
            slot = _slot(range_m, given[Y] / range_m, above_m / range_m, grid)
            slots[count, grid] = slot
            if hits[slot] > 0:
                past_hits = max(past_hits, hits[slot] * BACKGROUND_DECAY ** (step - 1 - hit_at[slot]))

        point = points[count]
        count += 1
        for column in range(len(given)):
            point[column] = given[column]
        point[RANGE] = range_m
        point[STRENGTH] = 1 / (1 + np.exp(-1.6 * min(max((given[STRENGTH] - usual_db) / spread_db, -9.0), 9.0)))
        point[COHERENCE] = min(given[COHERENCE], 1.0)
        if given[VELOCITY] == 0:
            point[FAMILIARITY] = (past_hits + 1) / (most_hits + 1)  # at first, all that is still is furniture
            novelty = STILL_WEIGHT * max(1 - point[FAMILIARITY], 0.0) ** 3
        else:
            point[FAMILIARITY] = past_hits / (most_hits + 1)
            novelty = 1 - 0.8 * point[FAMILIARITY]
        point[WEIGHT] = novelty * (0.25 + 0.75 * point[STRENGTH])
        if not LOWEST_M < given[Z] < HIGHEST_M:
            point[X] = np.sqrt(max(range_m**2 - given[Y] ** 2 - (height_m - 1) ** 2, 0.0))
            point[WEIGHT] *= 0.4

    for hit in slots[:count].ravel():
        if hit_at[hit] != step:
            hits[hit] = hits[hit] * BACKGROUND_DECAY ** (step - hit_at[hit]) + 1
            hit_at[hit] = step
    return points[:count]


@kernel
def _usual_strength(cloud: np.ndarray, sums: np.ndarray) -> tuple[float, float]:
    """Adds the moving points to the running sums, and returns the mean and the spread of their strengths."""
    sums *= STRENGTH_DECAY
    for point in cloud:
        if point[VELOCITY] != 0:
            sums[0] += 1
            sums[1] += point[STRENGTH]
            sums[2] += point[STRENGTH] ** 2
    if sums[0] < 1e-9:
        return 0.0, np.float64(1e9)  # until something moves, every point counts as one of middling strength
    mean = sums[1] / sums[0]
    return mean, np.sqrt(max(sums[2] / sums[0] - mean**2, 0.0)) + 1


@kernel
def _slot(range_m: float, u: float, w: float, grid: int) -> int:
    shift = 0.25 + 0.5 * grid
    key = int(range_m / CELL_M + shift) * 128 + int((u + 1) / CELL_U + shift)
    key = (key * 128 + int((w + 1) / CELL_W + shift)) * 2 + grid
    return ((key * 0x2545F4914F6CDD1D) >> 40) & (SLOTS - 1)
