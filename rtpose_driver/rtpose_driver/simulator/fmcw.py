"""Turns propagation paths into the beat signal of an FMCW radar whose transmitters take turns.

Each path's length is exact for every antenna pair and every chirp, so near-field curvature, range walk and
acceleration all appear. The sum over paths is a non-uniform FFT: each is spread onto four cells of a finer
range grid, and one inverse FFT a chirp gives its samples, to about one part in a thousand.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Complex64, Complex128, Float64

from rtpose_core.compute.parallel import kernel
from rtpose_core.rig.radar import LIGHT_SPEED_MPS, Radar

TAPS = 4
OVERSAMPLING = 2
FRACTIONS = 1024
PHASES = 4096


class Paths(NamedTuple):
    """Each path leaves toward one point and returns from another: a scatterer or its mirror image.

    Points are in the radar's frame, at the start, the middle and the end of the frame's chirps.
    """

    outward_m: Float64[np.ndarray, "time=3 path 3"]
    back_m: Float64[np.ndarray, "time=3 path 3"]
    amplitude: Complex128[np.ndarray, " path"]


class Fmcw:
    def __init__(self, radar: Radar) -> None:
        self._chirp, self._shape = radar.chirp, radar.frame_shape
        self._tx, self._rx = radar.antennas.tx_xyz_m[radar.slot_tx], radar.antennas.rx_xyz_m
        samples = radar.chirp.samples
        self._cells = OVERSAMPLING * samples
        offsets = np.arange(TAPS) - (TAPS // 2 - 1) - (np.arange(FRACTIONS)[:, None] + 0.5) / FRACTIONS
        spread = np.exp(2.3 * TAPS * (np.sqrt(1 - (2 * offsets / TAPS) ** 2) - 1))
        self._spread = spread.astype(np.float32).ravel()
        self._phasors = np.exp(2j * np.pi * (np.arange(PHASES) + 0.5) / PHASES).astype(np.complex64)
        centred = np.arange(samples) - samples // 2
        response = (spread.ravel() * np.cos(2 * np.pi * np.outer(centred, offsets) / self._cells)).sum(axis=1)
        self._columns, self._flatten = centred % self._cells, (FRACTIONS / response).astype(np.float32)

    def loop(self, paths: Paths, loop: int) -> Complex64[np.ndarray, "slot rx sample"]:
        chirp, (loops, slots, receivers, _) = self._chirp, self._shape
        # From -1 at the start of the frame to 1 at its end.
        moments = 2 * (loop * slots + np.arange(slots)) / (loops * slots) - 1
        middle_s = chirp.adc_start_time_s + chirp.samples // 2 / chirp.sample_rate_hz
        grid = np.zeros((slots, receivers, self._cells), np.complex64)
        _spread_paths(
            np.ascontiguousarray(paths.outward_m.transpose(0, 2, 1)),
            np.ascontiguousarray(paths.back_m.transpose(0, 2, 1)),
            paths.amplitude.astype(np.complex64),
            self._tx,
            self._rx,
            moments,
            (chirp.start_frequency_hz + chirp.slope_hz_per_s * middle_s) / LIGHT_SPEED_MPS,
            chirp.slope_hz_per_s / 2 / LIGHT_SPEED_MPS**2,
            self._cells / (2 * chirp.max_range_m),
            self._spread,
            self._phasors,
            grid.view(np.float32),
        )
        signal = scipy.fft.ifft(grid, norm="forward", overwrite_x=True)
        return np.take(signal, self._columns, axis=-1) * self._flatten


@kernel
def _spread_paths(
    outward: np.ndarray,
    back: np.ndarray,
    amplitude: np.ndarray,
    tx: np.ndarray,
    rx: np.ndarray,
    moments: np.ndarray,
    cycles_per_m: float,
    cycles_per_m2: float,
    cells_per_m: float,
    spread: np.ndarray,
    phasors: np.ndarray,
    grid: np.ndarray,
) -> None:
    count, cells = len(amplitude), grid.shape[2] // 2
    there, here, sent = np.empty((3, count)), np.empty((3, count)), np.empty(count)
    phase, place = np.empty(count, np.uint32), np.empty(count, np.uint32)
    for slot in range(len(tx)):
        t = moments[slot]
        start, middle, end = t * (t - 1) / 2, 1 - t * t, t * (t + 1) / 2
        for k in range(3):
            for p in range(count):
                there[k, p] = start * outward[0, k, p] + middle * outward[1, k, p] + end * outward[2, k, p]
                here[k, p] = start * back[0, k, p] + middle * back[1, k, p] + end * back[2, k, p]
        x, y, z = tx[slot, 0], tx[slot, 1], tx[slot, 2]
        for p in range(count):
            sent[p] = np.sqrt((there[0, p] - x) ** 2 + (there[1, p] - y) ** 2 + (there[2, p] - z) ** 2)
        for r in range(len(rx)):
            x, y, z = rx[r, 0], rx[r, 1], rx[r, 2]
            for p in range(count):
                length = sent[p] + np.sqrt((here[0, p] - x) ** 2 + (here[1, p] - y) ** 2 + (here[2, p] - z) ** 2)
                cycles = length * (cycles_per_m - length * cycles_per_m2)
                phase[p] = np.int32((cycles - np.floor(cycles)) * PHASES) & (PHASES - 1)
                place[p] = np.int32(min(length * cells_per_m, cells) * FRACTIONS)
            line = grid[slot, r]
            for p in range(count):
                cell, fraction = place[p] // np.uint32(FRACTIONS), place[p] % np.uint32(FRACTIONS)
                if cell < 1 or cell > cells - TAPS:  # the receiver's filter stops longer paths
                    continue
                value = amplitude[p] * phasors[phase[p]]
                at, tap = np.uint32(2 * (cell - 1)), np.uint32(TAPS * fraction)
                weights = spread[tap], spread[tap + 1], spread[tap + 2], spread[tap + 3]
                for k in range(TAPS):
                    line[at + 2 * k] += weights[k] * value.real
                    line[at + 2 * k + 1] += weights[k] * value.imag
