"""Gives each point a weight: how much it says about something that was not always there.

Radars report strength on scales of their own, so it is compared with the stream's other moving points. Furniture
returns the same points again and again, so a point is familiar if its cell was often hit before.
"""

import math

import numpy as np
from jaxtyping import Float32

from rtpose_core.compute.parallel import inner_kernel, leaf_kernel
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
WEIGHTY = 0.03
"""Lighter points start and move no candidate, and the poser takes no second look at them."""


class Weigher:
    """It remembers the background of one stream."""

    def __init__(self, radar_height_m: float) -> None:
        self._radar_height_m = radar_height_m
        self._steps = 0
        # A hash table of cells. Each holds its decayed count of hits, as of the step in which it was last hit.
        self._hits = np.zeros(SLOTS, np.float32)
        self._hit_at = np.zeros(SLOTS, np.int32)
        # Decayed sums over the moving points so far.
        self._moving = 0.0
        self._strength_sum = 0.0
        self._square_sum = 0.0

    def forget_background(self) -> None:
        """As at the start, all that is still then counts as furniture."""
        self._steps = 0
        self._hits[:] = 0
        self._hit_at[:] = 0

    def weighed(self, cloud: Cloud) -> WeighedPoints:
        """The next step's points. They then become part of the background."""
        self._steps += 1
        usual_db, spread_db = self._usual_strength(cloud)
        points = np.empty((len(cloud), WEIGHED_COLUMNS), np.float32)
        slots = np.empty(2 * len(cloud), np.int64)
        count = _weigh(
            cloud, self._radar_height_m, usual_db, spread_db, self._steps, self._hits, self._hit_at, points, slots
        )
        return points[:count]

    def _usual_strength(self, cloud: Cloud) -> tuple[float, float]:
        """Adds the moving points to the running sums, and returns the mean and the spread of their strengths."""
        strengths_db = cloud[:, STRENGTH][cloud[:, VELOCITY] != 0].astype(float)
        self._moving = STRENGTH_DECAY * self._moving + len(strengths_db)
        self._strength_sum = STRENGTH_DECAY * self._strength_sum + float(strengths_db.sum())
        self._square_sum = STRENGTH_DECAY * self._square_sum + float(np.square(strengths_db).sum())
        if self._moving < 1e-9:
            return 0.0, 1e9  # until something moves, every point counts as one of middling strength
        mean_db = self._strength_sum / self._moving
        return mean_db, math.sqrt(max(self._square_sum / self._moving - mean_db**2, 0)) + 1


@leaf_kernel
def _weigh(
    cloud: np.ndarray,
    height_m: float,
    usual_db: float,
    spread_db: float,
    step: int,
    hits: np.ndarray,
    hit_at: np.ndarray,
    points: np.ndarray,
    slots: np.ndarray,
) -> int:
    """Writes the points that are not too near, and returns their number. `slots` is room for two of each."""
    most_hits = (1 - _left_after(step - 1)) / (1 - BACKGROUND_DECAY)
    count = 0
    for index in range(len(cloud)):
        x_m = cloud[index, X]
        y_m = cloud[index, Y]
        z_m = cloud[index, Z]
        above_m = z_m - height_m
        range_m = math.sqrt(x_m * x_m + y_m * y_m + above_m * above_m)
        if range_m < NEAREST_M:
            continue
        # Two grids, half a cell apart, keep a reflector on a cell's border from looking new.
        past_hits = 0.0
        for grid in range(2):
            slot = _slot(range_m, y_m / range_m, above_m / range_m, grid)
            slots[2 * count + grid] = slot
            if hits[slot] > 0:
                past_hits = max(past_hits, hits[slot] * _left_after(step - 1 - hit_at[slot]))

        velocity_mps = cloud[index, VELOCITY]
        deviations = min(max((cloud[index, STRENGTH] - usual_db) / spread_db, -9.0), 9.0)
        strength = 1 / (1 + math.exp(-1.6 * deviations))
        if velocity_mps == 0:
            familiarity = (past_hits + 1) / (most_hits + 1)  # at first, all that is still is furniture
            novelty = STILL_WEIGHT * max(1 - familiarity, 0.0) ** 3
        else:
            familiarity = past_hits / (most_hits + 1)
            novelty = 1 - 0.8 * familiarity
        weight = novelty * (0.25 + 0.75 * strength)
        if not LOWEST_M < z_m < HIGHEST_M:
            x_m = math.sqrt(max(range_m * range_m - y_m * y_m - (height_m - 1) * (height_m - 1), 0.0))
            weight *= 0.4

        point = points[count]
        count += 1
        point[X] = x_m
        point[Y] = y_m
        point[Z] = z_m
        point[VELOCITY] = velocity_mps
        point[STRENGTH] = strength
        point[COHERENCE] = min(np.float64(cloud[index, COHERENCE]), 1.0)
        point[WEIGHT] = weight
        point[FAMILIARITY] = familiarity
        point[RANGE] = range_m

    for index in range(2 * count):
        slot = slots[index]
        if hit_at[slot] != step:
            hits[slot] = hits[slot] * _left_after(step - hit_at[slot]) + 1
            hit_at[slot] = step
    return count


@inner_kernel
def _left_after(steps: int) -> float:
    """The share of a cell's hits that is remembered."""
    return BACKGROUND_DECAY**steps


@inner_kernel
def _slot(range_m: float, u: float, w: float, grid: int) -> int:
    shift = 0.25 + 0.5 * grid
    key = int(range_m / CELL_M + shift) * 128 + int((u + 1) / CELL_U + shift)
    key = (key * 128 + int((w + 1) / CELL_W + shift)) * 2 + grid
    return ((key * 0x2545F4914F6CDD1D) >> 40) & (SLOTS - 1)
