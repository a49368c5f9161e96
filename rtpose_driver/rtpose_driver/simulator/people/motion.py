"""One person's joints over time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float64
from scipy.interpolate import BSpline, make_interp_spline

from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.geometry import Block

SAMPLE_RATE_HZ = 60.0
FEWEST_SAMPLES = 4
"""A cubic spline needs this many."""
HALF_CHAIR_M = (0.05, 0.2)
"""The least and the usual half width of a plain chair."""
CHAIR_GAP_M = 0.01


@dataclass(frozen=True)
class Motion:
    """Samples in metres, z up, with the floor at 0. A motion that does not repeat plays back and forth."""

    action: str
    samples: Float64[np.ndarray, "time 15 3"]
    repeats: bool = False
    seat_m: Float64[np.ndarray, "3"] | None = None
    """The middle of the seat of a plain chair that this motion needs."""
    subject: str | None = None
    furniture: tuple[Block, ...] = ()
    """The seats and beds that this motion needs, where they have a shape of their own."""

    @property
    def seconds(self) -> float:
        return (len(self.samples) - 1) / SAMPLE_RATE_HZ

    @cached_property
    def _spline(self) -> BSpline:
        return make_interp_spline(np.arange(len(self.samples)) / SAMPLE_RATE_HZ, self.samples, check_finite=False)

    def _own_time(self, time_s: np.ndarray) -> np.ndarray:
        """The time within the samples."""
        if self.repeats:
            return time_s % self.seconds
        return self.seconds - np.abs(time_s % (2 * self.seconds) - self.seconds)

    def joints(self, time_s: Float64[np.ndarray, " time"]) -> Float64[np.ndarray, "time 15 3"]:
        """The joints at any times. They are smooth enough to give Doppler."""
        return self._spline(self._own_time(time_s))

    def nearest_samples(self, time_s: Float64[np.ndarray, " time"]) -> Float64[np.ndarray, "time 15 3"]:
        """Roughly where the joints are. This is cheaper than `joints`."""
        return self.samples[np.rint(self._own_time(time_s) * SAMPLE_RATE_HZ).astype(int)]

    def floor_track(self, time_s: Float64[np.ndarray, " time"]) -> Float64[np.ndarray, "time 2"]:
        """Roughly where the pelvis is."""
        return self.nearest_samples(time_s)[:, Joint.PELVIS, :2]

    @cached_property
    def chair_m(self) -> Float64[np.ndarray, "2 3"] | None:
        """The low and the high corner of a square chair under `seat_m`. It is narrower if a foot would hit it."""
        if self.seat_m is None:
            return None
        x_m, y_m, height_m = self.seat_m
        below_seat_m = self.samples[self.samples[..., 2] < height_m]
        nearest_m = np.abs(below_seat_m[:, :2] - [x_m, y_m]).max(axis=1).min(initial=np.inf)
        half_m = np.clip(nearest_m - CHAIR_GAP_M, *HALF_CHAIR_M)
        return np.array([[x_m - half_m, y_m - half_m, 0], [x_m + half_m, y_m + half_m, height_m]])

    def all_furniture(self) -> tuple[Block, ...]:
        """The furniture and the chair."""
        if self.chair_m is None:
            return self.furniture
        return (*self.furniture, Block.between(*self.chair_m))

    def furniture_outline_m(self) -> Float64[np.ndarray, "point 3"]:
        """Points that cover the floor plan of all the furniture."""
        return np.vstack([np.empty((0, 3)), *(block.outline_m() for block in self.all_furniture())])

    def moved(self, matrix: Float64[np.ndarray, "4 4"]) -> "Motion":
        """The person and their furniture, shifted and turned about the vertical."""
        seat_m = None if self.seat_m is None else transformed(matrix, self.seat_m)
        furniture = tuple(block.moved(matrix) for block in self.furniture)
        return replace(self, samples=transformed(matrix, self.samples), seat_m=seat_m, furniture=furniture)

    def scaled_furniture(self, factor: float) -> "Motion":
        """The same samples, with the chair and the other furniture scaled about the origin."""
        seat_m = None if self.seat_m is None else self.seat_m * factor
        return replace(self, seat_m=seat_m, furniture=tuple(block.scaled(factor) for block in self.furniture))
