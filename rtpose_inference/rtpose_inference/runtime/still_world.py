"""Finds the radar's own velocity from one frame. Whatever stands still seems to come toward it that fast.

Each thing in the room has one vote, so people nearby do not sway the result. Motion under about two Doppler steps is
not noticed, and turning gives no Doppler at all.
"""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from jaxtyping import Float32, Float64, Int64

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_inference.networks.general.steps import VELOCITY, Cloud, X, Y, Z
from rtpose_inference.networks.general.weighing import NEAREST_M

CELL_M = 0.5
CELLS = 64
"""The floor is covered this many cells each way, around the radar."""
HEIGHTS_M = (-0.4, 3.2)
"""A point outside of these has a wrong direction, or is a mirror image."""
TOLERANCE_STEPS, TOLERANCE_SHARE = 1.3, 0.04
"""A still point's velocity is right to this many Doppler steps, plus this share of the radar's speed."""
GUESSES, REFINEMENTS = 48, 3
FASTEST_MPS = 3.0
DRAWS = np.random.default_rng(0).uniform(0, 1 - 1e-6, (GUESSES, 2))
"""Where among all votes each guess has its two points. They are always the same, so that a run can be repeated."""
RIDGE = 1e-4
"""It keeps points on one line of sight from giving a wild velocity."""

Velocity = Float64[np.ndarray, "2"]
"""Forward and to the left."""
Sum = TypeVar("Sum", float, np.ndarray)


class Fit(NamedTuple):
    velocity_mps: Velocity
    support: float
    """About how many separate things agree with it."""


def sight_lines(cloud: Cloud, radar_height_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each point, the forward and the leftward part of the unit vector toward it, and its range."""
    x_m = cloud[:, X]
    y_m = cloud[:, Y]
    ranges_m = np.sqrt(x_m**2 + y_m**2 + (cloud[:, Z] - float(radar_height_m)) ** 2) + 1e-6
    return x_m / ranges_m, y_m / ranges_m, ranges_m


class StillWorld:
    """The points of one frame, as votes on the radar's velocity.

    Each thing in the room has about one vote, however many points it gives. So a person nearby, with hundreds of
    points, counts no more than a chair with one.
    """

    def __init__(self, cloud: Cloud, radar_height_m: float, doppler_step_mps: float) -> None:
        forward, left, ranges_m = sight_lines(cloud, radar_height_m)
        is_usable = (ranges_m > NEAREST_M) & (cloud[:, Z] > HEIGHTS_M[0]) & (cloud[:, Z] < HEIGHTS_M[1])
        self._echoes = np.array([forward, left, cloud[:, VELOCITY]], float).compress(is_usable, axis=1)
        self._votes = 1 / _neighbours(cloud[:, :2].T.compress(is_usable, axis=1))
        self._doppler_step_mps = float(doppler_step_mps)
        self.things = float(self._votes.sum())

    def at(self, velocity_mps: Velocity) -> Fit:
        return Fit(velocity_mps, self._agreement(velocity_mps)[0])

    def best_fit(self, expected_mps: Velocity) -> Fit:
        """Pairs of points each give a guess. The one that most agree with is refined by least squares."""
        pairs = self._votes.cumsum().searchsorted(self.things * DRAWS)
        forward, left, velocities_mps = self._echoes[:, pairs]
        products = [forward * forward, forward * left, left * left, forward * velocities_mps, left * velocities_mps]
        guesses_mps = np.transpose(_solved(*np.sum(products, axis=2)))
        guesses_mps = np.vstack([expected_mps, guesses_mps[np.hypot(*guesses_mps.T) < FASTEST_MPS]])
        velocity_mps = guesses_mps[np.argmax(self._agreements(guesses_mps)[:, 0])]
        for _ in range(REFINEMENTS):
            _, *sums = self._agreement(velocity_mps)
            velocity_mps = np.array(_solved(*sums))
        return self.at(velocity_mps)

    def _agreement(self, velocity_mps: Velocity) -> list[float]:
        return self._agreements(np.array([velocity_mps], float))[0].tolist()

    def _agreements(self, velocities_mps: Float64[np.ndarray, "guess 2"]) -> Float64[np.ndarray, "guess 6"]:
        """For each velocity: its support, and then the sums that `_solved` takes, over the points that agree."""
        sums = np.empty((len(velocities_mps), 6))
        _write_agreements(self._echoes, self._votes, self._doppler_step_mps, np.ascontiguousarray(velocities_mps), sums)
        return sums


@leaf_kernel
def _write_agreements(
    echoes: Float64[np.ndarray, "3 point"],
    votes: np.ndarray,
    doppler_step_mps: float,
    guesses_mps: np.ndarray,
    sums: np.ndarray,
) -> None:
    for guess in range(len(guesses_mps)):
        forward_mps = guesses_mps[guess, 0]
        left_mps = guesses_mps[guess, 1]
        tolerance_mps = TOLERANCE_STEPS * doppler_step_mps + TOLERANCE_SHARE * math.hypot(forward_mps, left_mps)
        support = xx = xy = yy = xv = yv = 0.0
        for point in range(len(votes)):
            x = echoes[0, point]
            y = echoes[1, point]
            velocity_mps = echoes[2, point]
            residual = (velocity_mps + forward_mps * x + left_mps * y) / tolerance_mps
            weight = votes[point] * max(1 - residual * residual, 0.0)  # a point that would be exactly still has 1
            support += weight
            xx += weight * x * x
            xy += weight * x * y
            yy += weight * y * y
            xv += weight * x * velocity_mps
            yv += weight * y * velocity_mps
        for column, total in enumerate((support, xx, xy, yy, xv, yv)):
            sums[guess, column] = total


def _solved(xx: Sum, xy: Sum, yy: Sum, xv: Sum, yv: Sum) -> tuple[Sum, Sum]:
    """The radar's velocity by least squares, from sums of products of the sight lines' x and y and the velocities."""
    determinant = (xx + RIDGE) * (yy + RIDGE) - xy * xy
    return (xy * yv - (yy + RIDGE) * xv) / determinant, (xy * xv - (xx + RIDGE) * yv) / determinant


def _neighbours(places_m: Float32[np.ndarray, "2 point"]) -> Int64[np.ndarray, " point"]:
    """How many points lie in each one's own cell and the eight around it."""
    rows, columns = (places_m / CELL_M + CELLS // 2).clip(1, CELLS - 2).astype(int)
    cells = rows * CELLS + columns
    counts = np.bincount(cells, minlength=CELLS**2)
    in_threes = counts[:-2] + counts[1:-1] + counts[2:]
    in_nines = in_threes[: -2 * CELLS] + in_threes[CELLS:-CELLS] + in_threes[2 * CELLS :]
    return in_nines[cells - CELLS - 1]  # each of these sums stands at its square's first cell
