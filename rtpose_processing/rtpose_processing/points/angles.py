"""Directions of the echoes in chosen range-Doppler cells.

Azimuth comes from the peaks of the array's longest row. Elevation comes from the phases of all rows at that
azimuth, which places one echo far more finely than the array's broad, ambiguous elevation beam does.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Complex64, Float64, Int64

from rtpose_core.compute.parallel import kernel, leaf_kernel, parallel_map, slices
from rtpose_processing.spectra.aperture import Aperture, VirtualArray, fill_elements

CELLS_PER_TASK = 128
MAX_PEAKS_PER_CELL = 8
KAISER_BETA = 4.0
AZIMUTH_RANGE = 0.01
"""Peaks under this share of a cell's strongest may be its sidelobes, which the taper holds near 0.001."""
NEIGHBOUR_LEAK = np.array([0.3, 0.04, 2e-3, 4e-4, 1e-4, 4e-5, 2e-5, 1e-5])
"""A peak under this share of the same beam 1, 2, ... bins away in range or Doppler is that echo's skirt."""
ELEVATIONS = 129
LEAST_ROW_FOR_FLOOR = 16
"""In a shorter row, one or two echoes fill most beams, so the median beam says nothing about the floor."""


class Peaks(NamedTuple):
    cell: Int64[np.ndarray, " peak"]
    range_bin: Float64[np.ndarray, " peak"]
    doppler_bin: Int64[np.ndarray, " peak"]
    u: Float64[np.ndarray, " peak"]
    w: Float64[np.ndarray, " peak"]
    coherence: Float64[np.ndarray, " peak"]
    power: Float64[np.ndarray, " peak"]


class _Rows(NamedTuple):
    azimuth: Int64[np.ndarray, " element"]
    start: Int64[np.ndarray, " row+1"]
    taper: Float64[np.ndarray, " element"]
    """Each row's sums to one."""
    w: Float64[np.ndarray, " elevation"]
    steering: Complex64[np.ndarray, "row elevation"]


