"""A rig that keeps one twist through a short scene. The room's frame is its base frame halfway through."""

import math

import numpy as np
from jaxtyping import Bool, Float64

from rtpose_core.rig.transforms import Mount, transformed
from rtpose_driver.simulator.route import NO_TWIST, Twist

CLEARANCE_M = 0.4
VIEW_EVERY_M, VIEW_EVERY_RAD = 3.0, 1.0
"""After driving or turning this far, the radar looks at a part of the room that needs clutter of its own."""


class Drive:
    """Where the radar is in each frame."""

    def __init__(self, twist: Twist, mount: Mount, time_s: Float64[np.ndarray, " frame"]) -> None:
        self.moves = twist != NO_TWIST
        self._twist = twist
        self._half_s = (time_s[-1] - time_s[0]) / 2
        self._to_radar = np.linalg.inv(mount.matrix)
        self.track_m = np.empty((0, 3))
        """The radar's place in each frame. It is empty if the radar stands."""
        if self.moves:
            poses = np.array([twist.spot_after(since_s).matrix for since_s in time_s - time_s[0] - self._half_s])
            self.track_m = (poses @ mount.matrix)[:, :3, 3]
            self._each_to_radar = self._to_radar @ np.linalg.inv(poses)

    def to_radar(self, frame: int) -> Float64[np.ndarray, "4 4"]:
        """Takes points from the room to the radar."""
        return self._each_to_radar[frame] if self.moves else self._to_radar

    def seen(self, places_m: Float64[np.ndarray, "frame point 3"]) -> Float64[np.ndarray, "frame point 3"]:
        """Places in the room, in the radar's frame as it stands in each frame."""
        if not self.moves:
            return transformed(self._to_radar, places_m)
        return np.array(list(map(transformed, self._each_to_radar, places_m)))

    def misses(self, places_m: Float64[np.ndarray, "point 3"]) -> Bool[np.ndarray, " point"]:
        """Whether each of these still places is out of the radar's way."""
        gaps_m = np.linalg.norm(places_m[:, None, :2] - self.track_m[:, :2], axis=-1)
        return (gaps_m > CLEARANCE_M).all(axis=1)

    def runs_into(self, places_m: Float64[np.ndarray, "frame point 3"]) -> bool:
        """Whether the radar drives into something that moves."""
        if not self.moves:
            return False
        return bool(np.linalg.norm(places_m[..., :2] - self.track_m[:, None, :2], axis=-1).min() <= CLEARANCE_M)

    def further_views(self) -> list[Float64[np.ndarray, "4 4"]]:
        """Poses before and after the middle, from which the radar sees more of the room."""
        forward_mps, left_mps, turning_radps = self._twist
        views_hz = max(math.hypot(forward_mps, left_mps) / VIEW_EVERY_M, abs(turning_radps) / VIEW_EVERY_RAD)
        steps = range(1, round(views_hz * self._half_s) + 1)
        return [self._twist.spot_after(sign * step / views_hz).matrix for step in steps for sign in (-1, 1)]
