"""Smooth functions of time, from which motion is made."""

import numpy as np
from jaxtyping import Float64

Signal = Float64[np.ndarray, " time"]
WAVES_IN_NOISE = 4


class Period:
    """The sample times of one period, both ends included, and random signals that repeat with it."""

    def __init__(self, rng: np.random.Generator, seconds: float, rate_hz: float) -> None:
        self._rng = rng
        self.seconds = seconds
        self.time_s = np.linspace(0, seconds, round(seconds * rate_hz) + 1)
        self._share = self.time_s / seconds

    def noise(self, top_hz: float) -> Signal:
        """Smooth noise of about unit size, with no frequency above `top_hz`."""
        most_cycles = max(2, round(top_hz * self.seconds))
        cycles = self._rng.integers(1, most_cycles, WAVES_IN_NOISE, endpoint=True)
        starts = self._rng.random(WAVES_IN_NOISE)
        phases = 2 * np.pi * (np.outer(cycles, self._share) + starts[:, None])
        return np.sin(phases).sum(axis=0) / np.sqrt(2)

    def noises(self, top_hz: float, count: int) -> Float64[np.ndarray, "count time"]:
        return np.array([self.noise(top_hz) for _ in range(count)])

    def phase(self, hz: float) -> Signal:
        """An angle in radians that turns at about `hz`, and completes a whole number of turns in the period."""
        return 2 * np.pi * (repeating_hz(hz, self.seconds) * self.time_s + self._rng.random())


def repeating_hz(hz: float, seconds: float) -> float:
    """The frequency nearest to `hz` that completes a whole number of cycles, at least one, in this time."""
    return max(1, round(hz * seconds)) / seconds


def ramp(x: np.ndarray, start: float, stop: float) -> np.ndarray:
    """Rises smoothly from 0 where `x` is `start` to 1 where it is `stop`."""
    share = np.clip((x - start) / (stop - start), 0, 1)
    return share * share * (3 - 2 * share)


def soft_positive(x: np.ndarray, width: float) -> np.ndarray:
    """max(x, 0) with its corner rounded over `width` to each side. A corner in a position is a jump in speed."""
    in_corner = np.clip(x + width, 0, 2 * width)
    return in_corner**2 / (4 * width) + np.maximum(x - width, 0)


def blurred(values: Float64[np.ndarray, "row time"], half_width: int) -> Float64[np.ndarray, "row time"]:
    """Each row averaged over a Hann window that reaches `half_width` samples to each side."""
    window = np.hanning(2 * half_width + 1)
    count = values.shape[1]
    padded = values[:, np.arange(-half_width, count + half_width).clip(0, count - 1)]
    return np.array([np.convolve(row, window / window.sum(), mode="valid") for row in padded])
