"""How well a pose explains the cameras' rays and the LiDAR's points, and which way it would do better.

Each `_add_` kernel adds its terms to one pose's Gauss-Newton Hessian and gradient, and returns its cost. The kernels
are compiled, and spell their sums out in loops so that they allocate little. Numba builds the arrays of `body` into
the cached code, so delete this folder's `__pycache__` after changing those.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64

from rtpose_core.compute.parallel import kernel, parallel_map, slices
from rtpose_core.people.skeleton import MIRRORED
from rtpose_dataset.annotation.lifting.body import CAPSULE_ENDS, CAPSULE_RADII_M, COORDINATES, LINKS

POSES_PER_TASK = 128

MAX_POINTS = 192
POINT_ERROR_M = 0.04
"""It is larger than the LiDAR's noise, to allow for clothes and for neighbouring points that err alike."""
POINT_OUTLIER_M = 0.03
"""The scale of the points' Cauchy loss."""
POINT_CUTOFF_SCALES = 5
"""A point that is farther from the body than this many such scales does not pull at it."""

MIN_RAY_ERROR_M = 0.005
RAY_OUTLIER = 3.0
"""The scale of the rays' Cauchy loss, in standard deviations."""
SWAP_COST = 3.0
SWAP_GROUP = np.array([2, 0, 0, 0, 0, 0, 0, 2, 2, 1, 1, 1, 1, 1, 1])
"""For each joint, 0 for the legs, 1 for the arms and 2 for the rest. A detector may swap the sides of each group."""
OPPOSITE_JOINT = np.array(MIRRORED)
AS_DETECTED = 0
SWAPPED = 1

Pose = Float64[np.ndarray, "15 3"]
Hessian = Float64[np.ndarray, "45 45"]
Gradient = Float64[np.ndarray, "45"]


class Evidence(NamedTuple):
    """What the sensors measured of one person over a run of frames, in the base frame."""

    origins: Float64[np.ndarray, "frame camera 3"]
    rays: Float64[np.ndarray, "frame camera 15 3"]
    ray_weights: Float64[np.ndarray, "frame camera 15"]
    """One over each ray's error in radians. It is 0 where the joint is not visible."""
    points: Float64[np.ndarray, "frame point 3"]
    point_counts: Int64[np.ndarray, " frame"]
    """How many of a frame's `points` are filled."""
    lidar_position: Float64[np.ndarray, "3"]
    places: Float64[np.ndarray, "frame 3"]
    """Roughly where the pelvis is."""


class LinkLengths(NamedTuple):
    """The expected length of each of `LINKS`, and its standard deviation."""

    lengths_m: Float64[np.ndarray, " link"]
    errors_m: Float64[np.ndarray, " link"]


class NormalEquations(NamedTuple):
    """Gauss-Newton's terms for each pose. The cost is in squared standard deviations."""

    hessian: Float64[np.ndarray, "pose 45 45"]
    gradient: Float64[np.ndarray, "pose 45"]
    cost: Float64[np.ndarray, " pose"]


def normal_equations(
    poses: Float64[np.ndarray, "pose 15 3"],
    frames: Int64[np.ndarray, " pose"],
    evidence: Evidence,
    links: LinkLengths,
    slack_m: float,
) -> NormalEquations:
    """Compare each pose with the evidence of its frame.

    `slack_m` is how wrong the poses may still be. While it is large, little counts as an outlier.
    """
    count = len(poses)
    out = NormalEquations(np.zeros((count, COORDINATES, COORDINATES)), np.zeros((count, COORDINATES)), np.zeros(count))
    poses = np.ascontiguousarray(poses)
    parallel_map(
        lambda part: _fill(poses, frames, evidence, links, slack_m, out, part.start, part.stop),
        slices(count, POSES_PER_TASK),
    )
    return out


@kernel
def _fill(
    poses: Float64[np.ndarray, "pose 15 3"],
    frames: Int64[np.ndarray, " pose"],
    evidence: Evidence,
    links: LinkLengths,
    slack_m: float,
    out: NormalEquations,
    first: int,
    end: int,
) -> None:
    for index in range(first, end):
        pose = poses[index]
        frame = frames[index]
        hessian = out.hessian[index]
        gradient = out.gradient[index]
        points = evidence.points[frame, : evidence.point_counts[frame]]
        cost = _add_points(pose, points, evidence.lidar_position, slack_m, hessian, gradient)
        for camera in range(evidence.origins.shape[1]):
            origin = evidence.origins[frame, camera]
            rays = evidence.rays[frame, camera]
            cost += _add_rays(pose, origin, rays, evidence.ray_weights[frame, camera], slack_m, hessian, gradient)
        out.cost[index] = cost + _add_links(pose, links, hessian, gradient)


