"""The numbers that the networks get beside the images: about the radar, a candidate, and its heaviest rivals."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Int64

from rtpose_core.compute.parallel import kernel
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
from rtpose_inference.networks.general.images import TRUNK_HEIGHT_M, in_axes_of
from rtpose_inference.networks.general.steps import COHERENCE, STRENGTH, VELOCITY, X, Y, Z
from rtpose_inference.networks.general.weighing import FAMILIARITY, HIGHEST_M, LOWEST_M, WEIGHT, WeighedPoints

FACTS = 37
SIDED_FACTS = 4
"""The first facts change their sign in a mirror."""
MEAN_VELOCITY, MEAN_STRENGTH = 4, 5
RIVALS, RELATIONS = 4, 12
OLDEST_STEPS = 20


class Circumstances(NamedTuple):
    """What holds for every candidate of a step."""

    radar_height_m: float
    radar_tilt_rad: float
    duration_s: float
    steps: int
    """How many the stream has had."""
    doppler_step_mps: float


@kernel
def least_speed_mps(points: WeighedPoints, so_far_mps: float) -> float:
    """The least speed but zero that a stream has shown. It soon becomes the radar's Doppler resolution."""
    for velocity_mps in points[:, VELOCITY]:
        if velocity_mps != 0:
            so_far_mps = min(so_far_mps, max(abs(velocity_mps), 0.03))
    return so_far_mps


@kernel
def write_facts(
    candidate: np.ndarray,
    around: WeighedPoints,
    step_counts: tuple[int, int],
    circumstances: Circumstances,
    facts: Float32[np.ndarray, " fact"],
) -> None:
    """`step_counts` are the step's moving and still points. Each fact is scaled to lie between about -2 and 2."""
    range_m = np.sqrt(candidate[X] ** 2 + candidate[Y] ** 2) + 1e-6
    moved_x_m, moved_y_m = in_axes_of(candidate, candidate[MOVED_X], candidate[MOVED_Y])
    speed_x_mps, speed_y_mps = in_axes_of(candidate, candidate[SPEED_X], candidate[SPEED_Y])
    means, spreads = _moments(around)
    moving, still, misplaced, strongest, still_familiarity = _census(around)
    of_candidate = (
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
        3 * np.sqrt(max(1 - means[COHERENCE], 0.0)),
        2 * strongest - 1,
        2 * still_familiarity,
        3 * misplaced / (moving + still + 1),
        np.log1p(moving) / 2 - 1,
        np.log1p(still) / 2,
        2 * moving / (step_counts[0] + 1),
        np.log(candidate[MASS] + 0.1) / 2,
        np.log(candidate[USUAL_MASS] + 0.1) / 2,
        min(candidate[AGE], OLDEST_STEPS) / OLDEST_STEPS,
        1.0 if candidate[AGE] == 0 else 0.0,
        1.0 if candidate[PARENT] == NO_PARENT else 0.0,
    )
    of_radar = (
        1.5 * np.log(min(max(range_m, 0.4), 13.0) / 3),
        3 * np.arctan2(circumstances.radar_height_m - TRUNK_HEIGHT_M, range_m),
        circumstances.radar_height_m - TRUNK_HEIGHT_M,
        3 * circumstances.radar_tilt_rad,
        2 * np.log(10 * circumstances.duration_s),
        2 / min(circumstances.steps, 2 * OLDEST_STEPS),
        np.log(circumstances.doppler_step_mps / 0.15),
        np.log1p(step_counts[0]) / 2 - 1.5,
        np.log1p(step_counts[1]) / 3,
    )
    for index, value in enumerate(of_candidate + of_radar):
        facts[index] = min(max(value, -6.0), 6.0)


@kernel
def _moments(around: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and spread of each column. Without points, they are those of a plain one at the middle."""
    mass = 0.05
    sums = np.zeros(around.shape[1])
    sums[Z] = mass * TRUNK_HEIGHT_M
    sums[COHERENCE] = mass
    squares = sums**2 / mass
    for index in range(len(around)):
        weight = around[index, WEIGHT]
        if LOWEST_M < around[index, Z] < HIGHEST_M:
            mass += weight
            for column in range(len(sums)):
                sums[column] += weight * around[index, column]
                squares[column] += weight * around[index, column] ** 2
    for column in range(len(sums)):
        sums[column] /= mass
        squares[column] = np.sqrt(max(squares[column] / mass - sums[column] ** 2, 0.0))
    return sums, squares


@kernel
def _census(around: np.ndarray) -> tuple[float, float, float, float, float]:
    """How many points move, are still and have a wrong height; the greatest strength; the still ones' familiarity."""
    moving = still = misplaced = strongest = familiarity = 0.0
    for index in range(len(around)):
        if around[index, VELOCITY] == 0:
            still += 1
            familiarity += around[index, FAMILIARITY]
        else:
            moving += 1
            strongest = max(strongest, around[index, STRENGTH])
        if not LOWEST_M < around[index, Z] < HIGHEST_M:
            misplaced += 1
    return moving, still, misplaced, strongest, familiarity / (still + 1)


@kernel
def rivalries(
    candidates: Candidates, facts: Float32[np.ndarray, "candidate fact"]
) -> tuple[Int64[np.ndarray, "candidate rival"], Float32[np.ndarray, "candidate rival relation"]]:
    """For each candidate, the rows of the heaviest others, and how it relates to them.

    A ghost is farther and weaker than the person who casts it, and moves in time with them. A candidate with too few
    rivals gets itself, with relations of zero.
    """
    rivals = np.empty((len(candidates), RIVALS), np.int64)
    relations = np.zeros((len(candidates), RIVALS, RELATIONS), np.float32)
    ranges_m = np.sqrt(candidates[:, X] ** 2 + candidates[:, Y] ** 2) + 0.01
    for own in range(len(candidates)):
        ours = candidates[own]
        for place in range(RIVALS):
            other = place if place < own else place + 1
            if other >= len(candidates):
                rivals[own, place] = own
                continue
            rivals[own, place] = other
            theirs = candidates[other]
            along_m, across_m = in_axes_of(ours, theirs[X] - ours[X], theirs[Y] - ours[Y])
            our_velocity_mps = facts[own, MEAN_VELOCITY]
            their_velocity_mps = facts[other, MEAN_VELOCITY]
            values = (
                1.0,
                np.tanh(2 * (ranges_m[own] - ranges_m[other])),
                2 * np.log(ranges_m[own] / ranges_m[other]),
                np.log(np.hypot(along_m, across_m) + 0.2),
                2 * np.tanh(3 * abs(across_m) / ranges_m[other]),
                np.log((ours[MASS] + 0.2) / (theirs[MASS] + 0.2)) / 2,
                np.log(ours[USUAL_MASS] / theirs[USUAL_MASS]) / 2,
                np.float64(facts[own, MEAN_STRENGTH] - facts[other, MEAN_STRENGTH]),
                2 * np.tanh(3.0 * abs(our_velocity_mps - their_velocity_mps)),
                np.tanh(5.0 * our_velocity_mps) * np.tanh(5.0 * their_velocity_mps),
                np.hypot(ours[SPEED_X], ours[SPEED_Y]) - np.hypot(theirs[SPEED_X], theirs[SPEED_Y]),
                np.tanh(ours[SPEED_X] * theirs[SPEED_X] + ours[SPEED_Y] * theirs[SPEED_Y]),
            )
            for index in range(RELATIONS):
                relations[own, place, index] = values[index]
    return rivals, relations
