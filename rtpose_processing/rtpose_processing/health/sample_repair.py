"""Replaces bad samples by what the good ones around them predict.

A sample is a still part, which every loop repeats, and a moving part. The moving part fills few range bins, so the
rest of its chirp predicts it: a bad I or Q gets the value that leaves the least power in the bins where nothing moves.
"""

import numpy as np
import scipy.fft
from jaxtyping import Float32, Float64, Int64

from rtpose_core.compute.parallel import kernel, parallel_map, slices
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_processing.health.sample_statistics import ChirpValues, ValueMask
from rtpose_processing.spectra.range_doppler import CHANNELS_PER_TASK, hann

CHANNELS_FOR_SPECTRUM = 8
SPECTRUM_ROUNDS = 3
DEEPEST_NULL = 1e-5
"""A range bin counts as holding at least this share of the strongest one's power."""
MOST_UNKNOWNS = 96
"""In a chirp with more bad values than this, a burst's samples get only their still part."""


def repair_samples(values: ChirpValues, clipped: ValueMask, bursts: ValueMask) -> None:
    """Repairs `values` in place. A clipped value serves as a first guess, and one in a burst is discarded."""
    _, channels, count = values.shape
    window = np.sqrt(hann(count // 2)).astype(np.float32)
    bad = clipped | bursts

    # The bad samples blur the spectrum, so it is measured again after a few channels have been repaired with it.
    chosen = evenly_spaced(channels, CHANNELS_FOR_SPECTRUM)
    trial = np.take(values, chosen, axis=1)
    _fill_with_still_part(trial, np.take(bursts, chosen, axis=1), 0, len(chosen))
    penalty = _penalty(trial, window)
    for _ in range(SPECTRUM_ROUNDS):
        _predict(trial, np.take(bad, chosen, axis=1), 0, len(chosen), window, penalty)
        penalty = _penalty(trial, window)

    # Clipping also bends the still part, which a second round measures from the repaired values.
    rounds = 2 if (clipped & ~bursts).any() else 1

    def repair(part: slice) -> None:
        _fill_with_still_part(values, bursts, part.start, part.stop)
        for _ in range(rounds):
            _predict(values, bad, part.start, part.stop, window, penalty)

    parallel_map(repair, slices(channels, CHANNELS_PER_TASK))


def _penalty(values: ChirpValues, window: Float32[np.ndarray, " sample"]) -> Float32[np.ndarray, "part=2 lag"]:
    """The inverse of the moving part's covariance, as the rows for the I and the Q of sample 0.

    Each row is there twice, end to end, so that the row of any other sample is a slice of it.
    """
    signal = values.astype(np.float32).view(np.complex64)
    spectra = scipy.fft.fft((signal - signal.mean(axis=0)) * window)
    power = (np.abs(spectra) ** 2).mean(axis=(0, 1), dtype=np.float64)
    lags = scipy.fft.ifft(1 / (power + DEEPEST_NULL * power.max() + 1))
    lags = np.tile(lags / lags[0].real, 2)
    return np.array([lags, 1j * lags], np.complex64).view(np.float32)


@kernel
def _fill_with_still_part(values: ChirpValues, bursts: ValueMask, start: int, stop: int) -> None:
    """Gives each value in a burst its mean over the other loops, in the channels from `start` up to `stop`."""
    loops, _, count = values.shape
    for channel in range(start, stop):
        total = np.zeros(count, np.float32)
        good = np.zeros(count, np.float32)
        for loop in range(loops):
            for index in range(count):
                weight = np.float32(0) if bursts[loop, channel, index] else np.float32(1)
                total[index] += weight * np.float32(values[loop, channel, index])
                good[index] += weight
        for loop in range(loops):
            for index in range(count):
                if bursts[loop, channel, index]:
                    values[loop, channel, index] = np.rint(total[index] / max(good[index], 1))


@kernel
def _predict(
    values: ChirpValues,
    bad: ValueMask,
    start: int,
    stop: int,
    window: Float32[np.ndarray, " sample"],
    penalty: Float32[np.ndarray, "part=2 lag"],
) -> None:
    """Replaces the bad values of each chirp, in the channels from `start` up to `stop`."""
    loops, _, count = values.shape
    weights = np.repeat(window, 2)
    moving = np.empty(count, np.float32)
    places = np.empty(count + 1, np.int64)
    system = np.empty((MOST_UNKNOWNS, MOST_UNKNOWNS + 1))
    for channel in range(start, stop):
        still = np.zeros(count, np.float32)
        for loop in range(loops):
            for index in range(count):
                still[index] += np.float32(values[loop, channel, index]) / np.float32(loops)
        for loop in range(loops):
            unknowns = 0
            for index in range(count):
                if bad[loop, channel, index]:
                    places[unknowns] = index
                    unknowns += 1
            if not 0 < unknowns <= MOST_UNKNOWNS:
                continue
            chirp = values[loop, channel]
            for index in range(count):
                moving[index] = (np.float32(chirp[index]) - still[index]) * weights[index]
            _solve(moving, places[:unknowns], penalty, system)
            for unknown in range(unknowns):
                value = chirp[places[unknown]] + system[unknown, unknowns] / weights[places[unknown]]
                chirp[places[unknown]] = min(max(np.rint(value), -32768), 32767)


@kernel
def _solve(
    moving: Float32[np.ndarray, " value"],
    places: Int64[np.ndarray, " unknown"],
    penalty: Float32[np.ndarray, "part=2 lag"],
    system: Float64[np.ndarray, "row column"],
) -> None:
    """Finds the corrections at `places` that give the least penalty, and leaves them in `system[:, len(places)]`.

    The equations are symmetric and positive definite, so only their upper half is used, and no rows are swapped.
    """
    count = len(moving)
    unknowns = len(places)
    # Set up the equations, with their right side as the last column.
    for row in range(unknowns):
        sample, part = divmod(places[row], 2)
        lags = penalty[part, count - 2 * sample :]
        total = np.float32(0)
        for index in range(count):
            total += lags[index] * moving[index]
        system[row, unknowns] = -total
        for column in range(row, unknowns):
            system[row, column] = lags[places[column]]
    # Gaussian elimination.
    for pivot in range(unknowns):
        for row in range(pivot + 1, unknowns):
            factor = system[pivot, row] / system[pivot, pivot]
            target = system[row, row : unknowns + 1]
            source = system[pivot, row : unknowns + 1]
            for column in range(len(target)):
                target[column] -= factor * source[column]
    # Back substitution.
    for row in range(unknowns - 1, -1, -1):
        for column in range(row + 1, unknowns):
            system[row, unknowns] -= system[row, column] * system[column, unknowns]
        system[row, unknowns] /= system[row, row]
