"""Calibration, then the range and Doppler transforms."""

import threading

import numpy as np
import scipy.fft
from jaxtyping import Complex64, Float32, Float64, Int16, Int32

from rtpose_core.compute.parallel import kernel, parallel_map, slices
from rtpose_core.rig.radar import RadarInfo

CHANNELS_PER_TASK = 4
"""Few enough to stay in a core's own cache from conversion to the end of both transforms."""
BLIND_BINS = 4
"""This many range bins at each end hold only the board's own leakage and the edge of its filter."""


def hann(length: int) -> Float64[np.ndarray, " n"]:
    """A Hann window without zeros at its ends, as MATLAB's `hanning` gives it."""
    return np.hanning(length + 2)[1:-1]


class RangeDoppler:
    """Turns a frame of ADC into a calibrated range-Doppler spectrum for each channel.

    A channel is one transmitter with one receiver. An echo with an amplitude of A ADC counts comes out as A, and zero
    speed is Doppler bin `loops // 2`.
    """

    def __init__(self, info: RadarInfo, *, range_bins: int | None = None, taper_doppler: bool = True) -> None:
        """With more `range_bins` than a chirp has samples, the chirp is padded with zeros."""
        self._radar = info.radar
        loops, slots, receivers, samples = info.radar.frame_shape
        range_bins = range_bins or samples
        self.ranges_m = np.arange(range_bins) * info.radar.chirp.max_range_m / range_bins

        loop = np.arange(loops)
        # The periodic Hann window leaks a still echo into exactly one bin on each side, which CFAR can undo.
        doppler_window = 0.5 - 0.5 * np.cos(2 * np.pi * loop / loops) if taper_doppler else np.ones(loops)
        self.unscaled_gain = float(hann(samples).sum() * doppler_window.sum())
        """The gain that the two windowed transforms would have. `loop_weights` divides it out."""
        # This phase ramp does the work of `fftshift`, and saves a copy of the result.
        shift = np.exp(2j * np.pi * loop * (loops // 2) / loops)
        self.loop_weights = (doppler_window * shift / self.unscaled_gain).astype(np.complex64)
        self.range_window = hann(samples).astype(np.float32)
        correction = np.exp(-1j * info.channel_errors()).reshape(-1, samples)
        self.correction = np.stack([correction.real, correction.imag], axis=1).astype(np.float32)
        """The calibration's factors, with the axes (channel, real or imaginary, sample)."""
        self._cube_shape = (slots * receivers, range_bins, loops)
        self._buffers = threading.local()

    def __call__(
        self, samples: Int16[np.ndarray, "loop slot rx sample 2"]
    ) -> Complex64[np.ndarray, "channel range doppler"]:
        """The result is overwritten by this thread's next call."""
        self._radar.check_frame(samples)
        chirp = self._radar.chirp
        # Each pair of I and Q is read as one 32-bit word, which lets the compiler use vector instructions.
        words = np.ascontiguousarray(samples).view(np.int32).reshape(chirp.loops, -1, chirp.samples)
        # Numba would compile the kernel twice if it met both writable and read-only arrays.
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
    words: Int32[np.ndarray, "loop channel sample"],
    first_channel: int,
    correction: Float32[np.ndarray, "channel 2 sample"],
    range_window: Float32[np.ndarray, " sample"],
    loop_weights: Complex64[np.ndarray, " loop"],
    out: Complex64[np.ndarray, "task_channel range loop"],
) -> None:
    """Correct each channel, remove each chirp's mean, apply both windows, and put loops innermost."""
    loops, _, samples = words.shape
    real = np.empty(samples, np.float32)
    imag = np.empty(samples, np.float32)
    # One channel, before it is transposed. Its rows are padded, or its columns would compete for the same cache sets.
    tile = np.empty((loops, samples + 8), np.complex64)
    for index in range(len(out)):
        channel = first_channel + index
        cos, sin = correction[channel, 0], correction[channel, 1]
        for loop in range(loops):
            mean_real = mean_imag = np.float32(0)
            for sample in range(samples):
                word = words[loop, channel, sample]
                i = np.float32(np.int16(word))
                q = np.float32(np.int16(word >> 16))
                real[sample], imag[sample] = i * cos[sample] - q * sin[sample], i * sin[sample] + q * cos[sample]
                mean_real += real[sample]
                mean_imag += imag[sample]
            mean_real /= np.float32(samples)
            mean_imag /= np.float32(samples)
            weight = loop_weights[loop]
            for sample in range(samples):
                windowed_real = (real[sample] - mean_real) * range_window[sample]
                windowed_imag = (imag[sample] - mean_imag) * range_window[sample]
                tile[loop, sample] = np.complex64(complex(windowed_real, windowed_imag)) * weight
        for sample in range(samples):
            for loop in range(loops):
                out[index, sample, loop] = tile[loop, sample]
        out[index, samples:] = 0
