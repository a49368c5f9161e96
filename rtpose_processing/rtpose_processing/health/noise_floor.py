"""The noise under the echoes, in a sample of a frame's chirps."""

from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Bool, Float32, Int64

from rtpose_processing.health.sample_statistics import GOLDEN_RATIO, LEAST_SIGMA, Values

CHIRPS = 64
QUARTILE_IN_MEANS = 0.288
"""Of the power of Gaussian noise."""
SIDELOBES = 1e-6
"""The share of an echo's power that the window spreads over all range bins."""
QUIET_SHARE = 0.04


class NoiseFloor(NamedTuple):
    channel: Int64[np.ndarray, " chirp"]
    power: Float32[np.ndarray, " chirp"]
    """In a range bin."""

    @classmethod
    def of(cls, values: Values, window: Float32[np.ndarray, " sample"]) -> "NoiseFloor":
        loops, channels, _ = values.shape
        turn = np.arange(CHIRPS)
        loop = 1 + turn * (loops - 1) // CHIRPS
        channel = (turn * GOLDEN_RATIO % 1 * channels).astype(np.int64)
        steps = np.subtract(values[loop, channel], values[loop - 1, channel], dtype=np.float32)
        spectra = scipy.fft.fft(steps.view(np.complex64) * window, overwrite_x=True)
        power = np.sort(np.square(np.abs(spectra)), axis=1)
        # The lower quartile lies under all that moves. A step holds the noise of two chirps.
        floors = power[:, power.shape[1] // 4] / QUARTILE_IN_MEANS / 2
        least = max(LEAST_SIGMA**2 * float(window @ window), SIDELOBES * float(power.max()))
        return cls(channel, np.maximum(floors, least))

    @property
    def usual(self) -> float:
        return float(np.sort(self.power)[CHIRPS // 2])

    def rise_db(self, live: Bool[np.ndarray, " channel"]) -> float:
        """How far the mean lies above the quietest chirps. A receiver's own noise is the same in all."""
        power = np.sort(self.power[live[self.channel]])
        if not len(power):
            return 0.0
        return float(10 * np.log10(power.mean() / power[int(QUIET_SHARE * len(power))]))
