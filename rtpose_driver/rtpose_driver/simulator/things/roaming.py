"""A round trip over the floor, in straight runs with a turn between them. Pets and robots move like this."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64
from scipy.interpolate import make_interp_spline

from rtpose_driver.simulator.geometry import Spot
from rtpose_driver.simulator.signals import Signal, blurred
from rtpose_driver.simulator.things.thing import Places, turned

SAMPLE_RATE_HZ = 20
SPEED_CHANGE_S = 0.6
PLACES_TRIED = 40


@dataclass(frozen=True)
class Habits:
    speeds_mps: tuple[float, ...]
    """Each run has one of these."""
    turning_radps: float
    reach_m: float
    """How far from the origin it goes."""
    resting_share: float
    """At least this share of the time is spent at rest. At 0 it never rests."""


class Progress(NamedTuple):
    x_m: Signal
    y_m: Signal
    heading_rad: Signal
    travelled_m: Signal
    speed_mps: Signal


class RoundTrip:
    """It starts and ends at the origin, and repeats after `seconds`."""

    def __init__(self, rng: np.random.Generator, seconds: float, habits: Habits) -> None:
        self._seconds = seconds
        self._start_s = rng.uniform(0, seconds)
        corners, durations_s = _planned(rng, seconds - SPEED_CHANGE_S, habits)
        time_s = np.linspace(0, seconds, round(seconds * SAMPLE_RATE_HZ) + 1)
        corner_times_s = SPEED_CHANGE_S / 2 + np.cumsum(durations_s)
        abrupt = np.array([np.interp(time_s, corner_times_s, values) for values in np.transpose(corners)])
        path = blurred(abrupt, round(SPEED_CHANGE_S / 2 * SAMPLE_RATE_HZ))
        travelled_m = np.append(0, np.hypot(*np.diff(path[:2])).cumsum())
        self.length_m = float(travelled_m[-1])
        self._spline = make_interp_spline(time_s, np.vstack([path, travelled_m, np.gradient(travelled_m, time_s)]).T)

    def progress(self, time_s: Signal) -> Progress:
        return Progress(*self._spline((time_s + self._start_s) % self._seconds).T)

    def floor_track(self, time_s: Signal) -> Float64[np.ndarray, "time 2"]:
        progress = self.progress(time_s)
        return np.column_stack([progress.x_m, progress.y_m])


def carried(points_m: Float64[np.ndarray, "*time point 3"], progress: Progress) -> Places:
    """Where points are that travel along, and that are given in the traveller's axes."""
    shift_m = np.column_stack([progress.x_m, progress.y_m, np.zeros_like(progress.x_m)])
    return turned(points_m, progress.heading_rad) + shift_m[:, None]


def _planned(rng: np.random.Generator, seconds: float, habits: Habits) -> tuple[list[Spot], np.ndarray]:
    """The corners of the trip, and the time that it takes to get to each from the one before."""
    moving_s = (1 - habits.resting_share) * seconds
    stops: list[tuple[Spot, float]] = []
    home = (Spot(), float(rng.choice(habits.speeds_mps)))
    for _ in range(PLACES_TRIED):
        place = Spot(heading_rad=rng.uniform(-np.pi, np.pi)).offset(habits.reach_m * rng.uniform(0.15, 1))
        stop = (place, float(rng.choice(habits.speeds_mps)))
        if _through([*stops, stop, home], habits)[1].sum() <= moving_s:
            stops.append(stop)

    corners, durations_s = _through([*stops, home], habits)
    if habits.resting_share == 0 and stops:
        return corners, durations_s * seconds / durations_s.sum()
    # Every third step is a rest. Most rests are short, and a few are long.
    shares = rng.dirichlet(np.full(len(stops) + 1, 0.3))
    durations_s[3::3] = shares * (seconds - durations_s.sum())
    return corners, durations_s


def _through(stops: list[tuple[Spot, float]], habits: Habits) -> tuple[list[Spot], np.ndarray]:
    """For each stop and speed: turn to it, run there, and rest for no time. At the end, turn as at the start."""
    corners = [Spot()]
    durations_s = [0.0]

    def turn_to(heading_rad: float) -> None:
        turn_rad = corners[-1].turn_to_rad(heading_rad)
        corners.append(corners[-1].offset(turn_rad=turn_rad))
        durations_s.append(abs(turn_rad) / habits.turning_radps)

    for stop, speed_mps in stops:
        x_m, y_m = stop.x_m - corners[-1].x_m, stop.y_m - corners[-1].y_m
        turn_to(math.atan2(y_m, x_m))
        corners += [corners[-1].offset(math.hypot(x_m, y_m))] * 2
        durations_s += [math.hypot(x_m, y_m) / speed_mps, 0.0]
    turn_to(0)
    return corners, np.array(durations_s)
