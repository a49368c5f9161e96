"""Turns frames at any rate into steps of about a tenth of a second, so that one network serves every rate."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64

from rtpose_core.frames.frames import no_cloud
from rtpose_core.rig.transforms import transformed

X, Y, Z, VELOCITY, STRENGTH, COHERENCE = range(6)
"""The columns of a cloud. Its axes are level, with the origin on the floor under the radar."""

STEP_S = 0.1
SHORTEST_STEP_S, LONGEST_STEP_S = 0.075, 0.25
MOST_WAITING = 7
"""A step ends after this many frames and one more, even if their stamps stand still."""
MOST_SILENT_STEPS = 60
"""After this many steps without a point, nothing is left of any candidate."""

Cloud = Float32[np.ndarray, "point 6"]
NO_POINTS: Cloud = no_cloud()


class Step(NamedTuple):
    cloud: Cloud
    duration_s: float


class Stepper:
    """It serves one stream, whose time must not go back."""

    def __init__(self, radar_height_m: float) -> None:
        self._radar_m = np.array([0, 0, radar_height_m], np.float32)
        self._waiting: list[tuple[float, Cloud]] = []
        self._last_step_s: float | None = None

    def steps(self, time_s: float, cloud: Cloud) -> list[Step]:
        """The steps that this frame completes. A quick radar's frames wait for each other, and then give one step.

        A gap gives steps without points first, since some radars send nothing while nothing moves.
        """
        elapsed_s = STEP_S if self._last_step_s is None else time_s - self._last_step_s
        if elapsed_s < SHORTEST_STEP_S and len(self._waiting) < MOST_WAITING:
            self._waiting.append((time_s, cloud.copy()))
            return []
        steps = []
        if elapsed_s > LONGEST_STEP_S:
            steps = [Step(NO_POINTS, STEP_S)] * min(round(elapsed_s / STEP_S) - 1, MOST_SILENT_STEPS)
            elapsed_s = STEP_S
        elif self._waiting:
            earlier = [self._advanced(waiting, time_s - then_s) for then_s, waiting in self._waiting]
            cloud = np.concatenate([*earlier, cloud])
        self._waiting = []
        self._last_step_s = time_s
        return [*steps, Step(cloud, max(elapsed_s, SHORTEST_STEP_S))]

    def carry(self, before_to_now: Float64[np.ndarray, "4 4"]) -> None:
        """The radar has moved, so the frames that wait are taken into its new axes."""
        for _, cloud in self._waiting:
            cloud[:, :3] = transformed(before_to_now, cloud[:, :3])

    def _advanced(self, cloud: Cloud, age_s: float) -> Cloud:
        """Each point, moved along its line of sight as far as its velocity has taken it since."""
        sight_m = cloud[:, :3] - self._radar_m
        ranges_m = np.sqrt(np.einsum("ij,ij->i", sight_m, sight_m)) + 1e-6
        advanced = cloud.copy()
        advanced[:, :3] += sight_m * (cloud[:, VELOCITY] * age_s / ranges_m)[:, None]
        return advanced