@kernel
def _add_rays(
    pose: Pose,
    origin: Float64[np.ndarray, "3"],
    rays: Float64[np.ndarray, "15 3"],
    ray_weights: Float64[np.ndarray, "15"],
    slack_m: float,
    hessian: Hessian,
    gradient: Gradient,
) -> float:
    """Each joint should lie on its ray. Each group of joints takes the rays as detected or swapped, as fits better."""
    costs = np.zeros((2, 3))  # by reading, and by group
    weights = np.zeros((2, len(pose)))
    misses_m = np.zeros((2, len(pose), 3))
    costs[SWAPPED] = SWAP_COST
    for reading in (AS_DETECTED, SWAPPED):
        for joint in range(len(pose)):
            ray = OPPOSITE_JOINT[joint] if reading == SWAPPED else joint
            if ray_weights[ray] <= 0:
                continue
            depth_m = 0.0
            for axis in range(3):
                depth_m += (pose[joint, axis] - origin[axis]) * rays[ray, axis]
            squared_miss = 0.0
            for axis in range(3):
                misses_m[reading, joint, axis] = pose[joint, axis] - origin[axis] - depth_m * rays[ray, axis]
                squared_miss += misses_m[reading, joint, axis] ** 2
            variance = (depth_m / ray_weights[ray]) ** 2 + MIN_RAY_ERROR_M**2
            # The noise is an angle. Taken as a distance, it would draw bodies toward the cameras; this undoes that.
            for axis in range(3):
                misses_m[reading, joint, axis] -= rays[ray, axis] * min(squared_miss, 4 * variance) / max(depth_m, 0.5)
            squared_scale = RAY_OUTLIER**2 * variance + slack_m**2
            costs[reading, SWAP_GROUP[joint]] += RAY_OUTLIER**2 * np.log1p(squared_miss / squared_scale)
            weights[reading, joint] = 1 / (variance * (1 + squared_miss / squared_scale))

    for joint in range(len(pose)):
        group = SWAP_GROUP[joint]
        reading = SWAPPED if costs[SWAPPED, group] < costs[AS_DETECTED, group] else AS_DETECTED
        ray = OPPOSITE_JOINT[joint] if reading == SWAPPED else joint
        weight = weights[reading, joint]
        for axis in range(3):
            gradient[3 * joint + axis] += weight * misses_m[reading, joint, axis]
            # A ray holds a joint in every direction but its own.
            hessian[3 * joint + axis, 3 * joint + axis] += weight
            for other_axis in range(3):
                hessian[3 * joint + axis, 3 * joint + other_axis] -= weight * rays[ray, axis] * rays[ray, other_axis]
    return np.minimum(costs[AS_DETECTED], costs[SWAPPED]).sum()


@kernel
def _add_links(pose: Pose, links: LinkLengths, hessian: Hessian, gradient: Gradient) -> float:
    """Each link should have its expected length."""
    cost = 0.0
    for link in range(len(LINKS)):
        start, end = LINKS[link]
        along = pose[end] - pose[start]
        length_m = np.sqrt((along**2).sum()) + 1e-9
        excess_m = length_m - links.lengths_m[link]
        weight = links.errors_m[link] ** -2
        cost += weight * excess_m**2
        for axis in range(3):
            gradient[3 * end + axis] += weight * excess_m * along[axis] / length_m
            gradient[3 * start + axis] -= weight * excess_m * along[axis] / length_m
            for other_axis in range(3):
                term = weight * along[axis] * along[other_axis] / length_m**2
                hessian[3 * start + axis, 3 * start + other_axis] += term
                hessian[3 * end + axis, 3 * end + other_axis] += term
                hessian[3 * start + axis, 3 * end + other_axis] -= term
                hessian[3 * end + axis, 3 * start + other_axis] -= term
    return cost


