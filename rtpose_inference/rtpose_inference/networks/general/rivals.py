"""How each candidate relates to the heaviest others.

A ghost is farther and weaker than the person who casts it, and moves in time with them.
"""

import math

import numpy as np
from jaxtyping import Float32, Int64

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_inference.networks.general.facts import MEAN_STRENGTH, MEAN_VELOCITY
from rtpose_inference.networks.general.following import MASS, SPEED_X, SPEED_Y, USUAL_MASS, Candidates
from rtpose_inference.networks.general.steps import X, Y
from rtpose_inference.networks.general.surroundings import in_axes_of

RIVALS, RELATIONS = 4, 12


def rivalries(
    candidates: Candidates, facts: Float32[np.ndarray, "candidate fact"]
) -> tuple[Int64[np.ndarray, "candidate rival"], Float32[np.ndarray, "candidate rival relation"]]:
    """The rows of each one's rivals, and its relations to them. One with too few gets itself, and zeros."""
    rivals = np.empty((len(candidates), RIVALS), np.int64)
    relations = np.zeros((len(candidates), RIVALS, RELATIONS), np.float32)
    _write_rivalries(candidates, facts, rivals, relations)
    return rivals, relations


@leaf_kernel
def _write_rivalries(candidates: np.ndarray, facts: np.ndarray, rivals: np.ndarray, relations: np.ndarray) -> None:
    for own in range(len(candidates)):
        ours = candidates[own]
        our_range_m = math.hypot(ours[X], ours[Y]) + 0.01
        our_velocity_mps = np.float64(facts[own, MEAN_VELOCITY])
        for place in range(RIVALS):
            other = place if place < own else place + 1
            if other >= len(candidates):
                rivals[own, place] = own
                continue
            rivals[own, place] = other
            theirs = candidates[other]
            their_range_m = math.hypot(theirs[X], theirs[Y]) + 0.01
            their_velocity_mps = np.float64(facts[other, MEAN_VELOCITY])
            along_m, across_m = in_axes_of(ours, theirs[X] - ours[X], theirs[Y] - ours[Y])
            values = (
                1.0,
                math.tanh(2 * (our_range_m - their_range_m)),
                2 * math.log(our_range_m / their_range_m),
                math.log(math.hypot(along_m, across_m) + 0.2),
                2 * math.tanh(3 * abs(across_m) / their_range_m),
                math.log((ours[MASS] + 0.2) / (theirs[MASS] + 0.2)) / 2,
                math.log(ours[USUAL_MASS] / theirs[USUAL_MASS]) / 2,
                np.float64(facts[own, MEAN_STRENGTH] - facts[other, MEAN_STRENGTH]),
                2 * math.tanh(3 * abs(our_velocity_mps - their_velocity_mps)),
                math.tanh(5 * our_velocity_mps) * math.tanh(5 * their_velocity_mps),
                math.hypot(ours[SPEED_X], ours[SPEED_Y]) - math.hypot(theirs[SPEED_X], theirs[SPEED_Y]),
                math.tanh(ours[SPEED_X] * theirs[SPEED_X] + ours[SPEED_Y] * theirs[SPEED_Y]),
            )
            for index in range(RELATIONS):
                relations[own, place, index] = values[index]
