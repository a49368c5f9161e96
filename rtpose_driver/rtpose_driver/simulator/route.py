"""How the rig drives over the floor. A pose takes points from the rig's base frame to the room's."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.frames.odometry import OdometrySample, radar_twist
from rtpose_core.frames.twist import RadarTwist
from rtpose_core.rig.transforms import BASE_FRAME, Mount, transformed
from rtpose_driver.simulator.geometry import Spot
from rtpose_driver.simulator.signals import Signal

ROOM_FRAME = "odom"
REVERSAL_S = 1.0
LONGEST_RUN_M = 2.0
WIDEST_RUN_RAD = 0.5
"""Between two reversals the rig drives and turns at most this far, so that the radar keeps everyone in view."""
TRACK_STEP_S = 0.05
RIG_RADIUS_M = 0.3


class Twist(NamedTuple):
    """The base frame's velocity along its own axes, and how fast it turns to the left."""

    forward_mps: float = 0.0
    left_mps: float = 0.0
    turning_radps: float = 0.0

    def spot_after(self, seconds: float) -> Spot:
        """Where this twist takes a rig that starts at the origin: along a line or a circle."""
        turn_rad = self.turning_radps * seconds
        chord_s = seconds * float(np.sinc(turn_rad / math.tau))
        halfway = Spot(heading_rad=turn_rad / 2)
        return halfway.offset(self.forward_mps * chord_s, self.left_mps * chord_s, turn_rad / 2)

    def of_radar(self, mount: Mount) -> RadarTwist:
        """The same motion, as a radar on this mount has it."""
        twist = np.array([[self.forward_mps, self.left_mps, 0], [0, 0, self.turning_radps]])
        return radar_twist(twist, mount.matrix)


NO_TWIST = Twist()


@dataclass(frozen=True)
class Route:
    """The rig drives at `cruise` from time 0, reverses smoothly, comes back the same way, and so on."""

    cruise: Twist = NO_TWIST
    leg_s: float = 2 * REVERSAL_S
    """The time for one way, with the reversal at its end."""
    middle: Spot = Spot()  # noqa: RUF009

    @classmethod
    def planned(cls, cruise: Twist, radar: Mount, period_s: float) -> "Route":
        """A route that repeats after `period_s`, and on which the radar is never ahead of where it would stand."""
        if cruise == NO_TWIST:
            return cls()
        speed_mps = math.hypot(cruise.forward_mps, cruise.left_mps)
        runs_hz = max(speed_mps / LONGEST_RUN_M, abs(cruise.turning_radps) / WIDEST_RUN_RAD)
        round_trips = math.ceil(period_s / 2 / (1 / runs_hz + REVERSAL_S))
        centred = cls(cruise, leg_s=period_s / 2 / max(round_trips, 1))

        facing = Spot(heading_rad=radar.rpy_rad[2])
        ahead_m = (centred.track_m(radar.xyz_m) - radar.xyz_m) @ facing.matrix[:3, 0]
        x_m, y_m, _ = facing.offset(-float(ahead_m.max()))
        return cls(cruise, centred.leg_s, Spot(x_m, y_m))

    @property
    def moves(self) -> bool:
        return self.cruise != NO_TWIST

    def pose(self, time_s: float) -> Float64[np.ndarray, "4 4"]:
        return self._spot(time_s).matrix

    def odometry(self, time_s: float, stamp_ns: int) -> OdometrySample:
        """The exact pose and twist at that time."""
        x_m, y_m, heading_rad = self._spot(time_s)
        _, pace = self._progress(time_s)
        return OdometrySample(
            stamp_ns,
            ROOM_FRAME,
            BASE_FRAME,
            position_m=(x_m, y_m, 0.0),
            quaternion=(0.0, 0.0, math.sin(heading_rad / 2), math.cos(heading_rad / 2)),
            linear_mps=(pace * self.cruise.forward_mps, pace * self.cruise.left_mps, 0.0),
            angular_radps=(0.0, 0.0, pace * self.cruise.turning_radps),
        )

    def track_m(self, place_m: tuple[float, float, float]) -> Float64[np.ndarray, "time 3"]:
        """Where a place on the rig passes in the room."""
        poses = map(self.pose, np.arange(0, 2 * self.leg_s, TRACK_STEP_S))
        return np.array([transformed(pose, np.array(place_m)) for pose in poses])

    def in_base(
        self, places_m: Float64[np.ndarray, "time point 3"], time_s: Signal
    ) -> Float64[np.ndarray, "time point 3"]:
        """Places in the room at these times, in the base frame as it stands at each."""
        if not self.moves:
            return places_m
        poses = np.array([self.pose(moment_s) for moment_s in time_s])
        return (places_m - poses[:, None, :3, 3]) @ poses[:, :3, :3]

    def _spot(self, time_s: float) -> Spot:
        progress_s, _ = self._progress(time_s)
        return self.middle.offset(*self.cruise.spot_after(progress_s))

    def _progress(self, time_s: float) -> tuple[float, float]:
        """How many seconds of cruising the rig is past the middle, and its share of the cruising speed."""
        legs, into_leg_s = divmod(time_s, self.leg_s)
        direction = -1 if legs % 2 else 1
        run_s = self.leg_s - REVERSAL_S
        if into_leg_s <= run_s:
            return direction * (into_leg_s - run_s / 2), direction
        phase_rad = math.pi * (into_leg_s - run_s) / REVERSAL_S
        return direction * (run_s / 2 + REVERSAL_S / math.pi * math.sin(phase_rad)), direction * math.cos(phase_rad)
