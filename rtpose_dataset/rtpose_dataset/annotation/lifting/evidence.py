"""How well a pose explains the rays and the LiDAR's points, and which way it would do better."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64

from rtpose_core.compute.parallel import kernel, parallel_map, slices
from rtpose_core.people.skeleton import BONES, MIRRORED, Joint

J = Joint
SIZE = 3 * len(J)
MOST_POINTS = 192
POINT_ERROR_M, POINT_REACH_M = 0.04, 0.03
"""A point's error as it is weighted, clothes and neighbours that err alike included; and where it turns outlier."""
RAY_FLOOR_M, RAY_OUTLIER = 0.005, 3.0
SWAP_COST = 3.0
POSES_PER_TASK = 128
LINKS = np.vstack([BONES, [(J.LEFT_HIP, J.RIGHT_HIP), (J.LEFT_SHOULDER, J.RIGHT_SHOULDER)]])
GROUP = np.array([2, 0, 0, 0, 0, 0, 0, 2, 2, 1, 1, 1, 1, 1, 1])
"""Legs, arms and the rest. A detector may swap the sides of each."""
OPPOSITE = np.array(MIRRORED)


def _capsules() -> tuple[Float64[np.ndarray, "capsule end=2 15"], Float64[np.ndarray, " capsule"]]:
    """An average adult. Each end is a mix of joints."""
    at = np.eye(len(J))
    parts = [(at[J.HEAD], 1.1 * at[J.HEAD] - 0.1 * at[J.THORAX], 0.09), (at[J.THORAX], at[J.HEAD], 0.05)]
    for hip, shoulder in ((J.LEFT_HIP, J.LEFT_SHOULDER), (J.RIGHT_HIP, J.RIGHT_SHOULDER)):
        low, high = 0.7 * at[hip] + 0.3 * at[OPPOSITE[hip]], 0.65 * at[shoulder] + 0.35 * at[OPPOSITE[shoulder]]
        parts += [(low, 0.8 * high + 0.2 * low, 0.115), (at[J.THORAX], at[shoulder], 0.055)]
        parts += [(at[hip], at[hip + 1], 0.072), (at[hip + 1], at[hip + 2], 0.05)]
        parts += [
            (at[shoulder], at[shoulder + 1], 0.045),
            (at[shoulder + 1], 1.35 * at[shoulder + 2] - 0.35 * at[shoulder + 1], 0.036),
        ]
    return np.array([part[:2] for part in parts]), np.array([part[2] for part in parts])


ENDS, RADII_M = _capsules()


class Observed(NamedTuple):
    """One person over a run of frames, in the base frame."""

    origins: Float64[np.ndarray, "frame view 3"]
    rays: Float64[np.ndarray, "frame view 15 3"]
    sharpness: Float64[np.ndarray, "frame view 15"]
    """One over a ray's error in radians; 0 where the joint is unseen."""
    points: Float64[np.ndarray, "frame point 3"]
    counts: Int64[np.ndarray, " frame"]
    lidar: Float64[np.ndarray, "3"]
    places: Float64[np.ndarray, "frame 3"]


class Normal(NamedTuple):
    """Gauss-Newton's terms for a robust cost, in squared standard deviations."""

    matrix: Float64[np.ndarray, "pose 45 45"]
    gradient: Float64[np.ndarray, "pose 45"]
    cost: Float64[np.ndarray, " pose"]


def normal_terms(
    poses: Float64[np.ndarray, "pose 15 3"],
    frames: Int64[np.ndarray, " pose"],
    seen: Observed,
    lengths: Float64[np.ndarray, "length_error=2 link"],
    slack_m: float,
) -> Normal:
    """`slack_m` is how wrong the poses may still be. Until it is small, little counts as an outlier."""
    out = Normal(np.zeros((len(poses), SIZE, SIZE)), np.zeros((len(poses), SIZE)), np.zeros(len(poses)))
    poses = np.ascontiguousarray(poses)
    parallel_map(
        lambda part: _fill(poses, frames, seen, lengths, slack_m, out, part.start, part.stop),
        slices(len(poses), POSES_PER_TASK),
    )
    return out


@kernel
def _fill(
    poses: np.ndarray,
    frames: np.ndarray,
    seen: Observed,
    lengths: np.ndarray,
    slack_m: float,
    out: Normal,
    first: int,
    last: int,
) -> None:
    for index in range(first, last):
        pose, f, matrix, gradient = poses[index], frames[index], out.matrix[index], out.gradient[index]
        cost = _add_points(pose, seen.points[f, : seen.counts[f]], seen.lidar, slack_m, matrix, gradient)
        for view in range(seen.origins.shape[1]):
            cost += _add_rays(
                pose, seen.origins[f, view], seen.rays[f, view], seen.sharpness[f, view], slack_m, matrix, gradient
            )
        out.cost[index] = cost + _add_bones(pose, lengths, matrix, gradient)


