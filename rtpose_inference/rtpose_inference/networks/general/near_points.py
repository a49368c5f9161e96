"""The weighty points near each candidate, at which the poser takes a second look."""

import math

import numpy as np
from jaxtyping import Float32, Int64

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_inference.networks.general.images import height_trust, squashed
from rtpose_inference.networks.general.steps import COHERENCE, VELOCITY, X, Y, Z
from rtpose_inference.networks.general.surroundings import Surroundings
from rtpose_inference.networks.general.weighing import WEIGHT, WEIGHTY

NearPoints = Float32[np.ndarray, "point 5"]
"""x, y and z in their candidate's axes, the velocity squashed to -1 to 1, and a share of the candidate's mass."""
SHARE = 4
NEAR_COLUMNS = 5
MOST_NEAR_POINTS = 256

AROUND_JOINT_COLUMNS = 5
JOINT_REACH_M = 0.33


def near_points(around: Surroundings) -> tuple[NearPoints, Int64[np.ndarray, " candidate"]]:
    """Those of the first candidate, then those of the second, and so on; and how many each has.

    A candidate's are evenly thinned to `MOST_NEAR_POINTS`.
    """
    near = np.empty((len(around.points), NEAR_COLUMNS), np.float32)
    counts = np.empty(len(around.starts) - 1, np.int64)
    weighty = (around.points[:, WEIGHT] > WEIGHTY).nonzero()[0]
    total = _write_near_points(around.points, weighty, weighty.searchsorted(around.starts), near, counts)
    return near[:total], counts


@leaf_kernel
def _write_near_points(
    points: np.ndarray, weighty: np.ndarray, starts: np.ndarray, near: np.ndarray, counts: np.ndarray
) -> int:
    """`weighty` are rows of `points`, and each candidate has those from its start to the next one's."""
    first = 0
    for candidate in range(len(counts)):
        available = starts[candidate + 1] - starts[candidate]
        count = MOST_NEAR_POINTS if available > MOST_NEAR_POINTS else available
        mass = np.float32(0.5)
        for index in range(count):
            point = points[weighty[starts[candidate] + index * available // count]]
            row = first + index
            near[row, X] = point[X]
            near[row, Y] = point[Y]
            near[row, Z] = point[Z]
            near[row, VELOCITY] = squashed(point[VELOCITY])
            near[row, SHARE] = point[WEIGHT] * height_trust(point[Z], point[COHERENCE])
            mass += near[row, SHARE]
        for row in range(first, first + count):
            near[row, SHARE] /= mass
        counts[candidate] = count
        first += count
    return first


def around_joints(
    joints: Float32[np.ndarray, "candidate 15 3"], near: NearPoints, near_counts: Int64[np.ndarray, " candidate"]
) -> Float32[np.ndarray, "candidate 15 5"]:
    """For each joint of a rough pose: where the points around it lie, how they move, and how many they are."""
    result = np.empty((*joints.shape[:2], AROUND_JOINT_COLUMNS), np.float32)
    _write_around_joints(joints, near.T.copy(), near_counts, result)
    return result


@leaf_kernel
def _write_around_joints(
    joints: np.ndarray, columns: Float32[np.ndarray, "5 point"], counts: np.ndarray, result: np.ndarray
) -> None:
    per_reach = np.float32(1 / JOINT_REACH_M)
    end = np.uint64(0)  # an index that cannot be negative lets the loop over the points use vectors
    for candidate in range(len(joints)):
        first = end
        end = first + np.uint64(counts[candidate])
        for joint in range(joints.shape[1]):
            place_m = joints[candidate, joint]
            sum_x = sum_y = sum_z = sum_velocity = mass = np.float32(0)
            for index in range(first, end):
                x = (columns[X, index] - place_m[X]) * per_reach
                y = (columns[Y, index] - place_m[Y]) * per_reach
                z = (columns[Z, index] - place_m[Z]) * per_reach
                nearness = max(np.float32(1) - x * x - y * y - z * z, np.float32(0))
                weight = columns[SHARE, index] * nearness * nearness
                sum_x += weight * x
                sum_y += weight * y
                sum_z += weight * z
                sum_velocity += weight * columns[VELOCITY, index]
                mass += weight
            per_mass = np.float32(3) / (mass + np.float32(0.004))
            written = result[candidate, joint]
            written[X] = sum_x * per_mass
            written[Y] = sum_y * per_mass
            written[Z] = sum_z * per_mass
            written[VELOCITY] = sum_velocity * per_mass
            written[SHARE] = 4 * math.sqrt(mass)
