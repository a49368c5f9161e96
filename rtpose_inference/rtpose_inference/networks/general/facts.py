"""The numbers that the networks get beside the images: about a candidate, and about the radar."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_inference.networks.general.following import (
    AGE,
    MASS,
    MOVED_X,
    MOVED_Y,
    NO_PARENT,
    PARENT,
    SPEED_X,
    SPEED_Y,
    USUAL_MASS,
    Candidates,
)
from rtpose_inference.networks.general.steps import COHERENCE, STRENGTH, VELOCITY, X, Y, Z
from rtpose_inference.networks.general.surroundings import TRUNK_HEIGHT_M, Surroundings, in_axes_of
from rtpose_inference.networks.general.weighing import (
    FAMILIARITY,
    HIGHEST_M,
    LOWEST_M,
    WEIGHED_COLUMNS,
    WEIGHT,
    WeighedPoints,
)

CANDIDATE_FACTS, STEP_FACTS = 30, 7
FACTS = CANDIDATE_FACTS + STEP_FACTS
SIDED_FACTS = 4
"""The first facts change their sign in a mirror."""
MEAN_VELOCITY, MEAN_STRENGTH = 4, 5
OLDEST_STEPS = 20
PLAIN_MASS = 0.05
"""Each candidate is taken to have one more point, of this weight, at the middle of its trunk."""
MOVING, STILL, MISPLACED, STRONGEST, STILL_FAMILIARITY = range(5)
"""The census of a candidate's points: how many move, are still and have a wrong height, the greatest strength of a
moving one, and the sum of the still ones' familiarity."""
CENSUS_COLUMNS = 5


class Circumstances(NamedTuple):
    """What holds for every candidate of a step."""

    radar_height_m: float
    radar_tilt_rad: float
    duration_s: float
    steps: int
    """How many the stream has had."""
    doppler_step_mps: float


def least_speed_mps(points: WeighedPoints, so_far_mps: float) -> float:
    """The least speed but zero that a stream has shown. It soon becomes the radar's Doppler resolution."""
    speeds_mps = np.abs(points[:, VELOCITY])
    moving_mps = speeds_mps[speeds_mps > 0]
    return min(so_far_mps, max(float(moving_mps.min()), 0.03)) if len(moving_mps) else so_far_mps


def facts_of(
    candidates: Candidates, points: WeighedPoints, around: Surroundings, circumstances: Circumstances
) -> Float32[np.ndarray, "candidate fact"]:
    """`points` are all of the step's. Each fact is scaled to lie between about -2 and 2."""
    moving = int(np.count_nonzero(points[:, VELOCITY]))
    facts = np.empty((len(candidates), FACTS), np.float32)
    means = np.zeros((len(candidates), WEIGHED_COLUMNS))
    spreads = np.zeros_like(means)
    census = np.zeros((len(candidates), CENSUS_COLUMNS))
    _summarise(around.points, around.starts, means, spreads, census)
    _write_facts(candidates, means, spreads, census, moving, circumstances.radar_height_m, facts)
    facts[:, CANDIDATE_FACTS:] = (
        circumstances.radar_height_m - TRUNK_HEIGHT_M,
        3 * circumstances.radar_tilt_rad,
        2 * math.log(10 * circumstances.duration_s),
        2 / min(circumstances.steps, 2 * OLDEST_STEPS),
        math.log(circumstances.doppler_step_mps / 0.15),
        math.log1p(moving) / 2 - 1.5,
        math.log1p(len(points) - moving) / 3,
    )
    return facts.clip(-6, 6)


@leaf_kernel
def _summarise(
    points: np.ndarray, starts: np.ndarray, all_means: np.ndarray, all_spreads: np.ndarray, all_census: np.ndarray
) -> None:
    """For each candidate, writes the weighted mean and spread of each column, and the census. All begin as zeros."""
    for row in range(len(all_means)):
        sums = all_means[row]
        squares = all_spreads[row]
        census = all_census[row]
        mass = PLAIN_MASS
        sums[Z] = mass * TRUNK_HEIGHT_M
        squares[Z] = sums[Z] * TRUNK_HEIGHT_M
        sums[COHERENCE] = squares[COHERENCE] = mass
        for index in range(starts[row], starts[row + 1]):
            point = points[index]
            if point[VELOCITY] == 0:
                census[STILL] += 1
                census[STILL_FAMILIARITY] += point[FAMILIARITY]
            else:
                census[MOVING] += 1
                census[STRONGEST] = max(census[STRONGEST], np.float64(point[STRENGTH]))
            if not LOWEST_M < point[Z] < HIGHEST_M:
                census[MISPLACED] += 1
                continue
            weight = point[WEIGHT]
            mass += weight
            for column in range(WEIGHED_COLUMNS):
                value = point[column]
                sums[column] += weight * value
                squares[column] += weight * value * value
        for column in range(WEIGHED_COLUMNS):
            mean = sums[column] / mass
            sums[column] = mean
            squares[column] = math.sqrt(max(squares[column] / mass - mean * mean, 0.0))


@leaf_kernel
def _write_facts(
    candidates: np.ndarray,
    all_means: np.ndarray,
    all_spreads: np.ndarray,
    all_census: np.ndarray,
    all_moving: int,
    radar_height_m: float,
    facts: np.ndarray,
) -> None:
    for row in range(len(candidates)):
        candidate = candidates[row]
        means = all_means[row]
        spreads = all_spreads[row]
        census = all_census[row]
        moving = census[MOVING]
        still = census[STILL]
        range_m = math.hypot(candidate[X], candidate[Y]) + 1e-6
        moved_x_m, moved_y_m = in_axes_of(candidate, candidate[MOVED_X], candidate[MOVED_Y])
        speed_x_mps, speed_y_mps = in_axes_of(candidate, candidate[SPEED_X], candidate[SPEED_Y])
        values = (
            candidate[Y] / range_m,
            6 * moved_y_m,
            speed_y_mps,
            4 * means[Y],
            means[VELOCITY],
            4 * means[STRENGTH] - 2,
            6 * moved_x_m,
            speed_x_mps,
            4 * means[X],
            2 * (means[Z] - TRUNK_HEIGHT_M),
            4 * spreads[X],
            4 * spreads[Y],
            3 * spreads[Z],
            2 * spreads[VELOCITY],
            4 * spreads[STRENGTH],
            3 * means[FAMILIARITY],
            3 * math.sqrt(max(1 - means[COHERENCE], 0.0)),
            2 * census[STRONGEST] - 1,
            2 * census[STILL_FAMILIARITY] / (still + 1),
            3 * census[MISPLACED] / (moving + still + 1),
            math.log1p(moving) / 2 - 1,
            math.log1p(still) / 2,
            2 * moving / (all_moving + 1),
            math.log(candidate[MASS] + 0.1) / 2,
            math.log(candidate[USUAL_MASS] + 0.1) / 2,
            min(candidate[AGE] / OLDEST_STEPS, 1.0),
            np.float64(candidate[AGE] == 0),
            np.float64(candidate[PARENT] == NO_PARENT),
            1.5 * math.log(min(max(range_m, 0.4), 13.0) / 3),
            3 * math.atan2(radar_height_m - TRUNK_HEIGHT_M, range_m),
        )
        for index in range(CANDIDATE_FACTS):
            facts[row, index] = values[index]
