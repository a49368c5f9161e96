"""Fills a dense Cartesian tensor straight from the virtual array, a band and a block of Doppler bins at a time.

The polar cube is never built: a ray's beams are formed in registers, used for every height, and forgotten.
`beam_plan` explains rays and taps, and `bands` explains bands and lines. A block is `LANES` Doppler bins.
"""

from collections import deque
from itertools import pairwise, product
from typing import NamedTuple

import numba
import numpy as np
from jaxtyping import Complex64, Float16, Float32, UInt16

from rtpose_core.compute.large_buffers import CACHE_LINE_BYTES, RecycledArrays, empty_aligned
from rtpose_core.compute.parallel import leaf_kernel, parallel_map
from rtpose_core.frames.grid import Grid
from rtpose_processing.dense import lanes
from rtpose_processing.dense.bands import Band, bands_of, sum_count
from rtpose_processing.dense.beam_plan import BeamPlan
from rtpose_processing.dense.lanes import LANES
from rtpose_processing.spectra.aperture import VirtualArray

FLOAT16_MAX = 65504.0
VALUES_PER_CACHE_LINE = CACHE_LINE_BYTES // 2
REAL = 0
IMAG = 1
POWER = 0

Rows = tuple[tuple[int, int], ...]
"""The first element of each row of the array, and the one after its last.

Numba compiles a kernel for each length of a tuple, so there the number of rows is a constant.
"""


class _Scratch(NamedTuple):
    """The arrays that one task works in."""

    beams: Float32[np.ndarray, "side 2 row lane"]
    sums: Float32[np.ndarray, "voxel part lane"]
    """A real and an imaginary part if taps are coherent, and otherwise only a power. Each task leaves it all zero."""
    tiles: UInt16[np.ndarray, "2 x*lane"]
    """The values of one line, twice, to be copied back and forth."""


class BandBeamformer:
    """A voxel is the magnitude of its taps' sum if `coherent`, and otherwise its strongest tap.

    With `pairs_bins`, a channel is the stronger of two neighbouring Doppler bins. Otherwise it is one bin.
    """

    def __init__(
        self, array: VirtualArray, plan: BeamPlan, grid: Grid, channels: int, *, coherent: bool, pairs_bins: bool
    ) -> None:
        self._rows: Rows = tuple(pairwise(array.row_start.tolist()))
        self._plan = plan
        self._bands = bands_of(plan, grid)
        self._shape = (channels, *grid.shape)
        self._coherent = coherent
        self._pairs_bins = pairs_bins
        self._idle_scratch: deque[_Scratch] = deque()
        self._outputs = RecycledArrays()

    def __call__(
        self, elements: Float32[np.ndarray, "block range element 2 lane"]
    ) -> Float16[np.ndarray, "channel z y x"]:
        out = self._outputs.empty(self._shape, np.uint16)
        channels_per_block = LANES // 2 if self._pairs_bins else LANES

        def fill(task: tuple[Band, int]) -> None:
            band, block = task
            channels = out[block * channels_per_block : (block + 1) * channels_per_block]
            scratch = self._take_scratch()
            plan = self._plan
            _sum_taps(elements[block], self._rows, plan.steering, plan.row_weights, band, scratch.beams, scratch.sums)
            _store_band(scratch.sums, band, self._pairs_bins, scratch.tiles, channels)
            self._idle_scratch.append(scratch)

        parallel_map(fill, product(self._bands, range(len(elements))))
        return out.view(np.float16)

    def _take_scratch(self) -> _Scratch:
        try:
            return self._idle_scratch.pop()
        except IndexError:
            sums = empty_aligned((max(map(sum_count, self._bands)), 2 if self._coherent else 1, LANES))
            sums[:] = 0
            beams = empty_aligned((2, 2, len(self._rows), LANES))
            return _Scratch(beams, sums, tiles=empty_aligned((2, self._shape[-1] * LANES), np.uint16))


@leaf_kernel
def _sum_taps(
    elements: Float32[np.ndarray, "range element 2 lane"],
    rows: Rows,
    steering: Complex64[np.ndarray, "beam element"],
    row_weights: Complex64[np.ndarray, "elevation row"],
    band: Band,
    beams: Float32[np.ndarray, "side 2 row lane"],
    sums: Float32[np.ndarray, "voxel part lane"],
) -> None:
    """Gathers a band's taps in `sums`: added as complex numbers if it has two parts, or else the greatest power."""
    for ray in range(len(band.ray_range)):
        range_bin = band.ray_range[ray]
        beam = band.ray_beam[ray]
        mirrors_previous = ray > 0 and range_bin == band.ray_range[ray - 1] and beam == band.ray_beam[ray - 1]
        if not mirrors_previous:
            _steer(elements[range_bin], rows, steering[beam], beams)
        rows_real = lanes.load_rows(beams[band.ray_side[ray], REAL], rows)
        rows_imag = lanes.load_rows(beams[band.ray_side[ray], IMAG], rows)

        for tap in range(band.ray_start[ray], band.ray_start[ray + 1]):
            # The first row's weight is always 1.
            real = rows_real[0]
            imag = rows_imag[0]
            for row in range(1, len(rows)):
                weight = row_weights[band.tap_weights[tap], row]
                real = real + weight.real * rows_real[row] - weight.imag * rows_imag[row]
                imag = imag + weight.real * rows_imag[row] + weight.imag * rows_real[row]
            gain = band.tap_gain[tap]
            total = sums[band.tap_sum[tap]]
            if len(total) == 2:
                lanes.store(total[REAL], lanes.load(total[REAL]) + gain * real)
                lanes.store(total[IMAG], lanes.load(total[IMAG]) + gain * imag)
            else:
                power = gain * gain * (real * real + imag * imag)
                lanes.store(total[POWER], max(lanes.load(total[POWER]), power))


