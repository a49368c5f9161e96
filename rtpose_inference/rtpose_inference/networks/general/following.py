"""Follows clusters of weighty points over the floor. They are candidates: people, and also ghosts, fans and pets.

Nothing here is learnt, and nothing is judged. It only tells the networks where to look, and what they saw there before.
"""

import math

import numpy as np
from jaxtyping import Float64

from rtpose_core.compute.parallel import inner_kernel, leaf_kernel
from rtpose_inference.networks.general.steps import X, Y
from rtpose_inference.networks.general.weighing import WEIGHT, WEIGHTY, WeighedPoints

SPEED_X, SPEED_Y, MOVED_X, MOVED_Y, MASS, USUAL_MASS, AGE, PARENT = range(2, 10)
"""A candidate's columns after x and y. Its mass is the weight of the points around it, and its age is in steps.

Its parent is the row that it had in the step before. A new one takes a neighbour as its parent, since it may be
someone who has just stepped out from behind that neighbour.
"""
CANDIDATE_COLUMNS = 10
Candidates = Float64[np.ndarray, "candidate 10"]
NO_CANDIDATES: Candidates = np.empty((0, CANDIDATE_COLUMNS))
NO_PARENT = -1

MOST_CANDIDATES, MOST_BIRTHS = 12, 3
DEPTH_M, LEAST_WIDTH_M, WIDTH_RAD = 0.5, 0.62, 0.12
"""A candidate's reach along and across its line of sight. Angles are coarse, so far ones reach wider."""
MERGING_REACH, CLAIMED_REACH, PARENT_REACH = 0.55, 1.05, 1.7
"""In units of that reach."""
SEEDS_TRIED = 24
POSITION_GAIN, SPEED_GAIN = 0.75, 0.3
MASS_DECAY = 0.9
LEAST_MASS = 0.04


