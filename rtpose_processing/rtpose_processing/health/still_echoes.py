"""The echoes that every loop of a frame repeats. They tell about the channels, free of the phases that motion adds."""

from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Bool, Complex64, Float32

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.health.sample_statistics import Values
from rtpose_processing.points.cfar import BLIND_BINS
from rtpose_processing.spectra.range_doppler import hann

MOST_VALUES = 800_000
"""A large frame's still echoes come from only as many loops as hold this many values."""
LEAST_LOOPS = 4
NEAREST_M = 0.7
"""Nearer than this lie the board's own leakage and its housing, which every channel hears differently."""
ECHO_OVER_NOISE = 30.0


class StillEchoes(NamedTuple):
    spectra: Complex64[np.ndarray, "channel range"]
    """Calibrated."""
    power: Float32[np.ndarray, "channel range"]
    noise: float

    def usual_power(self, channels: Bool[np.ndarray, " channel"]) -> Float32[np.ndarray, " range"]:
        """The mean of these channels, or 0 where a range bin holds no clear echo."""
        mean = self.power[channels].sum(axis=0) / max(int(np.count_nonzero(channels)), 1)
        return np.where(mean > ECHO_OVER_NOISE * self.noise, mean, np.float32(0))


class StillEchoFinder:
    def __init__(self, info: RadarInfo) -> None:
        loops, slots, receivers, samples = info.radar.frame_shape
        self._loops = min(loops, max(LEAST_LOOPS, MOST_VALUES // (2 * slots * receivers * samples)))
        correction = np.exp(-1j * info.channel_errors()).reshape(-1, samples)
        self._weights = (correction * hann(samples)).astype(np.complex64)
        ranges_m = np.arange(samples) * info.radar.chirp.range_resolution_m
        self._bins = slice(max(BLIND_BINS, int(np.searchsorted(ranges_m, NEAREST_M))), samples - BLIND_BINS)
        self.ranges_m = ranges_m[self._bins]

    def __call__(self, values: Values, chirp_noise: float) -> StillEchoes:
        """`chirp_noise` is the power in a range bin of one chirp."""
        loops = values[: self._loops]
        mean = np.empty(values.shape[1:], np.float32)
        _mean_of_loops(loops, mean)
        signal = mean.view(np.complex64)
        signal *= self._weights
        spectra = scipy.fft.fft(signal, overwrite_x=True)[:, self._bins]
        return StillEchoes(spectra, np.square(np.abs(spectra)), chirp_noise / len(loops))


@leaf_kernel
def _mean_of_loops(values: np.ndarray, mean: np.ndarray) -> None:
    loops, channels, count = values.shape
    share = np.float32(1 / loops)
    for channel in range(channels):
        sums = mean[channel]
        for n in range(count):
            sums[n] = 0
        for loop in range(loops):
            chirp = values[loop, channel]
            for n in range(count):
                sums[n] += share * np.float32(chirp[n])