@numba.njit(inline="always")
def _steer(
    elements: Float32[np.ndarray, "element 2 lane"],
    rows: Rows,
    weights: Complex64[np.ndarray, " element"],
    beams: Float32[np.ndarray, "side 2 row lane"],
) -> None:
    """For each row of the array, forms an azimuth beam and its mirror image.

    Their weights are conjugates, cos + j sin and cos - j sin, so both beams come from the same four sums.
    """
    for row in range(len(rows)):
        start, stop = rows[row]
        cos_real = cos_imag = sin_real = sin_imag = lanes.zeros()
        for element in range(np.uint32(start), np.uint32(stop)):
            weight = weights[element]
            real = lanes.load(elements[element, REAL])
            imag = lanes.load(elements[element, IMAG])
            cos_real = cos_real + weight.real * real
            cos_imag = cos_imag + weight.real * imag
            sin_real = sin_real + weight.imag * real
            sin_imag = sin_imag + weight.imag * imag
        lanes.store(beams[0, REAL, row], cos_real - sin_imag)
        lanes.store(beams[0, IMAG, row], cos_imag + sin_real)
        lanes.store(beams[1, REAL, row], cos_real + sin_imag)
        lanes.store(beams[1, IMAG, row], cos_imag - sin_real)


@leaf_kernel
def _store_band(
    sums: Float32[np.ndarray, "voxel part lane"],
    band: Band,
    pairs_bins: bool,
    tiles: UInt16[np.ndarray, "2 x*lane"],
    out: UInt16[np.ndarray, "channel z y x"],
) -> None:
    """Writes every line of the band, with Doppler as the outer axis, and sets `sums` back to zero."""
    channels, z_count, _, x_count = out.shape
    first_sum = 0
    for z in range(z_count):
        for layer in range(len(band.layers)):
            near = band.line_near[z, layer]
            far = band.line_far[z, layer]
            tile = tiles[0]
            for index in range(len(tile)):
                tile[index] = 0
            if far > near:
                _take_magnitudes(sums[first_sum : first_sum + far - near], tile[near * LANES :])
                first_sum += far - near
                tile = _transposed(tile, tiles[1], pairs_bins)
            for channel in range(channels):
                _copy_line(tile[channel * x_count :], out[channel, z, band.layers[layer]])


@numba.njit(inline="always")
def _take_magnitudes(sums: Float32[np.ndarray, "x part lane"], tile: UInt16[np.ndarray, " x*lane"]) -> None:
    """Writes the sums' magnitudes to the tile as float16, and sets the sums to zero."""
    for x in range(len(sums)):
        if sums.shape[1] == 2:
            real = lanes.load(sums[x, REAL])
            imag = lanes.load(sums[x, IMAG])
            power = real * real + imag * imag
        else:
            power = lanes.load(sums[x, POWER])
        lanes.store_float16(tile[x * LANES :], min(lanes.sqrt(power), np.float32(FLOAT16_MAX)))
        lanes.store(sums[x, 0], lanes.zeros())
        lanes.store(sums[x, -1], lanes.zeros())


@numba.njit(inline="always")
def _transposed(
    tile: UInt16[np.ndarray, " x*lane"], spare: UInt16[np.ndarray, " x*lane"], pairs_bins: bool
) -> UInt16[np.ndarray, " channel*x"]:
    """Turns the axes (x, lane) into (channel, x). Both arrays are overwritten, and the result is in one of them.

    Each pass puts the even items before the odd ones, which moves one bit of the lane from the inner axis to the outer.
    Unlike a plain transposition, such a pass compiles to vector instructions.
    """
    size = len(tile)
    inner_lanes = LANES
    if pairs_bins:
        size //= 2
        inner_lanes //= 2
        for index in range(size):
            spare[index] = max(tile[2 * index], tile[2 * index + 1])  # positive floats sort as their bits do
        tile, spare = spare, tile
    while inner_lanes > 1:
        second_half = spare[size // 2 :]
        for index in range(size // 2):
            spare[index] = tile[2 * index]
            second_half[index] = tile[2 * index + 1]
        tile, spare = spare, tile
        inner_lanes //= 2
    return tile


@numba.njit(inline="always")
def _copy_line(values: UInt16[np.ndarray, " value"], line: UInt16[np.ndarray, " x"]) -> None:
    """The tensor starts on a cache line. So does each of its lines, if their length is a multiple of one."""
    if len(line) % VALUES_PER_CACHE_LINE == 0:
        for x in range(0, len(line), VALUES_PER_CACHE_LINE):
            lanes.copy_cache_line(values[x:], line[x:])
    else:
        for x in range(len(line)):
            line[x] = values[x]
