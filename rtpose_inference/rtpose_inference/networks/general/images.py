"""Small images of the points around each candidate. They look alike whether a radar gives ten points or a thousand.

They are in the candidate's own axes: x along the line of sight, y to the left of it, and z above the floor. So a person
looks the same anywhere in a room. Each point is shared among the nearest knots of each axis.
"""

import numpy as np
from jaxtyping import Float32, Int8, Int64

from rtpose_core.compute.parallel import kernel
from rtpose_inference.networks.general.steps import COHERENCE, VELOCITY, X, Y, Z
from rtpose_inference.networks.general.weighing import RANGE, WEIGHT, WeighedPoints

X_KNOTS_M = np.array([-1.0, -0.52, -0.26, -0.08, 0.08, 0.26, 0.52, 1.0], np.float32)
Y_KNOTS_M = np.array([-1.1, -0.68, -0.39, -0.17, 0.0, 0.17, 0.39, 0.68, 1.1], np.float32)
Z_KNOTS_M = np.array([-0.05, 0.22, 0.47, 0.71, 0.94, 1.17, 1.4, 1.63, 1.9, 2.3], np.float32)
RANGE_KNOTS_M = np.array([-1.0, -0.55, -0.32, -0.17, -0.05, 0.05, 0.17, 0.32, 0.55, 1.0], np.float32)
VELOCITY_KNOTS_MPS = np.array([-2.6, -1.5, -0.85, -0.4, -0.1, 0.0, 0.1, 0.4, 0.85, 1.5, 2.6], np.float32)
XS, YS, ZS, RANGES, VELOCITIES = 8, 9, 10, 10, 11

