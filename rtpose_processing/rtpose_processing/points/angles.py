"""Directions of the echoes in chosen range-Doppler cells.

Azimuth comes from the peaks of the array's longest row. Elevation comes from the phases of all rows at that
azimuth, which places one echo far more finely than the array's broad, ambiguous elevation beam does.
A direction is given by its cosines: u along y, and w along z.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Complex64, Float32, Float64, Int64

from rtpose_core.compute.parallel import kernel, leaf_kernel, parallel_map, slices
from rtpose_processing.spectra.aperture import Aperture, VirtualArray, fill_elements

CELLS_PER_TASK = 128
MAX_PEAKS_PER_CELL = 8
KAISER_BETA = 4.0
AZIMUTH_RANGE = 0.01
"""Peaks under this share of a cell's strongest may be its sidelobes, which the taper holds near 0.001."""
NEIGHBOUR_LEAK = np.array([0.3, 0.04, 2e-3, 4e-4, 1e-4, 4e-5, 2e-5, 1e-5])
"""A peak under this share of the same beam 1, 2, ... bins away in range or Doppler is that echo's leakage."""
ELEVATIONS = 129
LEAST_ROW_FOR_FLOOR = 16
"""In a shorter row, one or two echoes fill most beams, so the median beam says nothing about the noise."""


class Peaks(NamedTuple):
    """The echoes that were found in the cells."""

    cell: Int64[np.ndarray, " peak"]
    """Which of the given cells it is in."""
    range_bin: Float64[np.ndarray, " peak"]
    """Interpolated between bins."""
    doppler_bin: Int64[np.ndarray, " peak"]
    """Signed, and with aliasing resolved."""
    u: Float64[np.ndarray, " peak"]
    w: Float64[np.ndarray, " peak"]
    coherence: Float64[np.ndarray, " peak"]
    """The share of the rows' power that one echo from this direction explains."""
    power: Float64[np.ndarray, " peak"]


class _Rows(NamedTuple):
    """The virtual array's rows, in a form that kernels can take."""

    azimuth: Int64[np.ndarray, " element"]
    start: Int64[np.ndarray, " row+1"]
    taper: Float64[np.ndarray, " element"]
    """The elements' weights. Those of each row add up to one."""
    w: Float64[np.ndarray, " elevation"]
    """The elevations that are tried."""
    steering: Complex64[np.ndarray, "row elevation"]


