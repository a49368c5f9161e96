"""What one person does over a period, written down as key poses, walks and rests."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64
from scipy.interpolate import PchipInterpolator

from rtpose_driver.simulator.acting import pose, postures
from rtpose_driver.simulator.acting.build import Build
from rtpose_driver.simulator.acting.gait import KEYS_HZ, Gait, route, walking
from rtpose_driver.simulator.acting.kinematics import solved
from rtpose_driver.simulator.geometry import Block, Spot
from rtpose_driver.simulator.people.limbs import SIDES
from rtpose_driver.simulator.people.motion import SAMPLE_RATE_HZ
from rtpose_driver.simulator.signals import Period

BREATH_HZ = (0.17, 0.4)
BREATH_M = (0.001, 0.004)
"""To each side of the middle."""
SHORTEST_REST_S = 0.05
STOPPING_S = 0.6
"""The end of a walk, which someone who trips never gets to."""


class Move(NamedTuple):
    """A key pose, and the time that it takes to get there from the one before."""

    to: pose.Pose
    seconds: float


class Script:
    """Poses are given in the axes of `spot`. A script must end in the pose and the place that it began with.

    Moves and walks take their own time. Rests share what is then left of the period.
    """

    def __init__(self, rng: np.random.Generator, seconds: float) -> None:
        self.rng = rng
        self.seconds = seconds
        self.build = Build.drawn(rng)
        self.stance = postures.stance(rng, self.build)
        self.spot = Spot()
        self.furniture: list[Block] = []
        self._keys: list[pose.Channels] = []
        self._durations_s: list[float] = []
        self._rest_weights: dict[int, float] = {}

    @property
    def spare_s(self) -> float:
        """The time that no move or walk has taken yet."""
        return self.seconds - sum(self._durations_s)

    def begin(self, first: pose.Pose) -> None:
        self.move(first, 0)

    def move(self, to: pose.Pose, seconds: float) -> None:
        self._keys.append(to.placed(self.spot).channels())
        self._durations_s.append(seconds)

    def play(self, moves: list[Move]) -> None:
        for move in moves:
            self.move(*move)

    def rest(self, weight: float = 1.0) -> None:
        """Hold the last pose. The weight is this rest's share of the spare time, relative to the other rests."""
        self._rest_weights[len(self._durations_s)] = weight
        self._keys.append(self._keys[-1][:, -1:])
        self._durations_s.append(SHORTEST_REST_S)

    def walk(self, gait: Gait, stops: list[Spot], *, trips: bool = False) -> None:
        """From the stance at `spot` through the stops. The last of them becomes `spot`."""
        path = route(gait, self.spot, stops)
        keys = walking(gait, self.build, self.stance, path, first_side=int(self.rng.integers(2)))[:, 1:]
        if trips:
            keys = keys[:, : -round(STOPPING_S * KEYS_HZ)]
        self._keys.append(keys)
        self._durations_s += [1 / KEYS_HZ] * keys.shape[1]
        self.spot = Spot(*path[:, -1])

    def joints(self) -> Float64[np.ndarray, "time 15 3"]:
        """One period, which starts at a random moment of the script."""
        period = Period(self.rng, self.seconds, SAMPLE_RATE_HZ)
        # This interpolation flows through a run of keys without overshooting, and is still between equal ones.
        between_keys = PchipInterpolator(self._key_times_s(), np.hstack(self._keys), axis=1)
        channels = np.ascontiguousarray(between_keys(period.time_s))
        _enliven(channels, period)
        breath_m = self.rng.uniform(*BREATH_M) * np.sin(period.phase(self.rng.uniform(*BREATH_HZ)))
        joints = solved(self.build, channels, breath_m)
        distinct = len(joints) - 1
        return joints[(self.rng.integers(distinct) + np.arange(len(joints))) % distinct]

    def _key_times_s(self) -> Float64[np.ndarray, " key"]:
        durations_s = np.array(self._durations_s)
        weights = np.array(list(self._rest_weights.values()))
        durations_s[list(self._rest_weights)] += max(self.spare_s, 0) * weights / weights.sum()
        # A script that is too long even without rests is played faster.
        return np.cumsum(durations_s) * self.seconds / durations_s.sum()


def _enliven(channels: pose.Channels, period: Period) -> None:
    """Add the sway and the gestures that the poses ask for."""
    sway_m = channels[pose.SWAY]
    forward, sideways, turn = period.noises(0.45, 3)
    channels[pose.PELVIS][:2] += 0.5 * sway_m * np.array([forward, sideways])
    channels[pose.BEND] += sway_m * sideways
    channels[pose.LEAN] += 0.6 * sway_m * forward
    channels[pose.TWIST] += 2 * sway_m * turn
    channels[pose.NOD] += 3 * sway_m * turn
    if channels[pose.GESTURES].any():
        for side in SIDES:
            reach, across, flex = period.noises(1.3, 3)
            channels[pose.ARMS[side]] += channels[pose.GESTURES] * np.array([reach / 2, across / 5, across, flex])
