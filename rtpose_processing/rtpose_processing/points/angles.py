"""Directions of the echoes in chosen range-Doppler cells.

Azimuth comes from the peaks of the array's longest row. Elevation comes from the phases of all rows at that
azimuth, which places one echo far more finely than the array's broad, ambiguous elevation beam does.
A direction is given by its cosines: u along y, and w along z.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Complex64, Float32, Float64, Int64

from rtpose_core.compute.parallel import leaf_kernel, parallel_map, slices
from rtpose_processing.points.peaks import Cells, Rows, find_peaks
from rtpose_processing.spectra.aperture import Aperture, VirtualArray, fill_elements

CELLS_PER_TASK = 400
KAISER_BETA = 4.0
AZIMUTH_RANGE = 0.01
"""Peaks under this share of a cell's strongest may be its sidelobes, which the taper holds near 0.001."""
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


class AngleFinder:
    """Finds a few echoes in each cell. A peak must be `threshold_db` above the median beam."""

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
        channels_in_element = np.bincount(array.element_of_channel)[self._long_row]
        self.noise_gain = float(1 / (taper[self._long_row] ** 2 / channels_in_element).sum())
        """How much a beam lowers one channel's noise power."""

        # An array with one row cannot tell elevations apart, and the others only within one period.
        limit = min(1.0, np.pi / abs(array.step_rad))
        w = np.linspace(-limit, limit, ELEVATIONS) if len(row_lengths) > 1 else np.zeros(1)
        weights = np.sqrt(row_lengths)
        phases_rad = -array.step_rad * np.outer(array.row_elevation, w)
        steering = np.stack([np.cos(phases_rad), np.sin(phases_rad)], axis=1) * weights[:, None, None]
        share = weights * weights.sum()
        self._rows = Rows(
            array.azimuth, array.row_start, taper.astype(np.float32), w, steering.astype(np.float32), share
        )

    def __call__(
        self,
        cube: Complex64[np.ndarray, "channel range doppler"],
        range_bin: Int64[np.ndarray, " cell"],
        doppler_bin: Int64[np.ndarray, " cell"],
    ) -> Peaks:
        count = len(range_bin)
        elements = len(self._array.azimuth)
        cells = Cells(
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
            floor[part] = self._form_beams(planes, cells.signals[part], cells.power[part])

        # A peak is compared with those of other cells, so all beams are formed first.
        parts = slices(count, CELLS_PER_TASK)
        parallel_map(form_beams, parts)
        tables = parallel_map(lambda part: find_peaks(self._rows, cells, part.start, floor[part]), parts)
        table = np.concatenate([np.empty((0, 6)), *tables])
        cell, range_offset, step_rad, w, coherence, peak_power = table.T
        cell = cell.astype(np.int64)
        u = -step_rad / self._array.step_rad
        return Peaks(cell, range_bin[cell] + range_offset, unwrapped[cell], u, w, coherence, peak_power)

    def _form_beams(
        self,
        planes: Float32[np.ndarray, "element 2 cell"],
        signals: Complex64[np.ndarray, "cell element"],
        power: Float32[np.ndarray, "cell beam"],
    ) -> Float32[np.ndarray, " cell"]:
        """Fills `signals`, and the `power` in each beam of the longest row. Returns the power that a peak needs."""
        row = np.zeros(power.shape, np.complex64)
        _lay_out(planes, self._rows, self._long_row.start, self._long_row.stop, signals, row)
        strongest = np.empty(len(power), np.float32)
        _measure_beams(scipy.fft.fft(row, overwrite_x=True), power, strongest)
        if len(self._positions) == 1:  # every beam is the same, so the echo is put straight ahead
            power[:, 1:] = 0
        # The median of every fourth beam is as good as that of all, and quicker.
        median = np.sort(power[:, ::4], axis=1)[:, self._beams // 8]
        return np.maximum(self._threshold * median, AZIMUTH_RANGE * strongest)


@leaf_kernel
def _lay_out(
    planes: Float32[np.ndarray, "element 2 cell"],
    rows: Rows,
    row_start: int,
    row_stop: int,
    signals: Complex64[np.ndarray, "cell element"],
    row: Complex64[np.ndarray, "cell position"],
) -> None:
    """Copies the planes into `signals`, and one row's elements, tapered, to their positions in `row`."""
    for cell in range(len(signals)):
        for element in range(len(planes)):
            signals[cell, element] = complex(planes[element, 0, cell], planes[element, 1, cell])
        for element in range(row_start, row_stop):
            row[cell, rows.azimuth[element]] = signals[cell, element] * rows.taper[element]


@leaf_kernel
def _measure_beams(
    beams: Complex64[np.ndarray, "cell beam"],
    power: Float32[np.ndarray, "cell beam"],
    strongest: Float32[np.ndarray, " cell"],
) -> None:
    """Fills in the power of each beam, and the most in each cell."""
    for cell in range(len(beams)):
        most = np.float32(0)
        for beam in range(beams.shape[1]):
            value = beams[cell, beam]
            own = value.real * value.real + value.imag * value.imag
            power[cell, beam] = own
            if own > most:
                most = own
        strongest[cell] = most
