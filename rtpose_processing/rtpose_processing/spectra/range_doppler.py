"""Calibration, then the range and Doppler transforms."""

import threading

import numpy as np
import scipy.fft
from jaxtyping import Complex64, Float64, Int16

from rtpose_core.compute.parallel import kernel, parallel_map, slices
from rtpose_core.rig.radar import RadarInfo

CHANNELS_PER_TASK = 4
"""Few enough to stay in a core's own cache from conversion to the end of both transforms."""


def hann(length: int) -> Float64[np.ndarray, " n"]:
    """Without zero ends, as MATLAB's `hanning`."""
    return np.hanning(length + 2)[1:-1]


class RangeDoppler:
    """An echo of amplitude A ADC counts comes out as A. Zero speed is bin `loops // 2`."""

    def __init__(self, info: RadarInfo, *, range_bins: int | None = None, taper_doppler: bool = True) -> None:
        self._radar = info.radar
        loops, slots, receivers, samples = info.radar.frame_shape
        range_bins = range_bins or samples
        self.ranges_m = np.arange(range_bins) * info.radar.chirp.max_range_m / range_bins

        loop = np.arange(loops)
        # The periodic form leaks a still echo into exactly one bin on each side, which CFAR can undo.
        doppler_window = 0.5 - 0.5 * np.cos(2 * np.pi * loop / loops) if taper_doppler else np.ones(loops)
        self.unscaled_gain = float(hann(samples).sum() * doppler_window.sum())
        shift = np.exp(2j * np.pi * loop * (loops // 2) / loops)
        self.loop_weights = (doppler_window * shift / self.unscaled_gain).astype(np.complex64)
        self.range_window = hann(samples).astype(np.float32)
        correction = np.exp(-1j * info.channel_errors()).reshape(-1, samples)
        self.correction = np.stack([correction.real, correction.imag], axis=1).astype(np.float32)
        self._cube_shape, self._buffers = (slots * receivers, range_bins, loops), threading.local()

    def __call__(
        self, samples: Int16[np.ndarray, "loop slot rx sample 2"]
    ) -> Complex64[np.ndarray, "channel range doppler"]:
        """The result is overwritten by this thread's next call."""
        self._radar.check_frame(samples)
        loops, *_, count = self._radar.frame_shape
        # Each I/Q pair as one word, so that the conversion vectorises. Read-only always: one signature.
        words = np.ascontiguousarray(samples).view(np.int32).reshape(loops, -1, count)
        words.flags.writeable = False
        if not hasattr(self._buffers, "cube"):
            self._buffers.cube = np.empty(self._cube_shape, np.complex64)
        cube = self._buffers.cube

        def transform(channels: slice) -> None:
            part = cube[channels]
            _calibrate(words, channels.start, self.correction, self.range_window, self.loop_weights, part)
            spectrum = scipy.fft.fft2(part, overwrite_x=True)
            if not np.may_share_memory(spectrum, part):  # SciPy works in place when it can, but does not promise to
                part[...] = spectrum

        parallel_map(transform, slices(len(cube), CHANNELS_PER_TASK))
        return cube


@kernel
def _calibrate(
    words: np.ndarray,
    first_channel: int,
    correction: np.ndarray,
    range_window: np.ndarray,
    loop_weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Correct each channel, remove each chirp's mean, apply both windows, and put loops innermost."""
    loops, _, samples = words.shape
    real, imag = np.empty(samples, np.float32), np.empty(samples, np.float32)
    tile = np.empty((loops, samples + 8), np.complex64)  # padded, or its columns would share cache sets
    for c in range(len(out)):
        channel = first_channel + c
        cos, sin = correction[channel, 0], correction[channel, 1]
        for loop in range(loops):
            mean_real = mean_imag = np.float32(0)
            for n in range(samples):
                word = words[loop, channel, n]
                i, q = np.float32(np.int16(word)), np.float32(np.int16(word >> 16))
                real[n], imag[n] = i * cos[n] - q * sin[n], i * sin[n] + q * cos[n]
                mean_real += real[n]
                mean_imag += imag[n]
            mean_real /= np.float32(samples)
            mean_imag /= np.float32(samples)
            weight = loop_weights[loop]
            for n in range(samples):
                a, b = (real[n] - mean_real) * range_window[n], (imag[n] - mean_imag) * range_window[n]
                tile[loop, n] = np.complex64(complex(a, b)) * weight
        for n in range(samples):
            for loop in range(loops):
                out[c, n, loop] = tile[loop, n]
        out[c, samples:] = 0
