"""From a stream of clouds to what the networks read. Training and inference both go this way."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Float64, Int8, Int64

from rtpose_inference.networks.general.facts import Circumstances, facts_of, least_speed_mps
from rtpose_inference.networks.general.following import NO_CANDIDATES, SPEED_X, SPEED_Y, Candidates, followed
from rtpose_inference.networks.general.images import drawn
from rtpose_inference.networks.general.near_points import near_points
from rtpose_inference.networks.general.rivals import rivalries
from rtpose_inference.networks.general.steps import Cloud, Step, Stepper, X, Y, Z
from rtpose_inference.networks.general.surroundings import surroundings_of
from rtpose_inference.networks.general.weighing import Weigher

COARSEST_DOPPLER_MPS = 0.8


class Observation(NamedTuple):
    """The candidates of one step, with their features."""

    candidates: Candidates
    facts: Float32[np.ndarray, "candidate fact"]
    sided: Int8[np.ndarray, "candidate y column"]
    plain: Int8[np.ndarray, "candidate column"]
    near: Float32[np.ndarray, "point 5"]
    """The points near the first candidate, then those near the second, and so on."""
    near_counts: Int64[np.ndarray, " candidate"]
    rivals: Int64[np.ndarray, "candidate rival"]
    relations: Float32[np.ndarray, "candidate rival relation"]


class Observer:
    """It serves one stream, whose time must not go back."""

    def __init__(self, radar_height_m: float, radar_tilt_rad: float) -> None:
        self._height_m = float(radar_height_m)
        self._tilt_rad = float(radar_tilt_rad)
        self._stepper = Stepper(self._height_m)
        self._weigher = Weigher(self._height_m)
        self._steps = 0
        self._candidates = NO_CANDIDATES
        self._doppler_step_mps = COARSEST_DOPPLER_MPS

    def observations(self, time_s: float, cloud: Cloud) -> list[Observation]:
        """One for each step that this frame completes. The last of them is at the frame's time."""
        return [self._observed(step) for step in self._stepper.steps(time_s, cloud)]

    def carry(self, before_to_now: Float64[np.ndarray, "4 4"]) -> None:
        """The radar has moved. Candidates keep their places on the floor, but furniture glints anew from each place."""
        self._stepper.carry(before_to_now)
        self._weigher.forget_background()
        turn = before_to_now[:2, :2].T
        self._candidates = self._candidates.copy()
        self._candidates[:, [X, Y]] = self._candidates[:, [X, Y]] @ turn + before_to_now[:2, 3]
        self._candidates[:, [SPEED_X, SPEED_Y]] = self._candidates[:, [SPEED_X, SPEED_Y]] @ turn

    def _observed(self, step: Step) -> Observation:
        self._steps += 1
        points = self._weigher.weighed(step.cloud)
        self._candidates = followed(self._candidates, points, step.duration_s)
        self._doppler_step_mps = least_speed_mps(points, self._doppler_step_mps)
        circumstances = Circumstances(
            self._height_m, self._tilt_rad, step.duration_s, self._steps, self._doppler_step_mps
        )
        around = surroundings_of(self._candidates, points, self._height_m)
        facts = facts_of(self._candidates, points, around, circumstances)
        sided, plain = drawn(around)
        near, near_counts = near_points(around)
        rivals, relations = rivalries(self._candidates, facts)
        return Observation(self._candidates, facts, sided, plain, near, near_counts, rivals, relations)


class CandidateAxes:
    """Moves joints and velocities between the floor's axes and each candidate's own."""

    def __init__(self, candidates: Candidates) -> None:
        self._places_m = np.zeros((len(candidates), 1, 3))
        self._places_m[:, 0, :2] = candidates[:, :2]
        azimuths_rad = np.arctan2(candidates[:, Y], candidates[:, X])
        cos = np.cos(azimuths_rad)
        sin = np.sin(azimuths_rad)
        self._axes = np.zeros((len(candidates), 3, 3))
        """Each row is one of a candidate's axes."""
        self._axes[:, X, X] = self._axes[:, Y, Y] = cos
        self._axes[:, X, Y] = sin
        self._axes[:, Y, X] = -sin
        self._axes[:, Z, Z] = 1

    def joints_in(self, joints: Float[np.ndarray, "candidate 15 3"]) -> Float64[np.ndarray, "candidate 15 3"]:
        return (joints - self._places_m) @ self._axes.swapaxes(1, 2)

    def joints_out(self, joints: Float[np.ndarray, "candidate 15 3"]) -> Float64[np.ndarray, "candidate 15 3"]:
        return joints @ self._axes + self._places_m

    def velocities_in(self, velocities: Float[np.ndarray, "candidate 3"]) -> Float64[np.ndarray, "candidate 3"]:
        return (velocities[:, None] @ self._axes.swapaxes(1, 2))[:, 0]

    def velocities_out(self, velocities: Float[np.ndarray, "candidate 3"]) -> Float64[np.ndarray, "candidate 3"]:
        return (velocities[:, None] @ self._axes)[:, 0]