# Images that have a y axis lie side by side in one array, so that a mirror only has to reverse that axis.
Y_VELOCITY = 0
Y_X = Y_VELOCITY + VELOCITIES
STILL = Y_X + XS
"""The still points, familiar or not, at half the resolution in x and z."""
VOLUME = STILL + (XS // 2) * (ZS // 2)
VOLUME_VELOCITY = VOLUME + XS * ZS
SIDED_COLUMNS = VOLUME_VELOCITY + XS * ZS
RANGE_VELOCITY = 0
Z_VELOCITY = RANGE_VELOCITY + RANGES * VELOCITIES
PLAIN_COLUMNS = Z_VELOCITY + ZS * VELOCITIES
FULL_SCALE = 127

NEAR_COLUMNS = 5
"""A point near a candidate: x, y and z in its axes, the velocity squashed to -1 to 1, and a share of its mass."""
MOST_NEAR_POINTS = 256
TRUNK_HEIGHT_M = 1.0


@kernel
def in_axes_of(candidate: np.ndarray, x_m: float, y_m: float) -> tuple[float, float]:
    """A vector on the floor, turned into the candidate's axes."""
    range_m = np.sqrt(candidate[X] ** 2 + candidate[Y] ** 2) + 1e-6
    return (x_m * candidate[X] + y_m * candidate[Y]) / range_m, (y_m * candidate[X] - x_m * candidate[Y]) / range_m


@kernel
def points_around(candidate: np.ndarray, points: WeighedPoints, radar_height_m: float) -> WeighedPoints:
    """The points that the images cover, with x, y and range measured from the candidate."""
    range_m = np.sqrt(candidate[X] ** 2 + candidate[Y] ** 2 + (radar_height_m - TRUNK_HEIGHT_M) ** 2)
    cos, minus_sin = in_axes_of(candidate, 1.0, 0.0)
    around = np.empty_like(points)
    count = 0
    for index in range(len(points)):
        dx_m = points[index, X] - candidate[X]
        dy_m = points[index, Y] - candidate[Y]
        x_m = cos * dx_m - minus_sin * dy_m
        y_m = minus_sin * dx_m + cos * dy_m
        if abs(x_m) < X_KNOTS_M[-1] and abs(y_m) < Y_KNOTS_M[-1]:
            for column in range(points.shape[1]):
                around[count, column] = points[index, column]
            around[count, X] = x_m
            around[count, Y] = y_m
            around[count, RANGE] -= range_m
            count += 1
    return around[:count]


@kernel
def draw(around: WeighedPoints, sided: Int8[np.ndarray, "y column"], plain: Int8[np.ndarray, " column"]) -> None:
    """Writes one candidate's images. A cell holds the square root of its share, so that a lone hand still shows."""
    sided_sums = np.zeros((YS, SIDED_COLUMNS), np.float32)
    plain_sums = np.zeros(PLAIN_COLUMNS, np.float32)
    for index in range(len(around)):
        _add_point(around[index], sided_sums, plain_sums)

    # Adding to each total keeps one weak point from looking like a whole body.
    per_mass = np.float32(1) / (plain_sums[:Z_VELOCITY].sum() + np.float32(0.5))
    per_placed_mass = np.float32(1) / (plain_sums[Z_VELOCITY:].sum() + np.float32(0.5))
    per_still_point = np.float32(1) / (sided_sums[:, STILL:VOLUME].sum() + np.float32(3))
    _write_roots(plain_sums[:Z_VELOCITY], per_mass, plain[:Z_VELOCITY])
    _write_roots(plain_sums[Z_VELOCITY:], per_placed_mass, plain[Z_VELOCITY:])
    for y in range(YS):
        sums = sided_sums[y]
        _write_roots(sums[:STILL], per_mass, sided[y, :STILL])
        _write_roots(sums[STILL:VOLUME], per_still_point, sided[y, STILL:VOLUME])
        _write_roots(sums[VOLUME:VOLUME_VELOCITY], per_placed_mass, sided[y, VOLUME:VOLUME_VELOCITY])
        for cell in range(XS * ZS):
            scale = np.sqrt(per_placed_mass / (sums[VOLUME + cell] + np.float32(1e-9)))
            sided[y, VOLUME_VELOCITY + cell] = np.int8(np.float32(FULL_SCALE) * scale * sums[VOLUME_VELOCITY + cell])


@kernel
def _write_roots(sums: np.ndarray, scale: np.float32, out: np.ndarray) -> None:
    for index in range(len(sums)):
        out[index] = np.int8(np.float32(FULL_SCALE) * np.sqrt(sums[index] * scale))


@kernel
def _between(knots: np.ndarray, value: np.float32) -> tuple[int, tuple[np.float32, np.float32]]:
    """The knot below a value, and the shares that it and the next one get."""
    below = 0
    for index in range(1, len(knots) - 1):
        below += value > knots[index]
    share = min(max((value - knots[below]) / (knots[below + 1] - knots[below]), np.float32(0)), np.float32(1))
    return below, (np.float32(1) - share, share)


@kernel
def _height_trust(point: np.ndarray) -> np.float32:
    """How far a point's z can be believed."""
    if not Z_KNOTS_M[0] - 0.25 < point[Z] < Z_KNOTS_M[-1] + 0.25:
        return np.float32(0)
    return np.float32(0.08 + 0.92 / (1 + (1 - point[COHERENCE]) / 0.04))


@kernel
def _squashed(velocity_mps: np.float32) -> np.float32:
    return velocity_mps / (abs(velocity_mps) + np.float32(0.6))


@kernel
def _add_point(point: np.ndarray, sided: np.ndarray, plain: np.ndarray) -> None:
    x, x_shares = _between(X_KNOTS_M, point[X])
    y, y_shares = _between(Y_KNOTS_M, point[Y])
    z, z_shares = _between(Z_KNOTS_M, point[Z])
    trust = _height_trust(point)
    if point[VELOCITY] == 0:
        for i in range(2):
            for j in range(2):
                sided[y + i, STILL + (x + j) // 2 * (ZS // 2) + z // 2] += trust * y_shares[i] * x_shares[j]
    weight = point[WEIGHT]
    if weight < 0.003:
        return

    distance, range_shares = _between(RANGE_KNOTS_M, point[RANGE])
    velocity, velocity_shares = _between(VELOCITY_KNOTS_MPS, point[VELOCITY])
    squashed = _squashed(point[VELOCITY])
    for i in range(2):
        for j in range(2):
            moving = weight * velocity_shares[j]
            plain[RANGE_VELOCITY + (distance + i) * VELOCITIES + velocity + j] += moving * range_shares[i]
            plain[Z_VELOCITY + (z + i) * VELOCITIES + velocity + j] += moving * trust * z_shares[i]
            sided[y + i, Y_VELOCITY + velocity + j] += moving * y_shares[i]
            on_floor = weight * y_shares[i] * x_shares[j]
            sided[y + i, Y_X + x + j] += on_floor
            for k in range(2):
                cell = (x + j) * ZS + z + k
                sided[y + i, VOLUME + cell] += on_floor * trust * z_shares[k]
                sided[y + i, VOLUME_VELOCITY + cell] += on_floor * trust * z_shares[k] * squashed


@kernel
def write_near_points(around: WeighedPoints, near: Float32[np.ndarray, "point 5"]) -> int:
    """Writes the weighty points, evenly thinned to `MOST_NEAR_POINTS`, and returns their number."""
    chosen = np.flatnonzero(around[:, WEIGHT] > 0.03)
    count = min(len(chosen), MOST_NEAR_POINTS)
    mass = np.float32(0.5)
    for row in range(count):
        point = around[chosen[row * len(chosen) // count]]
        for axis in range(3):
            near[row, axis] = point[axis]
        near[row, 3] = _squashed(point[VELOCITY])
        near[row, 4] = point[WEIGHT] * _height_trust(point)
        mass += near[row, 4]
    near[:count, 4] /= mass
    return count


AROUND_JOINT_COLUMNS = 5
JOINT_REACH_M = 0.33


@kernel
def around_joints(
    joints: Float32[np.ndarray, "candidate 15 3"],
    near: Float32[np.ndarray, "point 5"],
    near_counts: Int64[np.ndarray, " candidate"],
) -> Float32[np.ndarray, "candidate 15 5"]:
    """For each joint of a rough pose: where the points around it lie, how they move, and how many they are."""
    joint_count = joints.shape[1]
    result = np.empty((len(joints), joint_count, AROUND_JOINT_COLUMNS), np.float32)
    per_reach = np.float32(1 / JOINT_REACH_M)
    columns = np.empty((NEAR_COLUMNS, MOST_NEAR_POINTS), np.float32)
    first = 0
    for candidate in range(len(joints)):
        count = near_counts[candidate]
        for index in range(count):
            for column in range(NEAR_COLUMNS):
                columns[column, index] = near[first + index, column]
        first += count
        for joint in range(joint_count):
            x_m, y_m, z_m = joints[candidate, joint]
            sum_x = sum_y = sum_z = sum_velocity = mass = np.float32(0)
            for index in range(count):
                x = (columns[0, index] - x_m) * per_reach
                y = (columns[1, index] - y_m) * per_reach
                z = (columns[2, index] - z_m) * per_reach
                nearness = max(np.float32(1) - x * x - y * y - z * z, np.float32(0))
                weight = columns[4, index] * nearness * nearness
                sum_x += weight * x
                sum_y += weight * y
                sum_z += weight * z
                sum_velocity += weight * columns[3, index]
                mass += weight
            per_mass = np.float32(3) / (mass + np.float32(0.004))
            for column, total in enumerate((sum_x, sum_y, sum_z, sum_velocity)):
                result[candidate, joint, column] = total * per_mass
            result[candidate, joint, 4] = 4 * np.sqrt(mass)
    return result
