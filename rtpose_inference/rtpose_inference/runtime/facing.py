"""Turns walkers to face their way.

A few dozen points hardly tell a body's front from its back. The real people whom the network knows all faced the radar,
and many of its simulated ones walked backward. But someone who crosses a real room nearly always goes forward.
"""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float64, Int64

from rtpose_core.people.body import facing_axes
from rtpose_core.people.skeleton import Joint, Person
from rtpose_inference.networks.general.following import MOST_CANDIDATES

UP = np.array([0.0, 0, 1])
TRAVEL_S, WALKER_S = 1.5, 5.0
"""How long a move adds to a candidate's travel, and how long its farthest travel is remembered."""
WALKER_M = 0.65
"""A lunge or a step aside travels less than this."""
SLOW_MPS, WALKING_MPS = 0.25, 0.4
ASKEW_RAD = 0.6
"""A walker may face this far from their way."""


class Walkers:
    """Knows which candidates of one stream have lately travelled."""

    def __init__(self) -> None:
        # Each has a row for every candidate, and then one that stays zero, which `NO_PARENT` picks.
        self._travel_m = np.zeros((MOST_CANDIDATES + 1, 2))
        self._farthest_m = np.zeros(MOST_CANDIDATES + 1)

    def advance(
        self,
        parents: Int64[np.ndarray, " candidate"],
        velocities_mps: Float64[np.ndarray, "candidate 3"],
        step_s: float,
    ) -> Bool[np.ndarray, " candidate"]:
        """Which of the next step's candidates are walkers."""
        travel_m = step_s * velocities_mps[:, :2] + math.exp(-step_s / TRAVEL_S) * self._travel_m.take(parents, axis=0)
        remembered_m = math.exp(-step_s / WALKER_S) * self._farthest_m[parents]
        farthest_m = np.maximum(remembered_m, np.hypot(travel_m[:, 0], travel_m[:, 1]))
        self._travel_m[: len(parents)] = travel_m
        self._farthest_m[: len(parents)] = farthest_m
        return farthest_m > WALKER_M


def facing_their_way(walker: Person) -> Person:
    """The joints that this moves become less sure."""
    assert walker.velocity is not None
    assert walker.sigma is not None
    joints = walker.joints
    forward = facing_axes(joints, UP)[:, 0]
    facing_rad = math.atan2(forward[1], forward[0])
    askew_rad = math.remainder(facing_rad - math.atan2(walker.velocity[1], walker.velocity[0]), math.tau)
    speed_mps = math.hypot(*walker.velocity[:2])
    if abs(askew_rad) < ASKEW_RAD or speed_mps < SLOW_MPS:
        return walker

    # Someone who is the wrong way round is askew to neither side, so nothing of that is kept.
    kept_rad = math.copysign(min(ASKEW_RAD, (math.pi - abs(askew_rad)) / 2), askew_rad)
    turn_rad = (kept_rad - askew_rad) * min((speed_mps - SLOW_MPS) / (WALKING_MPS - SLOW_MPS), 1)
    cos = math.cos(turn_rad)
    sin = math.sin(turn_rad)
    turned = joints[Joint.PELVIS] + (joints - joints[Joint.PELVIS]) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
    sigma = np.hypot(walker.sigma, np.linalg.norm(turned - joints, axis=1) / 2)
    return replace(walker, joints=turned, sigma=sigma)