class AngleFinder:
    def __init__(self, array: VirtualArray, aperture: Aperture, threshold_db: float) -> None:
        self._array, self._aperture, self._threshold = array, aperture, 10 ** (threshold_db / 10)
        lengths = np.diff(array.row_start)
        longest = int(lengths.argmax())
        self._row = slice(*array.row_start[longest : longest + 2])
        self._places = array.azimuth[self._row]
        self._threshold *= len(self._places) >= LEAST_ROW_FOR_FLOOR
        self._beams = max(64, 2 ** int(np.ceil(np.log2(2.5 * (self._places[-1] + 1)))))

        taper = np.repeat(1 / lengths, lengths)
        window = np.kaiser(np.ptp(self._places) + 1, KAISER_BETA)[self._places - self._places[0]]
        taper[self._row] = window / window.sum()
        self._taper = taper[self._row, None].astype(np.float32)
        shares = np.bincount(array.element_of_channel)[self._row]
        self.noise_gain = float(1 / (taper[self._row] ** 2 / shares).sum())
        """How much a beam lowers one channel's noise power."""

        # An array with one row cannot tell elevations apart, and the others only within one period.
        limit = min(1.0, np.pi / abs(array.step_rad))
        w = np.linspace(-limit, limit, ELEVATIONS) if len(lengths) > 1 else np.zeros(1)
        steering = np.exp(-1j * array.step_rad * np.outer(array.row_elevation, w)) * np.sqrt(lengths)[:, None]
        self._rows = _Rows(array.azimuth, array.row_start, taper, w, steering.astype(np.complex64))

    def __call__(
        self,
        cube: Complex64[np.ndarray, "channel range doppler"],
        range_bin: Int64[np.ndarray, " cell"],
        doppler_bin: Int64[np.ndarray, " cell"],
    ) -> Peaks:
        count, elements = len(range_bin), len(self._array.azimuth)
        signals = np.empty((count, elements), np.complex64)
        unwrapped = np.empty(count, np.int64)
        # The last line stays zero, and stands for every cell that was not chosen.
        power = np.zeros((count + 1, self._beams), np.float32)
        line_of = np.full(cube.shape[1:], count)
        line_of[range_bin, doppler_bin] = np.arange(count)

        def form_beams(part: slice) -> None:
            planes = np.empty((elements, 2, part.stop - part.start), np.float32)
            unwrapped[part] = fill_elements(self._aperture, cube, range_bin[part], doppler_bin[part], planes)
            signals[part].real, signals[part].imag = planes[:, 0].T, planes[:, 1].T
            row = np.zeros((planes.shape[-1], self._beams), np.complex64)
            row[:, self._places] = signals[part, self._row] * self._taper.T
            beams = scipy.fft.fft(row, overwrite_x=True)
            power[part] = beams.real**2 + beams.imag**2
            if len(self._places) == 1:  # every beam is the same, so the echo is put straight ahead
                power[part, 1:] = 0

        def find(part: slice) -> np.ndarray:
            floor = self._threshold * np.sort(power[part, ::4], axis=1)[:, self._beams // 8]
            return _peaks(self._rows, signals, power, floor, line_of, range_bin, doppler_bin, part.start)

        parts = slices(count, CELLS_PER_TASK)
        parallel_map(form_beams, parts)
        cell, offset, step_rad, *rest = np.concatenate([np.empty((0, 6)), *parallel_map(find, parts)]).T
        cell = cell.astype(np.int64)
        return Peaks(cell, range_bin[cell] + offset, unwrapped[cell], -step_rad / self._array.step_rad, *rest)


@kernel
def _peaks(
    rows: _Rows,
    signals: np.ndarray,
    power: np.ndarray,
    floor: np.ndarray,
    line_of: np.ndarray,
    range_bin: np.ndarray,
    doppler_bin: np.ndarray,
    first: int,
) -> np.ndarray:
    """A line a peak: its cell, its offset in range bins, its phase step along a row, w, coherence, power."""
    beams = power.shape[1]
    found, count = np.empty((len(floor) * MAX_PEAKS_PER_CELL, 6)), 0
    heights = np.empty(beams, np.float32)
    for cell in range(first, first + len(floor)):
        line, r, d = power[cell], range_bin[cell], doppler_bin[cell]
        least = max(floor[cell - first], AZIMUTH_RANGE * line.max())
        for b in range(beams):
            is_peak = line[b] > least and line[b] > line[b - 1] and line[b] >= line[(b + 1) % beams]
            heights[b] = line[b] if is_peak else 0
        for _ in range(MAX_PEAKS_PER_CELL):
            b = int(heights.argmax())
            if heights[b] == 0:
                break
            heights[b] = 0
            place = b + _vertex(line[b - 1], line[b], line[(b + 1) % beams])
            step_rad = 2 * np.pi * ((place / beams + 0.5) % 1 - 0.5)
            row_beams = _take_out(rows, signals[cell], step_rad)
            if not _is_skirt(power, line_of, r, d, b):
                offset = _vertex(power[line_of[r - 1, d], b], line[b], power[line_of[r + 1, d], b])
                w, coherence = _elevation(rows, row_beams)
                found[count] = float(cell), offset, step_rad, w, coherence, np.float64(line[b])
                count += 1
    return found[:count]


@leaf_kernel
def _is_skirt(power: np.ndarray, line_of: np.ndarray, r: int, d: int, b: int) -> bool:
    ranges, loops = line_of.shape
    own, still = power[line_of[r, d], b], loops // 2
    for distance in range(1, len(NEIGHBOUR_LEAK) + 1):
        for step in (-distance, distance):
            strongest = power[line_of[(r + step) % ranges, d], b]
            if (d + step) % loops != still:  # still echoes have been taken out of the other bins
                strongest = max(strongest, power[line_of[r, (d + step) % loops], b])
            if own < NEIGHBOUR_LEAK[distance - 1] * strongest:
                return True
    return False


@kernel
def _take_out(rows: _Rows, signal: np.ndarray, step_rad: float) -> np.ndarray:
    """Each row's beam at one azimuth. The echo is then subtracted: short rows would mix it into weaker ones."""
    azimuth, start, taper = rows.azimuth, rows.start, rows.taper
    wave = np.empty(azimuth.max() + 1, np.complex128)
    wave[0], turn = 1, np.exp(1j * step_rad)
    for a in range(1, len(wave)):
        wave[a] = wave[a - 1] * turn
    row_beams = np.zeros(len(start) - 1, np.complex128)
    for row in range(len(row_beams)):
        for e in range(start[row], start[row + 1]):
            row_beams[row] += signal[e] * taper[e] * np.conj(wave[azimuth[e]])
        for e in range(start[row], start[row + 1]):
            signal[e] -= row_beams[row] * wave[azimuth[e]]
    return row_beams.astype(np.complex64)


@kernel
def _elevation(rows: _Rows, row_beams: np.ndarray) -> tuple[float, float]:
    """The best w, and the share of the rows' power that one echo from there explains."""
    total, steering = np.zeros(len(rows.w), np.complex64), rows.steering
    for row in range(len(row_beams)):
        for i in range(len(total)):
            total[i] += row_beams[row] * steering[row, i]
    power = total.real**2 + total.imag**2
    best = power.argmax()
    w, weights = rows.w[best], np.abs(steering[:, best])
    if 0 < best < len(power) - 1:
        w += _vertex(power[best - 1], power[best], power[best + 1]) * (rows.w[1] - rows.w[0])
    return w, np.float64(power[best] / (weights.sum() * (weights * np.abs(row_beams) ** 2).sum()))


@kernel
def _vertex(before: float, peak: float, after: float) -> float:
    """Where a Gaussian through three powers peaks, from the middle one; 0 unless that is their top."""
    if min(before, after) <= 0 or peak <= min(before, after) or peak < max(before, after):
        return 0.0
    rise, fall = np.log(np.float64(peak) / before), np.log(np.float64(peak) / after)
    return 0.5 * (rise - fall) / (rise + fall)