def followed(before: Candidates, points: WeighedPoints, duration_s: float) -> Candidates:
    """The candidates of the next step, with the heaviest first."""
    weighty = points.compress(points[:, WEIGHT] > WEIGHTY, axis=0)
    x_m = weighty[:, X].copy()
    y_m = weighty[:, Y].copy()
    weights = weighty[:, WEIGHT].copy()

    candidates = np.zeros((MOST_CANDIDATES + MOST_BIRTHS, CANDIDATE_COLUMNS))
    unclaimed = weights.copy()
    count = _carry_on(before, x_m, y_m, weights, duration_s, candidates, unclaimed)
    for _ in range(MOST_BIRTHS):
        seeds = unclaimed.nonzero()[0]
        tried = seeds[:: 1 + len(seeds) // SEEDS_TRIED].copy()
        if not _start(candidates[count], before, x_m, y_m, unclaimed, tried):
            break
        count += 1
    heaviest_first = (-candidates[:count, USUAL_MASS]).argsort(kind="stable")
    return candidates.take(heaviest_first[:MOST_CANDIDATES], axis=0)


@leaf_kernel
def _carry_on(
    before: np.ndarray,
    x_m: np.ndarray,
    y_m: np.ndarray,
    weights: np.ndarray,
    duration_s: float,
    candidates: np.ndarray,
    unclaimed: np.ndarray,
) -> np.int64:
    """Writes the candidates that last, and returns their number. The points near them are no longer unclaimed."""
    count = np.int64(0)  # with a plain 0, Numba would compile `_nearest` once more, for that constant
    for parent in range(len(before)):
        candidate = candidates[count]
        for column in range(CANDIDATE_COLUMNS):
            candidate[column] = before[parent, column]
        candidate[PARENT] = parent
        _move(candidate, x_m, y_m, weights, duration_s)
        if candidate[USUAL_MASS] > LEAST_MASS and _nearest(candidates, count, candidate, MERGING_REACH) < 0:
            _claim(candidate, x_m, y_m, unclaimed)
            count += 1
    return count


@inner_kernel
def _axes(x_m: float, y_m: float) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """The matrix that turns an offset from this place into units of the reach: along the sight, then across it."""
    range_m = math.hypot(x_m, y_m) + 1e-6
    cos = x_m / range_m
    sin = y_m / range_m
    width_m = max(LEAST_WIDTH_M, WIDTH_RAD * range_m)
    return np.float32(cos / DEPTH_M), np.float32(sin / DEPTH_M), np.float32(-sin / width_m), np.float32(cos / width_m)


@inner_kernel
def _squared_reach(axes: tuple[np.float32, ...], dx_m: float, dy_m: float) -> np.float32:
    along = axes[0] * dx_m + axes[1] * dy_m
    across = axes[2] * dx_m + axes[3] * dy_m
    return along * along + across * across


@inner_kernel
def _centre(
    around_x_m: float, around_y_m: float, x_m: np.ndarray, y_m: np.ndarray, weights: np.ndarray
) -> tuple[float, float, float]:
    """The centre of the points within reach of a place, and their mass."""
    axes = _axes(around_x_m, around_y_m)
    mass = np.float32(0)
    sum_x = np.float32(0)
    sum_y = np.float32(0)
    for index in range(len(weights)):
        dx_m = x_m[index] - np.float32(around_x_m)
        dy_m = y_m[index] - np.float32(around_y_m)
        weight = weights[index] * max(np.float32(1) - _squared_reach(axes, dx_m, dy_m), np.float32(0))
        mass += weight
        sum_x += weight * dx_m
        sum_y += weight * dy_m
    per_mass = 1 / (np.float64(mass) + 1e-6)
    return around_x_m + sum_x * per_mass, around_y_m + sum_y * per_mass, np.float64(mass)


@inner_kernel
def _move(candidate: np.ndarray, x_m: np.ndarray, y_m: np.ndarray, weights: np.ndarray, duration_s: float) -> None:
    """An alpha-beta filter. It trusts a step less if that has fewer points than the candidate usually has."""
    expected_x_m = candidate[X] + candidate[SPEED_X] * duration_s
    expected_y_m = candidate[Y] + candidate[SPEED_Y] * duration_s
    found_x_m, found_y_m, mass = _centre(expected_x_m, expected_y_m, x_m, y_m, weights)
    found_x_m, found_y_m, mass = _centre(found_x_m, found_y_m, x_m, y_m, weights)

    trust = mass / (mass + 0.7 + 0.25 * candidate[USUAL_MASS])
    for axis, expected_m, found_m in ((0, expected_x_m, found_x_m), (1, expected_y_m, found_y_m)):
        surprise_m = trust * (found_m - expected_m)
        place_m = expected_m + POSITION_GAIN * surprise_m
        candidate[MOVED_X + axis] = place_m - candidate[X + axis]
        candidate[X + axis] = place_m
        candidate[SPEED_X + axis] *= 0.97 - 0.3 * (1 - trust) * (1 - trust)
        candidate[SPEED_X + axis] += SPEED_GAIN * surprise_m / duration_s
    candidate[MASS] = mass
    candidate[USUAL_MASS] = MASS_DECAY * candidate[USUAL_MASS] + (1 - MASS_DECAY) * mass
    candidate[AGE] += 1


@inner_kernel
def _nearest(others: np.ndarray, count: int | np.int64, candidate: np.ndarray, reach: float) -> int:
    """The row of the nearest of the first `count` others within that reach, or `NO_PARENT`."""
    axes = _axes(candidate[X], candidate[Y])
    nearest = NO_PARENT
    least = reach * reach
    for index in range(count):
        squared = _squared_reach(axes, others[index, X] - candidate[X], others[index, Y] - candidate[Y])
        if squared < least:
            nearest = index
            least = np.float64(squared)
    return nearest


@inner_kernel
def _claim(candidate: np.ndarray, x_m: np.ndarray, y_m: np.ndarray, unclaimed: np.ndarray) -> None:
    axes = _axes(candidate[X], candidate[Y])
    for index in range(len(unclaimed)):
        if _squared_reach(axes, x_m[index] - candidate[X], y_m[index] - candidate[Y]) < CLAIMED_REACH * CLAIMED_REACH:
            unclaimed[index] = 0


@leaf_kernel
def _start(
    candidate: np.ndarray,
    before: np.ndarray,
    x_m: np.ndarray,
    y_m: np.ndarray,
    unclaimed: np.ndarray,
    seeds: np.ndarray,
) -> bool:
    """Writes a new candidate at the seed around which the unclaimed points are densest.

    Returns whether there were enough.
    """
    candidate[MASS] = 0
    for seed in seeds:
        found_x_m, found_y_m, mass = _centre(np.float64(x_m[seed]), np.float64(y_m[seed]), x_m, y_m, unclaimed)
        if mass > candidate[MASS]:
            candidate[X] = found_x_m
            candidate[Y] = found_y_m
            candidate[MASS] = mass
    candidate[SPEED_X] = candidate[SPEED_Y] = candidate[MOVED_X] = candidate[MOVED_Y] = 0
    candidate[USUAL_MASS] = 1.3 * (1 - MASS_DECAY) * candidate[MASS]
    candidate[AGE] = 0
    if candidate[USUAL_MASS] < LEAST_MASS:
        return False
    _claim(candidate, x_m, y_m, unclaimed)
    parent = _nearest(before, len(before), candidate, PARENT_REACH)
    candidate[PARENT] = parent
    if parent != NO_PARENT:
        candidate[MOVED_X] = candidate[X] - before[parent, X]
        candidate[MOVED_Y] = candidate[Y] - before[parent, Y]
    return True