class AngleFinder:
    """Finds up to `MAX_PEAKS_PER_CELL` echoes in each cell. A peak must be `threshold_db` above the median beam."""

    def __init__(self, array: VirtualArray, aperture: Aperture, threshold_db: float) -> None:
        self._array = array
        self._aperture = aperture
        row_lengths = np.diff(array.row_start)
        longest = int(row_lengths.argmax())
        self._long_row = slice(array.row_start[longest], array.row_start[longest + 1])
        self._positions = array.azimuth[self._long_row]
        self._threshold = 10 ** (threshold_db / 10) if len(self._positions) >= LEAST_ROW_FOR_FLOOR else 0.0
        # The beams come from an FFT whose size is a power of two, with at least 2.5 beams for each position.
        self._beams = max(64, 2 ** int(np.ceil(np.log2(2.5 * (self._positions[-1] + 1)))))

        # Only the longest row is tapered. The others weigh their elements equally.
        taper = np.repeat(1 / row_lengths, row_lengths)
        window = np.kaiser(np.ptp(self._positions) + 1, KAISER_BETA)[self._positions - self._positions[0]]
        taper[self._long_row] = window / window.sum()
        self._taper = taper[self._long_row].astype(np.float32)
        channels_in_element = np.bincount(array.element_of_channel)[self._long_row]
        self.noise_gain = float(1 / (taper[self._long_row] ** 2 / channels_in_element).sum())
        """How much a beam lowers one channel's noise power."""

        # An array with one row cannot tell elevations apart, and the others only within one period.
        limit = min(1.0, np.pi / abs(array.step_rad))
        w = np.linspace(-limit, limit, ELEVATIONS) if len(row_lengths) > 1 else np.zeros(1)
        steering = np.exp(-1j * array.step_rad * np.outer(array.row_elevation, w)) * np.sqrt(row_lengths)[:, None]
        self._rows = _Rows(array.azimuth, array.row_start, taper, w, steering.astype(np.complex64))

    def __call__(
        self,
        cube: Complex64[np.ndarray, "channel range doppler"],
        range_bin: Int64[np.ndarray, " cell"],
        doppler_bin: Int64[np.ndarray, " cell"],
    ) -> Peaks:
        cells = len(range_bin)
        elements = len(self._array.azimuth)
        signals = np.empty((cells, elements), np.complex64)
        unwrapped = np.empty(cells, np.int64)
        # `power` has one more cell than were given. It stays zero, and `cell_at` points to it for all the others.
        power = np.zeros((cells + 1, self._beams), np.float32)
        cell_at = np.full(cube.shape[1:], cells)
        cell_at[range_bin, doppler_bin] = np.arange(cells)

        def form_beams(part: slice) -> None:
            planes = np.empty((elements, 2, part.stop - part.start), np.float32)
            unwrapped[part] = fill_elements(self._aperture, cube, range_bin[part], doppler_bin[part], planes)
            signals[part].real = planes[:, 0].T
            signals[part].imag = planes[:, 1].T
            power[part] = self._beam_power(signals[part])

        def find_peaks(part: slice) -> Float64[np.ndarray, "peak 6"]:
            # The median of every fourth beam is as good as that of all, and quicker.
            median = np.sort(power[part, ::4], axis=1)[:, self._beams // 8]
            floor = self._threshold * median
            return _peaks(self._rows, signals, power, floor, cell_at, range_bin, doppler_bin, part.start)

        # A peak is compared with those of other cells, so all beams are formed first.
        parts = slices(cells, CELLS_PER_TASK)
        parallel_map(form_beams, parts)
        table = np.concatenate([np.empty((0, 6)), *parallel_map(find_peaks, parts)])
        cell, range_offset, step_rad, w, coherence, peak_power = table.T
        cell = cell.astype(np.int64)
        u = -step_rad / self._array.step_rad
        return Peaks(cell, range_bin[cell] + range_offset, unwrapped[cell], u, w, coherence, peak_power)

    def _beam_power(self, signals: Complex64[np.ndarray, "cell element"]) -> Float32[np.ndarray, "cell beam"]:
        """The power in each azimuth beam of the longest row."""
        row = np.zeros((len(signals), self._beams), np.complex64)
        row[:, self._positions] = signals[:, self._long_row] * self._taper
        beams = scipy.fft.fft(row, overwrite_x=True)
        power = beams.real**2 + beams.imag**2
        if len(self._positions) == 1:  # every beam is the same, so the echo is put straight ahead
            power[:, 1:] = 0
        return power


@kernel
def _peaks(
    rows: _Rows,
    signals: Complex64[np.ndarray, "cell element"],
    power: Float32[np.ndarray, "cell+1 beam"],
    floor: Float32[np.ndarray, " task_cell"],
    cell_at: Int64[np.ndarray, "range doppler"],
    range_bins: Int64[np.ndarray, " cell"],
    doppler_bins: Int64[np.ndarray, " cell"],
    first_cell: int,
) -> Float64[np.ndarray, "peak 6"]:
    """The peaks of `len(floor)` cells from `first_cell` on, strongest first in each. Their echoes leave `signals`.

    The columns are the cell, the offset in range bins, the phase step along a row, w, the coherence and the power.
    """
    beams = power.shape[1]
    table = np.empty((len(floor) * MAX_PEAKS_PER_CELL, 6))
    count = 0
    candidates = np.empty(beams, np.float32)
    for cell in range(first_cell, first_cell + len(floor)):
        own = power[cell]
        range_bin = range_bins[cell]
        doppler_bin = doppler_bins[cell]
        least = max(floor[cell - first_cell], AZIMUTH_RANGE * own.max())
        for beam in range(beams):
            is_peak = own[beam] > least and own[beam] > own[beam - 1] and own[beam] >= own[(beam + 1) % beams]
            candidates[beam] = own[beam] if is_peak else 0
        for _ in range(MAX_PEAKS_PER_CELL):
            beam = int(candidates.argmax())
            if candidates[beam] == 0:
                break
            candidates[beam] = 0
            exact_beam = beam + _peak_offset(own[beam - 1], own[beam], own[(beam + 1) % beams])
            step_rad = 2 * np.pi * ((exact_beam / beams + 0.5) % 1 - 0.5)
            row_beams = _extract_echo(rows, signals[cell], step_rad)
            if not _is_leakage(power, cell_at, range_bin, doppler_bin, beam):
                nearer = power[cell_at[range_bin - 1, doppler_bin], beam]
                farther = power[cell_at[range_bin + 1, doppler_bin], beam]
                range_offset = _peak_offset(nearer, own[beam], farther)
                w, coherence = _elevation(rows, row_beams)
                table[count] = float(cell), range_offset, step_rad, w, coherence, np.float64(own[beam])
                count += 1
    return table[:count]


@leaf_kernel
def _is_leakage(
    power: Float32[np.ndarray, "cell+1 beam"],
    cell_at: Int64[np.ndarray, "range doppler"],
    range_bin: int,
    doppler_bin: int,
    beam: int,
) -> bool:
    """Whether a stronger echo in the same beam, a few bins away in range or Doppler, explains this peak."""
    ranges, loops = cell_at.shape
    own = power[cell_at[range_bin, doppler_bin], beam]
    still_bin = loops // 2
    for distance in range(1, len(NEIGHBOUR_LEAK) + 1):
        for step in (-distance, distance):
            strongest = power[cell_at[(range_bin + step) % ranges, doppler_bin], beam]
            other_bin = (doppler_bin + step) % loops
            if other_bin != still_bin:  # still echoes have been taken out of the other bins
                strongest = max(strongest, power[cell_at[range_bin, other_bin], beam])
            if own < NEIGHBOUR_LEAK[distance - 1] * strongest:
                return True
    return False


@kernel
def _extract_echo(
    rows: _Rows, signal: Complex64[np.ndarray, " element"], step_rad: float
) -> Complex64[np.ndarray, " row"]:
    """Each row's beam at one azimuth. The echo is subtracted from `signal`: short rows would mix it into others."""
    azimuth = rows.azimuth
    start = rows.start
    taper = rows.taper
    wave = np.empty(azimuth.max() + 1, np.complex128)
    wave[0] = 1
    phase_step = np.exp(1j * step_rad)
    for position in range(1, len(wave)):
        wave[position] = wave[position - 1] * phase_step
    row_beams = np.zeros(len(start) - 1, np.complex128)
    for row in range(len(row_beams)):
        for element in range(start[row], start[row + 1]):
            row_beams[row] += signal[element] * taper[element] * np.conj(wave[azimuth[element]])
        for element in range(start[row], start[row + 1]):
            signal[element] -= row_beams[row] * wave[azimuth[element]]
    return row_beams.astype(np.complex64)


@kernel
def _elevation(rows: _Rows, row_beams: Complex64[np.ndarray, " row"]) -> tuple[float, float]:
    """The best w, and the share of the rows' power that one echo from there explains."""
    steering = rows.steering
    beams = np.zeros(len(rows.w), np.complex64)
    for row in range(len(row_beams)):
        for beam in range(len(beams)):
            beams[beam] += row_beams[row] * steering[row, beam]
    power = beams.real**2 + beams.imag**2
    best = power.argmax()
    w = rows.w[best]
    if 0 < best < len(power) - 1:
        w += _peak_offset(power[best - 1], power[best], power[best + 1]) * (rows.w[1] - rows.w[0])
    weights = np.abs(steering[:, best])
    most_possible = weights.sum() * (weights * np.abs(row_beams) ** 2).sum()
    return w, np.float64(power[best] / most_possible)


@kernel
def _peak_offset(before: float, peak: float, after: float) -> float:
    """How far from the middle of three powers a Gaussian through them peaks. It is 0 unless the middle is highest."""
    if min(before, after) <= 0 or peak <= min(before, after) or peak < max(before, after):
        return 0.0
    rise = np.log(np.float64(peak) / before)
    fall = np.log(np.float64(peak) / after)
    return 0.5 * (rise - fall) / (rise + fall)