@kernel
def _add_rays(
    pose: np.ndarray,
    origin: np.ndarray,
    rays: np.ndarray,
    sharpness: np.ndarray,
    slack_m: float,
    matrix: np.ndarray,
    gradient: np.ndarray,
) -> float:
    costs, weights, pulls = np.zeros((2, 3)), np.zeros((2, len(pose))), np.zeros((2, len(pose), 3))
    costs[1] = SWAP_COST
    for swapped in range(2):
        for j in range(len(pose)):
            k = OPPOSITE[j] if swapped else j
            if sharpness[k] > 0:
                depth = miss2 = 0.0
                for a in range(3):
                    depth += (pose[j, a] - origin[a]) * rays[k, a]
                for a in range(3):
                    pulls[swapped, j, a] = pose[j, a] - origin[a] - depth * rays[k, a]
                    miss2 += pulls[swapped, j, a] ** 2
                variance = (depth / sharpness[k]) ** 2 + RAY_FLOOR_M**2
                for a in range(3):  # noise is an angle; as a distance, it would draw bodies toward the cameras
                    pulls[swapped, j, a] -= rays[k, a] * min(miss2, 4 * variance) / max(depth, 0.5)
                reach2 = RAY_OUTLIER**2 * variance + slack_m**2
                costs[swapped, GROUP[j]] += RAY_OUTLIER**2 * np.log1p(miss2 / reach2)
                weights[swapped, j] = 1 / (variance * (1 + miss2 / reach2))
    for j in range(len(pose)):
        swapped = int(costs[1, GROUP[j]] < costs[0, GROUP[j]])
        ray, weight = rays[OPPOSITE[j] if swapped else j], weights[swapped, j]
        for a in range(3):
            gradient[3 * j + a] += weight * pulls[swapped, j, a]
            for b in range(3):
                matrix[3 * j + a, 3 * j + b] += weight * ((a == b) - ray[a] * ray[b])
    return np.minimum(costs[0], costs[1]).sum()


@kernel
def _add_bones(pose: np.ndarray, lengths: np.ndarray, matrix: np.ndarray, gradient: np.ndarray) -> float:
    cost = 0.0
    for link in range(len(LINKS)):
        first, second = LINKS[link]
        along = pose[second] - pose[first]
        length = np.sqrt((along**2).sum()) + 1e-9
        excess, weight = length - lengths[0, link], lengths[1, link] ** -2
        cost += weight * excess**2
        for a in range(3):
            gradient[3 * second + a] += weight * excess * along[a] / length
            gradient[3 * first + a] -= weight * excess * along[a] / length
            for b in range(3):
                term = weight * along[a] * along[b] / length**2
                matrix[3 * first + a, 3 * first + b] += term
                matrix[3 * second + a, 3 * second + b] += term
                matrix[3 * first + a, 3 * second + b] -= term
                matrix[3 * second + a, 3 * first + b] -= term
    return cost


@kernel
def _add_points(
    pose: np.ndarray, points: np.ndarray, lidar: np.ndarray, slack_m: float, matrix: np.ndarray, gradient: np.ndarray
) -> float:
    """Each point belongs to the nearest surface that faces the LiDAR."""
    count, cost, reach2 = len(RADII_M), 0.0, POINT_REACH_M**2 + slack_m**2
    ends, sums, pulls, row = np.zeros((count, 2, 3)), np.zeros((count, 6, 6)), np.zeros((count, 6)), np.empty(6)
    for c in range(count):
        for j in range(len(pose)):
            for a in range(6):
                ends[c, a // 3, a % 3] += ENDS[c, a // 3, j] * pose[j, a % 3]
    for point in points:
        ux, uy, uz = point[0] - lidar[0], point[1] - lidar[1], point[2] - lidar[2]
        norm = np.sqrt(ux * ux + uy * uy + uz * uz)
        ux, uy, uz = ux / norm, uy / norm, uz / norm
        best = (1e9, 0, 0.0, 0.0, 0.0, 0.0, 0.0)
        for c in range(count):
            bx, by, bz = ends[c, 1, 0] - ends[c, 0, 0], ends[c, 1, 1] - ends[c, 0, 1], ends[c, 1, 2] - ends[c, 0, 2]
            x, y, z = point[0] - ends[c, 0, 0], point[1] - ends[c, 0, 1], point[2] - ends[c, 0, 2]
            share = min(max((x * bx + y * by + z * bz) / (bx * bx + by * by + bz * bz + 1e-9), 0.0), 1.0)
            x, y, z = x - share * bx, y - share * by, z - share * bz
            distance, behind = np.sqrt(x * x + y * y + z * z) + 1e-9, max(x * ux + y * uy + z * uz, 0.0)
            gap2 = (distance - RADII_M[c]) ** 2 + 4 * RADII_M[c] * behind**2 / distance
            if gap2 < best[0]:
                gap = distance - 2 * behind**2 / distance - RADII_M[c]
                normal = (
                    (x - 2 * behind * ux) / distance,
                    (y - 2 * behind * uy) / distance,
                    (z - 2 * behind * uz) / distance,
                )
                best = (gap2, c, share, gap, normal[0], normal[1], normal[2])
        gap2, c, share, gap, row[0], row[1], row[2] = best
        cost += reach2 / POINT_ERROR_M**2 * np.log1p(min(gap2, 25 * reach2) / reach2)
        if gap2 < 25 * reach2:
            weight = 1 / (POINT_ERROR_M**2 * (1 + gap2 / reach2))
            for a in range(3):
                row[a], row[3 + a] = (1 - share) * row[a], share * row[a]
            for a in range(6):
                pulls[c, a] -= weight * gap * row[a]
                for b in range(6):
                    sums[c, a, b] += weight * row[a] * row[b]
    _to_joints(sums, pulls, matrix, gradient)
    return cost


@kernel
def _to_joints(sums: np.ndarray, pulls: np.ndarray, matrix: np.ndarray, gradient: np.ndarray) -> None:
    for c in range(len(sums)):
        end, joint = np.nonzero(ENDS[c])
        for i in range(len(end)):
            share = ENDS[c, end[i], joint[i]]
            for a in range(3):
                gradient[3 * joint[i] + a] += share * pulls[c, 3 * end[i] + a]
                for k in range(len(end)):
                    for b in range(3):
                        term = share * ENDS[c, end[k], joint[k]] * sums[c, 3 * end[i] + a, 3 * end[k] + b]
                        matrix[3 * joint[i] + a, 3 * joint[k] + b] += term
