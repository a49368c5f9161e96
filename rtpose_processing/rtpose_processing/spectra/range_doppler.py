"""Calibration, then the range and Doppler transforms."""

import threading
from collections.abc import Iterator

import numpy as np
from jaxtyping import Complex64, Float32, Float64, Int16, Int32

from rtpose_core.compute.large_buffers import empty_aligned
from rtpose_core.compute.parallel import leaf_kernel, parallel_map, slices
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.spectra.fourier import transform_channels
from rtpose_processing.spectra.transposing import transpose

Cube = Complex64[np.ndarray, "channel range doppler"]

CHANNELS_PER_TASK = 48
CHANNELS_AT_ONCE = 6
"""Few enough to stay in a core's own cache from conversion to the end of both transforms."""
ROW_PADDING = 8
"""Without it, the values in a column of chirps would compete for the same sets of the cache."""
BLIND_BINS = 4
"""This many range bins at each end hold only the board's own leakage and the edge of its filter."""


def hann(length: int) -> Float64[np.ndarray, " n"]:
    """A Hann window without zeros at its ends, as MATLAB's `hanning` gives it."""
    return np.hanning(length + 2)[1:-1]


class _Buffers(threading.local):
    """Each thread gets its own arrays, and keeps them from frame to frame. Pages that it never writes cost nothing."""

    def __init__(self, channels: int, samples: int, range_bins: int, loops: int) -> None:
        self.chirps = empty_aligned((loops, samples + ROW_PADDING), np.complex64)
        self.signals = empty_aligned((CHANNELS_AT_ONCE, range_bins, loops), np.complex64)
        self.signals[:, samples:] = 0
        self.cube: Cube = empty_aligned((channels, range_bins, loops), np.complex64)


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
        self._buffers = _Buffers(slots * receivers, samples, range_bins, loops)
        self.tasks = slices(slots * receivers, CHANNELS_PER_TASK)
        """The channels that each thread takes at a time."""

    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> Cube:
        """The result is overwritten by this thread's next call."""
        cube = self.buffer()
        parallel_map(lambda channels: list(self.fill(cube, samples, channels)), self.tasks)
        return cube

    def buffer(self) -> Cube:
        """This thread's own cube."""
        return self._buffers.cube

    def fill(self, cube: Cube, samples: Int16[np.ndarray, "loop slot rx sample 2"], channels: slice) -> Iterator[Cube]:
        """Fills these channels of the cube, a few at a time, and yields each part while it is still in the cache."""
        self._radar.check_frame(samples)
        chirp = self._radar.chirp
        # Each pair of I and Q is read as one 32-bit word, which lets the compiler use vector instructions.
        words = np.ascontiguousarray(samples).view(np.int32).reshape(chirp.loops, -1, chirp.samples)
        # Numba would compile the kernel twice if it met both writable and read-only arrays.
        words.flags.writeable = False
        chirps = self._buffers.chirps
        for first in range(channels.start, channels.stop, CHANNELS_AT_ONCE):
            part = cube[first : min(first + CHANNELS_AT_ONCE, channels.stop)]
            signals = self._buffers.signals[: len(part)]
            _calibrate(words, first, self.correction, self.range_window, self.loop_weights, chirps, signals)
            transform_channels(signals, part)
            yield part


@leaf_kernel
def _calibrate(
    words: Int32[np.ndarray, "loop channel sample"],
    first_channel: int,
    correction: Float32[np.ndarray, "channel 2 sample"],
    range_window: Float32[np.ndarray, " sample"],
    loop_weights: Complex64[np.ndarray, " loop"],
    chirps: Complex64[np.ndarray, "loop padded_sample"],
    out: Complex64[np.ndarray, "part_channel sample loop"],
) -> None:
    """Correct each channel, remove each chirp's mean, apply both windows, and put loops innermost.

    `chirps` holds one channel before it is transposed.
    """
    loops, _, samples = words.shape
    for index in range(len(out)):
        channel = first_channel + index
        cos = correction[channel, 0]
        sin = correction[channel, 1]
        for loop in range(loops):
            raw = words[loop, channel]
            chirp = chirps[loop]
            total_real = total_imag = np.float32(0)
            for sample in range(samples):
                i = np.float32(np.int16(raw[sample]))
                q = np.float32(np.int16(raw[sample] >> 16))
                total_real += i * cos[sample] - q * sin[sample]
                total_imag += i * sin[sample] + q * cos[sample]
            mean_real = total_real / np.float32(samples)
            mean_imag = total_imag / np.float32(samples)
            weight = loop_weights[loop]
            for sample in range(samples):
                i = np.float32(np.int16(raw[sample]))
                q = np.float32(np.int16(raw[sample] >> 16))
                real = (i * cos[sample] - q * sin[sample] - mean_real) * range_window[sample]
                imag = (i * sin[sample] + q * cos[sample] - mean_imag) * range_window[sample]
                chirp[sample] = complex(real, imag) * weight
        transpose(chirps, out[index], samples)
