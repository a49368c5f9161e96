"""Finds the radar's own velocity from one frame. Whatever stands still seems to come toward it that fast."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_inference.networks.general.steps import VELOCITY, Cloud, Z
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

Velocity = Float64[np.ndarray, "2"]
"""Forward and to the left."""


class Fit(NamedTuple):
    velocity_mps: Velocity
    support: float
    """About how many separate things agree with it."""


def sight_lines(cloud: Cloud, radar_height_m: float) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the level part of the unit vector toward it, and its range."""
    ranges_m = np.sqrt(cloud[:, 0] ** 2 + cloud[:, 1] ** 2 + (cloud[:, Z] - radar_height_m) ** 2) + 1e-6
    return cloud[:, :2] / ranges_m[:, None], ranges_m


class StillWorld:
    """The points of one frame, as votes on the radar's velocity.

    Each thing in the room has about one vote, however many points it gives. So a person nearby, with hundreds of
    points, counts no more than a chair with one.
    """

    def __init__(self, cloud: Cloud, radar_height_m: float, doppler_step_mps: float) -> None:
        sights, ranges_m = sight_lines(cloud, radar_height_m)
        is_usable = (ranges_m > NEAREST_M) & (cloud[:, Z] > HEIGHTS_M[0]) & (cloud[:, Z] < HEIGHTS_M[1])
        self._sights = sights[is_usable]
        self._velocities_mps = cloud[is_usable, VELOCITY]
        self._votes = 1 / _neighbours(cloud[is_usable, :2])
        self._doppler_step_mps = doppler_step_mps
        self.things = float(self._votes.sum())

    def at(self, velocity_mps: Velocity) -> Fit:
        return Fit(velocity_mps, float(self._agreement(velocity_mps[None])[0] @ self._votes))

    def best_fit(self, expected_mps: Velocity) -> Fit:
        """Pairs of points each give a guess. The one that most agree with is refined by least squares."""
        rng = np.random.default_rng(0)
        pairs = np.searchsorted(np.cumsum(self._votes), rng.uniform(0, self.things * (1 - 1e-6), (GUESSES, 2)))
        guesses_mps = _solved(self._sights[pairs], self._velocities_mps[pairs], np.ones(pairs.shape))
        guesses_mps = np.vstack([expected_mps, guesses_mps[np.hypot(*guesses_mps.T) < FASTEST_MPS]])
        velocity_mps = guesses_mps[np.argmax(self._agreement(guesses_mps) @ self._votes)]
        for _ in range(REFINEMENTS):
            weights = self._agreement(velocity_mps[None]) * self._votes
            (velocity_mps,) = _solved(self._sights[None], self._velocities_mps[None], weights)
        return self.at(velocity_mps)

    def _agreement(self, velocities_mps: Float64[np.ndarray, "guess 2"]) -> Float64[np.ndarray, "guess point"]:
        """From 1 for a point that would be exactly still, down to 0."""
        tolerances_mps = TOLERANCE_STEPS * self._doppler_step_mps + TOLERANCE_SHARE * np.hypot(*velocities_mps.T)
        residuals = (self._velocities_mps + velocities_mps @ self._sights.T) / tolerances_mps[:, None]
        return np.maximum(1 - residuals**2, 0)


def _neighbours(places_m: Float64[np.ndarray, "point 2"]) -> Float64[np.ndarray, " point"]:
    """How many points lie in each one's own cell and the eight around it."""
    cells = np.clip(places_m / CELL_M + CELLS // 2, 1, CELLS - 2).astype(int) @ [CELLS, 1]
    counts = np.bincount(cells, minlength=CELLS**2)
    around = np.add.outer([-CELLS, 0, CELLS], [-1, 0, 1]).ravel()
    return counts[cells[:, None] + around].sum(axis=1)


def _solved(
    sights: Float64[np.ndarray, "guess point 2"],
    velocities_mps: Float64[np.ndarray, "guess point"],
    weights: Float64[np.ndarray, "guess point"],
) -> Float64[np.ndarray, "guess 2"]:
    """Weighted least squares. The small ridge keeps points on one line of sight from giving a wild answer."""
    weighted = (sights * weights[..., None]).swapaxes(1, 2)
    return -np.linalg.solve(weighted @ sights + 1e-4 * np.eye(2), weighted @ velocities_mps[..., None])[..., 0]
