"""Notices a wrong height or tilt: walkers' feet then keep missing the floor."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from rtpose_core.people.skeleton import Joint, Person
from rtpose_inference.runtime.holding import SURE_SCORE

WALKING_MPS = 0.5
ANKLE_HEIGHT_M = 0.09
FEWEST_STEPS, KEPT_STEPS = 30, 1200
MISS_M = 0.18
LEAST_SPREAD_M = 0.45
"""Height and tilt can be told apart only if the walkers' distances have this standard deviation."""


class MountCheck:
    """It serves one stream, whose people are in level axes on the floor under the radar."""

    def __init__(self, height_m: float, tilt_rad: float) -> None:
        self._height_m = height_m
        self._tilt_rad = tilt_rad
        self._feet_m: deque[tuple[float, float]] = deque(maxlen=KEPT_STEPS)
        """How far ahead a walker was, and how far their lower foot was above the floor."""

    def add(self, people: Iterable[Person]) -> None:
        for person in people:
            assert person.velocity is not None
            if person.score >= SURE_SCORE and math.hypot(*person.velocity[:2]) > WALKING_MPS:
                lower_m = min(person.joints[Joint.LEFT_ANKLE, 2], person.joints[Joint.RIGHT_ANKLE, 2])
                self._feet_m.append((person.joints[Joint.PELVIS, 0], lower_m - ANKLE_HEIGHT_M))

    def warning(self) -> str | None:
        if len(self._feet_m) < FEWEST_STEPS:
            return None
        ahead_m, above_m = np.array(self._feet_m).T
        if ahead_m.std() >= LEAST_SPREAD_M:
            slope, at_radar_m = np.polyfit(ahead_m, above_m, 1)
            miss_m = np.abs(at_radar_m + slope * ahead_m).mean()
            remedy = f"{self._height_option(at_radar_m)} {self._tilt_option(slope)} would fit"
        else:
            usual_m = np.median(above_m)
            miss_m = abs(usual_m)
            tilt_option = self._tilt_option(usual_m / ahead_m.mean())
            remedy = f"{self._height_option(usual_m)} would fit, and so would {tilt_option}"
        if miss_m < MISS_M:
            return None
        return (
            f"The radar's mount seems wrong: walkers' feet miss the floor by {miss_m:.1f} m with a height of "
            f"{self._height_m:.3g} m and a tilt of {round(math.degrees(self._tilt_rad))} degrees. {remedy}."
        )

    def _height_option(self, too_high_m: float) -> str:
        return f"--height {max(self._height_m - too_high_m, 0):.1f}"

    def _tilt_option(self, slope: float) -> str:
        return f"--tilt {round(math.degrees(self._tilt_rad + math.atan(slope)))}"