@kernel
def _add_points(
    pose: Pose,
    points: Float64[np.ndarray, "point 3"],
    lidar_position: Float64[np.ndarray, "3"],
    slack_m: float,
    hessian: Hessian,
    gradient: Gradient,
) -> float:
    """Each point should lie on the nearest surface that faces the LiDAR.

    The terms are first summed for each capsule, over the six coordinates of its two ends.
    """
    squared_scale = POINT_OUTLIER_M**2 + slack_m**2
    squared_cutoff = POINT_CUTOFF_SCALES**2 * squared_scale
    ends = _capsule_ends(pose)
    capsule_hessians = np.zeros((len(ends), 6, 6))
    capsule_gradients = np.zeros((len(ends), 6))
    jacobian = np.empty(6)
    cost = 0.0
    for index in range(len(points)):
        point = (points[index, 0], points[index, 1], points[index, 2])
        squared_gap, capsule, share, gap_m, normal = _nearest_surface(ends, point, lidar_position)
        cost += squared_scale / POINT_ERROR_M**2 * np.log1p(min(squared_gap, squared_cutoff) / squared_scale)
        if squared_gap >= squared_cutoff:
            continue
        weight = 1 / (POINT_ERROR_M**2 * (1 + squared_gap / squared_scale))
        for axis in range(3):
            jacobian[axis] = (1 - share) * normal[axis]
            jacobian[3 + axis] = share * normal[axis]
        for row in range(6):
            capsule_gradients[capsule, row] -= weight * gap_m * jacobian[row]
            for column in range(6):
                capsule_hessians[capsule, row, column] += weight * jacobian[row] * jacobian[column]
    _add_capsule_terms(capsule_hessians, capsule_gradients, hessian, gradient)
    return cost


@kernel
def _capsule_ends(pose: Pose) -> Float64[np.ndarray, "capsule end=2 3"]:
    ends = np.zeros((len(CAPSULE_ENDS), 2, 3))
    for capsule in range(len(CAPSULE_ENDS)):
        for end in range(2):
            for joint in range(len(pose)):
                for axis in range(3):
                    ends[capsule, end, axis] += CAPSULE_ENDS[capsule, end, joint] * pose[joint, axis]
    return ends


Vector = tuple[float, float, float]
"""Unlike an array, a tuple needs no allocation in a kernel."""


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _nearest_surface(
    ends: Float64[np.ndarray, "capsule end=2 3"], point: Vector, lidar_position: Float64[np.ndarray, "3"]
) -> tuple[float, int, float, float, Vector]:
    """Find the capsule whose side toward the LiDAR is nearest to a point.

    Returns the squared distance to that side, the capsule, how far along its axis the point lies (from 0 to 1),
    the signed gap between the point and the surface, and the surface's normal.
    """
    beam = _minus(point, (lidar_position[0], lidar_position[1], lidar_position[2]))
    beam = _scaled(beam, 1 / np.sqrt(_dot(beam, beam)))
    best = (1e9, 0, 0.0, 0.0, (0.0, 0.0, 0.0))
    for capsule in range(len(CAPSULE_RADII_M)):
        radius_m = CAPSULE_RADII_M[capsule]
        start = (ends[capsule, 0, 0], ends[capsule, 0, 1], ends[capsule, 0, 2])
        end = (ends[capsule, 1, 0], ends[capsule, 1, 1], ends[capsule, 1, 2])
        axis = _minus(end, start)
        from_start = _minus(point, start)
        share = min(max(_dot(from_start, axis) / (_dot(axis, axis) + 1e-9), 0.0), 1.0)
        from_axis = _minus(from_start, _scaled(axis, share))
        distance_m = np.sqrt(_dot(from_axis, from_axis)) + 1e-9
        # The LiDAR cannot see a capsule's far side. A point there is measured to its mirror image on the near side.
        behind_m = max(_dot(from_axis, beam), 0.0)
        squared_gap = (distance_m - radius_m) ** 2 + 4 * radius_m * behind_m**2 / distance_m
        if squared_gap < best[0]:
            gap_m = distance_m - 2 * behind_m**2 / distance_m - radius_m
            normal = _scaled(_minus(from_axis, _scaled(beam, 2 * behind_m)), 1 / distance_m)
            best = (squared_gap, capsule, share, gap_m, normal)
    return best


@kernel
def _add_capsule_terms(
    capsule_hessians: Float64[np.ndarray, "capsule 6 6"],
    capsule_gradients: Float64[np.ndarray, "capsule 6"],
    hessian: Hessian,
    gradient: Gradient,
) -> None:
    """Pass the terms of the capsules' ends on to the joints, by each joint's share in each end."""
    for capsule in range(len(capsule_hessians)):
        ends, joints = np.nonzero(CAPSULE_ENDS[capsule])
        for i in range(len(ends)):
            share = CAPSULE_ENDS[capsule, ends[i], joints[i]]
            for axis in range(3):
                capsule_row = 3 * ends[i] + axis
                row = 3 * joints[i] + axis
                gradient[row] += share * capsule_gradients[capsule, capsule_row]
                for j in range(len(ends)):
                    other_share = CAPSULE_ENDS[capsule, ends[j], joints[j]]
                    for other_axis in range(3):
                        term = capsule_hessians[capsule, capsule_row, 3 * ends[j] + other_axis]
                        hessian[row, 3 * joints[j] + other_axis] += share * other_share * term
