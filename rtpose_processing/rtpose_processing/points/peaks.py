"""The kernels that search each cell's azimuth beams for echoes, and find each echo's elevation."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex64, Complex128, Float32, Float64, Int64

from rtpose_core.compute.parallel import inner_kernel, leaf_kernel

MAX_PEAKS_PER_CELL = 8
NEIGHBOUR_LEAK = np.array([0.3, 0.04, 2e-3, 4e-4, 1e-4, 4e-5, 2e-5, 1e-5])
"""A peak under this share of the same beam 1, 2, ... bins away in range or Doppler is that echo's leakage."""


class Rows(NamedTuple):
    """The virtual array's rows, in a form that kernels can take."""

    azimuth: Int64[np.ndarray, " element"]
    start: Int64[np.ndarray, " row+1"]
    taper: Float32[np.ndarray, " element"]
    """The elements' weights. Those of each row add up to one."""
    w: Float64[np.ndarray, " elevation"]
    """The elevations that are tried."""
    steering: Float32[np.ndarray, "row 2 elevation"]
    """Real, then imaginary."""
    share: Float64[np.ndarray, " row"]
    """With these weights, the rows' powers add up to the most that one beam can have."""


class Cells(NamedTuple):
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
    peak_beams: Int64[np.ndarray, " beam"]
    wave: Complex128[np.ndarray, " position"]
    element_wave: Complex64[np.ndarray, " element"]
    row_beams: Complex64[np.ndarray, " row"]
    elevation_beams: Float32[np.ndarray, "3 elevation"]


def find_peaks(
    rows: Rows, cells: Cells, first_cell: int, floor: Float32[np.ndarray, " task_cell"]
) -> Float64[np.ndarray, "peak 6"]:
    """The peaks above the floor in `len(floor)` cells from `first_cell` on. Their echoes leave `cells.signals`.

    The columns are the cell, the offset in range bins, the phase step along a row, w, the coherence and the power.
    """
    work = _Work(
        table=np.empty((len(floor) * MAX_PEAKS_PER_CELL, 6)),
        peak_beams=np.empty(cells.power.shape[1], np.int64),
        wave=np.empty(rows.azimuth.max() + 1, np.complex128),
        element_wave=np.empty(len(rows.azimuth), np.complex64),
        row_beams=np.empty(len(rows.share), np.complex64),
        elevation_beams=np.empty((3, len(rows.w)), np.float32),
    )
    count = _fill_table(rows, cells, first_cell, floor, work)
    return work.table[:count]


@leaf_kernel
def _fill_table(
    rows: Rows, cells: Cells, first_cell: int, floor: Float32[np.ndarray, " task_cell"], work: _Work
) -> int:
    """Returns how many rows of `work.table` it has filled. Each cell's peaks come strongest first."""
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
            _extract_echo(rows, cells.signals[cell], step_rad, work)
            if _is_leakage(cells, cell, beam):
                continue
            nearer = cells.at[cells.range_bin[cell] - 1, cells.doppler_bin[cell]]
            farther = cells.at[cells.range_bin[cell] + 1, cells.doppler_bin[cell]]
            w, coherence = _elevation(rows, work.row_beams, work.elevation_beams)
            work.table[count, 0] = cell
            work.table[count, 1] = _peak_offset(cells.power[nearer, beam], own[beam], cells.power[farther, beam])
            work.table[count, 2] = step_rad
            work.table[count, 3] = w
            work.table[count, 4] = coherence
            work.table[count, 5] = own[beam]
            count += 1
    return count


@inner_kernel
def _strongest_peaks(power: Float32[np.ndarray, " beam"], floor: float, out: Int64[np.ndarray, " beam"]) -> int:
    """Lists in `out` the strongest few peaks above the floor, strongest first. Returns how many it listed."""
    # Every beam is written, and only a peak is kept. A branch here would often be mispredicted.
    count = 0
    before = power[-2]
    own = power[-1]
    beam = len(power) - 1
    for following in range(len(power)):
        after = power[following]
        out[count] = beam
        count += (own > floor) & (own > before) & (own >= after)
        before = own
        own = after
        beam = following

    for unsorted in range(1, count):
        beam = out[unsorted]
        place = unsorted
        while place > 0 and power[out[place - 1]] < power[beam]:
            out[place] = out[place - 1]
            place -= 1
        out[place] = beam
    return min(count, MAX_PEAKS_PER_CELL)


@inner_kernel
def _is_leakage(cells: Cells, cell: int, beam: int) -> bool:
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


@inner_kernel
def _extract_echo(rows: Rows, signal: Complex64[np.ndarray, " element"], step_rad: float, work: _Work) -> None:
    """Fills in each row's beam at one azimuth. The echo leaves `signal`, since short rows would mix it into others."""
    # Each pass doubles the known part of the wave, so that no product has to wait for the one before it.
    work.wave[0] = 1
    known = 1
    turn = complex(math.cos(step_rad), math.sin(step_rad))
    while known < len(work.wave):
        further = work.wave[known : 2 * known]
        for position in range(len(further)):
            further[position] = work.wave[position] * turn
        known *= 2
        turn *= turn
    for element in range(len(signal)):
        work.element_wave[element] = work.wave[np.uint32(rows.azimuth[element])]

    for row in range(len(work.row_beams)):
        elements = slice(rows.start[row], rows.start[row + 1])
        values, taper, wave = signal[elements], rows.taper[elements], work.element_wave[elements]
        beam = np.complex64(0)
        for element in range(len(values)):
            beam += values[element] * taper[element] * wave[element].conjugate()
        for element in range(len(values)):
            values[element] -= beam * wave[element]
        work.row_beams[row] = beam


@inner_kernel
def _elevation(
    rows: Rows, row_beams: Complex64[np.ndarray, " row"], beams: Float32[np.ndarray, "3 elevation"]
) -> tuple[float, float]:
    """The best w, and the share of the rows' power that one echo from there explains. It overwrites `beams`."""
    real, imag, power = beams[0], beams[1], beams[2]
    for elevation in range(len(power)):
        real[elevation] = imag[elevation] = 0
    for row in range(len(row_beams)):
        beam = row_beams[row]
        cos, sin = rows.steering[row, 0], rows.steering[row, 1]
        for elevation in range(len(power)):
            real[elevation] += beam.real * cos[elevation] - beam.imag * sin[elevation]
            imag[elevation] += beam.real * sin[elevation] + beam.imag * cos[elevation]
    most = np.float32(0)
    for elevation in range(len(power)):
        own = real[elevation] * real[elevation] + imag[elevation] * imag[elevation]
        power[elevation] = own
        if own > most:
            most = own
    best = 0
    while best < len(power) - 1 and power[best] < most:
        best += 1
    w = rows.w[best]
    if 0 < best < len(power) - 1:
        w += _peak_offset(power[best - 1], power[best], power[best + 1]) * (rows.w[1] - rows.w[0])
    weighted_power = 0.0
    for row in range(len(row_beams)):
        beam = row_beams[row]
        weighted_power += rows.share[row] * (beam.real * beam.real + beam.imag * beam.imag)
    return w, power[best] / weighted_power


@inner_kernel
def _peak_offset(before: float, peak: float, after: float) -> float:
    """How far from the middle of three powers a Gaussian through them peaks. It is 0 unless the middle is highest."""
    if before <= 0 or after <= 0 or peak < before or peak < after or before == peak == after:
        return 0.0
    rise = math.log(np.float64(peak) / before)
    fall = math.log(np.float64(peak) / after)
    return 0.5 * (rise - fall) / (rise + fall)
