"""Directions of the echoes in chosen range-Doppler cells.

Azimuth comes from the peaks of the array's longest row. Elevation comes from the phases of all rows at that
azimuth, which places one echo far more finely than the array's broad, ambiguous elevation beam does.
A direction is given by its cosines: u along y, and w along z.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Complex64, Complex128, Float32, Float64, Int64

from rtpose_core.compute.parallel import leaf_kernel, parallel_map, slices
from rtpose_processing.spectra.aperture import Aperture, VirtualArray, fill_elements

CELLS_PER_TASK = 256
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
    steering: Complex64[np.ndarray, "elevation row"]
    share: Float64[np.ndarray, " row"]
    """With these weights, the rows' powers add up to the most that one beam can have."""


class _Cells(NamedTuple):
    """The range-Doppler cells that passed CFAR."""

    range_bin: Int64[np.ndarray, " cell"]
    doppler_bin: Int64[np.ndarray, " cell"]
    signals: Complex64[np.ndarray, "cell element"]
    power: Float32[np.ndarray, "cell+1 beam"]
    """The last row is zero."""
    at: Int64[np.ndarray, "range doppler"]
    """The row of `power` for each cell of the spectrum. Those that did not pass get the last."""


class _Work(NamedTuple):
    """The arrays that one task's kernels write. Kernels that allocate nothing compile several times as quickly."""

    table: Float64[np.ndarray, "peak 6"]
    """The cell, the offset in range bins, the phase step along a row, w, the coherence and the power."""
    peak_beams: Int64[np.ndarray, " cell_peak"]
    wave: Complex128[np.ndarray, " position"]
    row_beams: Complex64[np.ndarray, " row"]
    elevation_power: Float32[np.ndarray, " elevation"]

    @classmethod
    def for_task(cls, rows: _Rows) -> "_Work":
        return cls(
            table=np.empty((CELLS_PER_TASK * MAX_PEAKS_PER_CELL, 6)),
            peak_beams=np.empty(MAX_PEAKS_PER_CELL, np.int64),
            wave=np.empty(rows.azimuth.max() + 1, np.complex128),
            row_beams=np.empty(len(rows.share), np.complex64),
            elevation_power=np.empty(len(rows.w), np.float32),
        )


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
        weights = np.sqrt(row_lengths)
        steering = np.exp(-1j * array.step_rad * np.outer(w, array.row_elevation)) * weights
        share = weights * weights.sum()
        self._rows = _Rows(array.azimuth, array.row_start, taper, w, steering.astype(np.complex64), share)

    def __call__(
        self,
        cube: Complex64[np.ndarray, "channel range doppler"],
        range_bin: Int64[np.ndarray, " cell"],
        doppler_bin: Int64[np.ndarray, " cell"],
    ) -> Peaks:
        count = len(range_bin)
        elements = len(self._array.azimuth)
        cells = _Cells(
            range_bin=range_bin,
            doppler_bin=doppler_bin,
            signals=np.empty((count, elements), np.complex64),
            power=np.empty((count + 1, self._beams), np.float32),
            at=np.full(cube.shape[1:], count),
        )
        cells.power[count] = 0
        cells.at[range_bin, doppler_bin] = np.arange(count)
        unwrapped = np.empty(count, np.int64)
        floor = np.empty(count, np.float32)

        def form_beams(part: slice) -> None:
            planes = np.empty((elements, 2, part.stop - part.start), np.float32)
            unwrapped[part] = fill_elements(self._aperture, cube, range_bin[part], doppler_bin[part], planes)
            cells.signals[part].real = planes[:, 0].T
            cells.signals[part].imag = planes[:, 1].T
            power = self._beam_power(cells.signals[part])
            cells.power[part] = power
            # The median of every fourth beam is as good as that of all, and quicker.
            median = np.sort(power[:, ::4], axis=1)[:, self._beams // 8]
            floor[part] = np.maximum(self._threshold * median, AZIMUTH_RANGE * power.max(axis=1))

        def find_peaks(part: slice) -> Float64[np.ndarray, "peak 6"]:
            work = _Work.for_task(self._rows)
            return work.table[: _find_peaks(self._rows, cells, part.start, floor[part], work)]

        # A peak is compared with those of other cells, so all beams are formed first.
        parts = slices(count, CELLS_PER_TASK)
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


@leaf_kernel
def _find_peaks(
    rows: _Rows, cells: _Cells, first_cell: int, floor: Float32[np.ndarray, " task_cell"], work: _Work
) -> int:
    """Fills `work.table` with the peaks of `len(floor)` cells from `first_cell` on, and returns how many there are.

    Each cell's peaks come strongest first. Their echoes are taken out of `cells.signals`.
    """
    beams = cells.power.shape[1]
    count = 0
    for cell in range(first_cell, first_cell + len(floor)):
        own = cells.power[cell]
        peaks = _strongest_peaks(own, floor[cell - first_cell], work.peak_beams)
        # An echo is taken out only for the sake of the weaker ones, so leakage at the end of the list needs no work.
        while peaks > 0 and _is_leakage(cells, cell, work.peak_beams[peaks - 1]):
            peaks -= 1
        for peak in range(peaks):
            beam = work.peak_beams[peak]
            exact_beam = beam + _peak_offset(own[beam - 1], own[beam], own[(beam + 1) % beams])
            step_rad = 2 * np.pi * ((exact_beam / beams + 0.5) % 1 - 0.5)
            _extract_echo(rows, cells.signals[cell], step_rad, work.wave, work.row_beams)
            if _is_leakage(cells, cell, beam):
                continue
            nearer = cells.at[cells.range_bin[cell] - 1, cells.doppler_bin[cell]]
            farther = cells.at[cells.range_bin[cell] + 1, cells.doppler_bin[cell]]
            w, coherence = _elevation(rows, work.row_beams, work.elevation_power)
            work.table[count, 0] = cell
            work.table[count, 1] = _peak_offset(cells.power[nearer, beam], own[beam], cells.power[farther, beam])
            work.table[count, 2] = step_rad
            work.table[count, 3] = w
            work.table[count, 4] = coherence
            work.table[count, 5] = own[beam]
            count += 1
    return count


@leaf_kernel
def _strongest_peaks(power: Float32[np.ndarray, " beam"], floor: float, out: Int64[np.ndarray, " peak"]) -> int:
    """Lists in `out` the peaks above the floor, strongest first, as far as they fit. Returns how many it listed."""
    count = 0
    for beam in range(len(power)):
        if power[beam] <= floor:
            continue
        following = beam + 1 if beam + 1 < len(power) else 0
        if power[beam] <= power[beam - 1] or power[beam] < power[following]:
            continue
        if count < len(out):
            count += 1
        elif power[beam] <= power[out[count - 1]]:
            continue
        place = count - 1
        while place > 0 and power[out[place - 1]] < power[beam]:
            out[place] = out[place - 1]
            place -= 1
        out[place] = beam
    return count


@leaf_kernel
def _is_leakage(cells: _Cells, cell: int, beam: int) -> bool:
    """Whether a stronger echo in the same beam, a few bins away in range or Doppler, explains this peak."""
    ranges, loops = cells.at.shape
    range_bin = cells.range_bin[cell]
    doppler_bin = cells.doppler_bin[cell]
    own = cells.power[cell, beam]
    for distance in range(1, len(NEIGHBOUR_LEAK) + 1):
        leak = NEIGHBOUR_LEAK[distance - 1]
        for step in (-distance, distance):
            if own < leak * cells.power[cells.at[(range_bin + step) % ranges, doppler_bin], beam]:
                return True
            other_bin = (doppler_bin + step) % loops
            # Still echoes have been taken out of the other bins.
            if other_bin != loops // 2 and own < leak * cells.power[cells.at[range_bin, other_bin], beam]:
                return True
    return False


@leaf_kernel
def _extract_echo(
    rows: _Rows,
    signal: Complex64[np.ndarray, " element"],
    step_rad: float,
    wave: Complex128[np.ndarray, " position"],
    row_beams: Complex64[np.ndarray, " row"],
) -> None:
    """Fills in each row's beam at one azimuth. The echo leaves `signal`, since short rows would mix it into others."""
    phase_step = complex(math.cos(step_rad), math.sin(step_rad))
    phase = 1 + 0j
    for position in range(len(wave)):
        wave[position] = phase
        phase *= phase_step
    for row in range(len(row_beams)):
        beam = 0j
        for element in range(rows.start[row], rows.start[row + 1]):
            beam += signal[element] * rows.taper[element] * wave[rows.azimuth[element]].conjugate()
        for element in range(rows.start[row], rows.start[row + 1]):
            signal[element] -= beam * wave[rows.azimuth[element]]
        row_beams[row] = beam


@leaf_kernel
def _elevation(
    rows: _Rows, row_beams: Complex64[np.ndarray, " row"], power: Float32[np.ndarray, " elevation"]
) -> tuple[float, float]:
    """The best w, and the share of the rows' power that one echo from there explains. It overwrites `power`."""
    best = 0
    for elevation in range(len(power)):
        beam = row_beams[0] * rows.steering[elevation, 0]
        for row in range(1, len(row_beams)):
            beam += row_beams[row] * rows.steering[elevation, row]
        power[elevation] = beam.real * beam.real + beam.imag * beam.imag
        if power[elevation] > power[best]:
            best = elevation
    w = rows.w[best]
    if 0 < best < len(power) - 1:
        w += _peak_offset(power[best - 1], power[best], power[best + 1]) * (rows.w[1] - rows.w[0])
    weighted_power = 0.0
    for row in range(len(row_beams)):
        beam = row_beams[row]
        weighted_power += rows.share[row] * (beam.real * beam.real + beam.imag * beam.imag)
    return w, power[best] / weighted_power


@leaf_kernel
def _peak_offset(before: float, peak: float, after: float) -> float:
    """How far from the middle of three powers a Gaussian through them peaks. It is 0 unless the middle is highest."""
    if before <= 0 or after <= 0 or peak < before or peak < after or before == peak == after:
        return 0.0
    rise = math.log(np.float64(peak) / before)
    fall = math.log(np.float64(peak) / after)
    return 0.5 * (rise - fall) / (rise + fall)
