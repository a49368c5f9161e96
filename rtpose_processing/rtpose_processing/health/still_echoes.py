"""The echoes that every loop of a frame repeats. They tell about the channels, free of the phases that motion adds."""

from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Bool, Complex64, Float32

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.health.sample_statistics import ChirpValues
from rtpose_processing.spectra.range_doppler import BLIND_BINS, hann

MOST_VALUES = 800_000
"""A large frame's still echoes come from only as many loops as hold this many values."""
LEAST_LOOPS = 4
NEAREST_M = 0.7
"""Nearer than this lie the board's own leakage and its housing, which every channel hears differently."""
ECHO_OVER_NOISE = 30.0


class StillEchoes(NamedTuple):
    """The calibrated range spectrum of each channel's mean chirp."""

    spectra: Complex64[np.ndarray, "channel range"]
    power: Float32[np.ndarray, "channel range"]
    noise: float
    """The power that noise alone would give a range bin."""

    def usual_power(self, channels: Bool[np.ndarray, " channel"]) -> Float32[np.ndarray, " range"]:
        """The mean of these channels, or 0 where a range bin holds no clear echo."""
        mean = self.power[channels].sum(axis=0) / max(int(np.count_nonzero(channels)), 1)
        return np.where(mean > ECHO_OVER_NOISE * self.noise, mean, np.float32(0))


class StillEchoFinder:
    """Measures the `StillEchoes` of a frame, at the ranges `ranges_m`."""

    def __init__(self, info: RadarInfo) -> None:
        loops, slots, receivers, samples = info.radar.frame_shape
        values_per_loop = 2 * slots * receivers * samples
        self._loops = min(loops, max(LEAST_LOOPS, MOST_VALUES // values_per_loop))
        correction = np.exp(-1j * info.channel_errors()).reshape(-1, samples)
        self._weights = (correction * hann(samples)).astype(np.complex64)
        ranges_m = np.arange(samples) * info.radar.chirp.range_resolution_m
        nearest_bin = max(BLIND_BINS, int(np.searchsorted(ranges_m, NEAREST_M)))
        self._bins = slice(nearest_bin, samples - BLIND_BINS)
        self.ranges_m = ranges_m[self._bins]

    def __call__(self, values: ChirpValues, chirp_noise: float) -> StillEchoes:
        """`chirp_noise` is the noise power in a range bin of one chirp."""
        loops = values[: self._loops]
        mean = np.empty(values.shape[1:], np.float32)
        _mean_of_loops(loops, mean)
        signal = mean.view(np.complex64)
        signal *= self._weights
        spectra = scipy.fft.fft(signal, overwrite_x=True)[:, self._bins]
        return StillEchoes(spectra, np.square(np.abs(spectra)), chirp_noise / len(loops))


@leaf_kernel
def _mean_of_loops(values: ChirpValues, mean: Float32[np.ndarray, "channel value"]) -> None:
    loops, channels, count = values.shape
    share = np.float32(1 / loops)
    for channel in range(channels):
        sums = mean[channel]
        for index in range(count):
            sums[index] = 0
        for loop in range(loops):
            chirp = values[loop, channel]
            for index in range(count):
                sums[index] += share * np.float32(chirp[index])
