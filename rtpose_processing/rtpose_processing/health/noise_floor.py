"""The noise under the echoes, in a sample of a frame's chirps."""

from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Bool, Float32, Int64

from rtpose_processing.health.sample_statistics import GOLDEN_RATIO, LEAST_SIGMA, ChirpValues

CHIRPS = 64
QUARTILE_IN_MEANS = 0.288
"""The lower quartile of the power of Gaussian noise, as a share of its mean."""
SIDELOBES = 1e-6
"""The share of an echo's power that the window spreads over all range bins."""
QUIET_SHARE = 0.04
"""The noise at this quantile of the chirps is taken to be free of interference."""


class NoiseFloor(NamedTuple):
    """The noise in `CHIRPS` chirps, which are scattered over a frame's loops and channels."""

    channel: Int64[np.ndarray, " chirp"]
    power: Float32[np.ndarray, " chirp"]
    """The noise power in one range bin."""

    @classmethod
    def of(cls, values: ChirpValues, window: Float32[np.ndarray, " sample"]) -> "NoiseFloor":
        loops, channels, _ = values.shape
        index = np.arange(CHIRPS)
        loop = 1 + index * (loops - 1) // CHIRPS
        channel = (index * GOLDEN_RATIO % 1 * channels).astype(np.int64)
        # The step from the loop before is free of still echoes.
        steps = np.subtract(values[loop, channel], values[loop - 1, channel], dtype=np.float32)
        spectra = scipy.fft.fft(steps.view(np.complex64) * window, overwrite_x=True)
        power = np.sort(np.square(np.abs(spectra)), axis=1)
        # The lower quartile lies under all that moves. A step holds the noise of two chirps.
        floors = power[:, power.shape[1] // 4] / QUARTILE_IN_MEANS / 2
        least = max(LEAST_SIGMA**2 * float(window @ window), SIDELOBES * float(power.max()))
        return cls(channel, np.maximum(floors, least))

    @property
    def usual(self) -> float:
        """The median power."""
        return float(np.sort(self.power)[CHIRPS // 2])

    def rise_db(self, live: Bool[np.ndarray, " channel"]) -> float:
        """How far the mean lies above the quietest chirps. A receiver's own noise is the same in all."""
        power = np.sort(self.power[live[self.channel]])
        if len(power) == 0:
            return 0.0
        quiet = power[int(QUIET_SHARE * len(power))]
        return float(10 * np.log10(power.mean() / quiet))
