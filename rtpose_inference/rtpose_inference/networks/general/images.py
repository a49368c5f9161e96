"""Small images of the points around each candidate. They look alike whether a radar gives ten points or a thousand.

They are in the candidate's own axes. Each point is shared among the nearest knots of each axis.
"""

import math

import numpy as np
from jaxtyping import Int8

from rtpose_core.compute.parallel import inner_kernel, leaf_kernel
from rtpose_inference.networks.general.steps import COHERENCE, VELOCITY, X, Y, Z
from rtpose_inference.networks.general.surroundings import DEPTH_M, WIDTH_M, Surroundings
from rtpose_inference.networks.general.weighing import RANGE, WEIGHT

X_KNOTS_M = np.array([-DEPTH_M, -0.52, -0.26, -0.08, 0.08, 0.26, 0.52, DEPTH_M], np.float32)
Y_KNOTS_M = np.array([-WIDTH_M, -0.68, -0.39, -0.17, 0.0, 0.17, 0.39, 0.68, WIDTH_M], np.float32)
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

MASS, PLACED_MASS, STILL_POINTS = range(3)
"""A candidate's totals, of which each image shows shares. Placed points are those whose height can be believed."""
LEAST_TOTALS = np.array([0.5, 0.5, 3], np.float32)
"""Adding these keeps one weak point from looking like a whole body."""
TRUSTED_HEIGHTS_M = (float(Z_KNOTS_M[0]) - 0.25, float(Z_KNOTS_M[-1]) + 0.25)


def drawn(around: Surroundings) -> tuple[Int8[np.ndarray, "candidate y column"], Int8[np.ndarray, "candidate column"]]:
    """The sided and the plain images. A cell holds the square root of its share, so that a lone hand still shows."""
    count = len(around.starts) - 1
    sided_sums = np.zeros((count, YS, SIDED_COLUMNS), np.float32)
    plain_sums = np.zeros((count, PLAIN_COLUMNS), np.float32)
    totals = np.zeros((count, len(LEAST_TOTALS)), np.float32)
    _add_points(around.points, around.starts, sided_sums, plain_sums, totals)

    sided = np.empty(sided_sums.shape, np.int8)
    plain = np.empty(plain_sums.shape, np.int8)
    _write_images(sided_sums, plain_sums, 1 / (totals + LEAST_TOTALS), sided, plain)
    return sided, plain


@inner_kernel
def height_trust(z_m: np.float32, coherence: np.float32) -> np.float32:
    """How far a point's z can be believed."""
    if not TRUSTED_HEIGHTS_M[0] < z_m < TRUSTED_HEIGHTS_M[1]:
        return np.float32(0)
    return np.float32(0.08 + 0.92 / (1 + (1 - coherence) / 0.04))


@inner_kernel
def squashed(velocity_mps: np.float32) -> np.float32:
    return velocity_mps / (abs(velocity_mps) + np.float32(0.6))


@inner_kernel
def _between(knots: np.ndarray, value: np.float32) -> tuple[int, tuple[np.float32, np.float32]]:
    """The knot below a value, and the shares that it and the next one get."""
    below = 0
    for index in range(1, len(knots) - 1):
        below += value > knots[index]
    share = min(max((value - knots[below]) / (knots[below + 1] - knots[below]), np.float32(0)), np.float32(1))
    return below, (np.float32(1) - share, share)


@leaf_kernel
def _add_points(
    points: np.ndarray, starts: np.ndarray, all_sided: np.ndarray, all_plain: np.ndarray, all_totals: np.ndarray
) -> None:
    for candidate in range(len(all_totals)):
        sided = all_sided[candidate]
        plain = all_plain[candidate]
        totals = all_totals[candidate]
        for index in range(starts[candidate], starts[candidate + 1]):
            point = points[index]
            x, x_shares = _between(X_KNOTS_M, point[X])
            y, y_shares = _between(Y_KNOTS_M, point[Y])
            z, z_shares = _between(Z_KNOTS_M, point[Z])
            trust = height_trust(point[Z], point[COHERENCE])
            if point[VELOCITY] == 0:
                totals[STILL_POINTS] += trust
                for i in range(2):
                    for j in range(2):
                        cell = (x + j) // 2 * (ZS // 2) + z // 2
                        sided[y + i, STILL + cell] += trust * y_shares[i] * x_shares[j]
            weight = point[WEIGHT]
            if weight < 0.003:
                continue

            totals[MASS] += weight
            totals[PLACED_MASS] += weight * trust
            distance, range_shares = _between(RANGE_KNOTS_M, point[RANGE])
            velocity, velocity_shares = _between(VELOCITY_KNOTS_MPS, point[VELOCITY])
            squashed_velocity = squashed(point[VELOCITY])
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
                        placed = on_floor * trust * z_shares[k]
                        sided[y + i, VOLUME + cell] += placed
                        sided[y + i, VOLUME_VELOCITY + cell] += placed * squashed_velocity


@leaf_kernel
def _write_images(
    sided_sums: np.ndarray, plain_sums: np.ndarray, per_totals: np.ndarray, sided: np.ndarray, plain: np.ndarray
) -> None:
    for candidate in range(len(per_totals)):
        per_mass = per_totals[candidate, MASS]
        per_placed_mass = per_totals[candidate, PLACED_MASS]
        per_still_point = per_totals[candidate, STILL_POINTS]
        for column in range(PLAIN_COLUMNS):
            scale = per_mass if column < Z_VELOCITY else per_placed_mass
            plain[candidate, column] = _level(math.sqrt(plain_sums[candidate, column] * scale))
        for y in range(YS):
            sums = sided_sums[candidate, y]
            image = sided[candidate, y]
            for column in range(VOLUME):
                scale = per_mass if column < STILL else per_still_point
                image[column] = _level(math.sqrt(sums[column] * scale))
            for cell in range(XS * ZS):
                placed = sums[VOLUME + cell]
                root = math.sqrt(placed * per_placed_mass)
                mean_velocity = sums[VOLUME_VELOCITY + cell] / (placed + np.float32(1e-9))
                image[VOLUME + cell] = _level(root)
                image[VOLUME_VELOCITY + cell] = _level(root * mean_velocity)


@inner_kernel
def _level(share: float) -> np.int8:
    return np.int8(np.float32(FULL_SCALE) * share)
