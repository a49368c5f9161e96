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
"""The number of cells that a path is spread onto."""
OVERSAMPLING = 2
FRACTIONS = 1024
"""The spreading weights are tabulated for this many places within a cell."""
PHASES = 4096
"""The phase factors are tabulated for this many angles."""


class Paths(NamedTuple):
    """Each path leaves toward one point and returns from another: a scatterer or its mirror image.

    Points are in the radar's frame, at evenly spaced times from the start of the frame's chirps to their end.
    """

    outward_m: Float64[np.ndarray, "time path 3"]
    back_m: Float64[np.ndarray, "time path 3"]
    amplitude: Complex128[np.ndarray, " path"]

    @classmethod
    def joined(cls, parts: list["Paths"]) -> "Paths":
        return cls(
            outward_m=np.concatenate([part.outward_m for part in parts], axis=1),
            back_m=np.concatenate([part.back_m for part in parts], axis=1),
            amplitude=np.concatenate([part.amplitude for part in parts]),
        )

    def strongest(self, count: int) -> "Paths":
        kept = np.argsort(-np.abs(self.amplitude), kind="stable")[:count]
        return Paths(self.outward_m[:, kept], self.back_m[:, kept], self.amplitude[kept])


class Fmcw:
    """Renders one loop of chirps at a time, for one radar."""

    def __init__(self, radar: Radar) -> None:
        self._chirp = radar.chirp
        self._frame_shape = radar.frame_shape
        self._tx_m = radar.antennas.tx_xyz_m[radar.slot_tx]
        self._rx_m = radar.antennas.rx_xyz_m
        self._cells = OVERSAMPLING * radar.chirp.samples
        self._phasors = np.exp(2j * np.pi * (np.arange(PHASES) + 0.5) / PHASES).astype(np.complex64)

        # The weights follow the "exponential of semicircle" kernel. Offsets are in cells, from the path to each tap.
        within_cell = (np.arange(FRACTIONS) + 0.5) / FRACTIONS
        offsets = np.arange(TAPS) - (TAPS // 2 - 1) - within_cell[:, None]
        weights = np.exp(2.3 * TAPS * (np.sqrt(1 - (2 * offsets / TAPS) ** 2) - 1))
        self._weights = weights.astype(np.float32).ravel()

        # Spreading weakens the samples at the ends of a chirp by the kernel's spectrum, which is divided out again.
        from_middle = np.arange(radar.chirp.samples) - radar.chirp.samples // 2
        spectrum = (weights.ravel() * np.cos(2 * np.pi * np.outer(from_middle, offsets) / self._cells)).sum(axis=1)
        self._sample_columns = from_middle % self._cells
        self._flattening = (FRACTIONS / spectrum).astype(np.float32)

    def loop(self, paths: Paths, loop: int, fast_paths: Paths | None = None) -> Complex64[np.ndarray, "slot rx sample"]:
        """The beat signal of this loop. Between three times that are given, a point follows a parabola.

        `paths` are given at the start, the middle and the end of the frame, and `fast_paths` at those of every loop.
        """
        loops, slots, receivers, _ = self._frame_shape
        grid = np.zeros((slots, receivers, self._cells), np.complex64)
        self._spread(paths, (loop * slots + np.arange(slots)) / (loops * slots), grid)
        if fast_paths is not None:
            times = slice(2 * loop, 2 * loop + 3)
            in_loop = Paths(fast_paths.outward_m[times], fast_paths.back_m[times], fast_paths.amplitude)
            self._spread(in_loop, np.arange(slots) / slots, grid)
        signal = scipy.fft.ifft(grid, norm="forward", overwrite_x=True)
        return np.take(signal, self._sample_columns, axis=-1) * self._flattening

    def _spread(self, paths: Paths, shares: Float64[np.ndarray, " slot"], grid: np.ndarray) -> None:
        """Add the paths to the grid. Each chirp is sent at a share of the way from their first time to their last."""
        chirp = self._chirp
        middle_s = chirp.adc_start_time_s + chirp.samples // 2 / chirp.sample_rate_hz
        _spread_paths(
            outward=np.ascontiguousarray(paths.outward_m.transpose(0, 2, 1)),
            back=np.ascontiguousarray(paths.back_m.transpose(0, 2, 1)),
            amplitude=paths.amplitude.astype(np.complex64),
            tx=self._tx_m,
            rx=self._rx_m,
            moments=2 * shares - 1,
            cycles_per_m=(chirp.start_frequency_hz + chirp.slope_hz_per_s * middle_s) / LIGHT_SPEED_MPS,
            cycles_per_m2=chirp.slope_hz_per_s / 2 / LIGHT_SPEED_MPS**2,
            cells_per_m=self._cells / (2 * chirp.max_range_m),
            weights=self._weights,
            phasors=self._phasors,
            grid=grid.view(np.float32),
        )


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
    weights: np.ndarray,
    phasors: np.ndarray,
    grid: np.ndarray,
) -> None:
    """Points have the axes time, xyz and path. `moments` run from -1 to 1 over their three times.

    The grid holds each cell's real and imaginary parts side by side. Each step has a loop over the paths to itself,
    and indices are unsigned, because the compiler then uses vector instructions.
    """
    count = len(amplitude)
    cells = grid.shape[2] // 2
    outward_now = np.empty((3, count))
    back_now = np.empty((3, count))
    outward_length = np.empty(count)
    phase = np.empty(count, np.uint32)
    place = np.empty(count, np.uint32)
    for slot in range(len(tx)):
        t = moments[slot]
        start, middle, end = t * (t - 1) / 2, 1 - t * t, t * (t + 1) / 2
        for k in range(3):
            for p in range(count):
                outward_now[k, p] = start * outward[0, k, p] + middle * outward[1, k, p] + end * outward[2, k, p]
                back_now[k, p] = start * back[0, k, p] + middle * back[1, k, p] + end * back[2, k, p]

        x, y, z = tx[slot, 0], tx[slot, 1], tx[slot, 2]
        for p in range(count):
            dx, dy, dz = outward_now[0, p] - x, outward_now[1, p] - y, outward_now[2, p] - z
            outward_length[p] = np.sqrt(dx**2 + dy**2 + dz**2)

        for receiver in range(len(rx)):
            x, y, z = rx[receiver, 0], rx[receiver, 1], rx[receiver, 2]
            for p in range(count):
                dx, dy, dz = back_now[0, p] - x, back_now[1, p] - y, back_now[2, p] - z
                length = outward_length[p] + np.sqrt(dx**2 + dy**2 + dz**2)
                cycles = length * (cycles_per_m - length * cycles_per_m2)
                phase[p] = np.int32((cycles - np.floor(cycles)) * PHASES) & (PHASES - 1)
                place[p] = np.int32(min(length * cells_per_m, cells) * FRACTIONS)

            line = grid[slot, receiver]
            for p in range(count):
                cell = place[p] // np.uint32(FRACTIONS)
                if cell < 1 or cell > cells - TAPS:  # The receiver's filter stops longer paths.
                    continue
                value = amplitude[p] * phasors[phase[p]]
                first_cell = np.uint32(2 * (cell - 1))
                row = np.uint32(TAPS * (place[p] % np.uint32(FRACTIONS)))
                taps = weights[row], weights[row + 1], weights[row + 2], weights[row + 3]
                for k in range(TAPS):
                    line[first_cell + 2 * k] += taps[k] * value.real
                    line[first_cell + 2 * k + 1] += taps[k] * value.imag
