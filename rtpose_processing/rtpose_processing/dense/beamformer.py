"""Fills a dense Cartesian tensor straight from the virtual array, one y layer at a time.

The polar cube is never built: a ray's beams are formed in cache, used for every height, and forgotten.
`beam_plan` explains layers, rays and taps.
"""

import math

import numba
import numpy as np
from jaxtyping import Bool, Complex64, Float16, Float32, UInt16
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rtpose_core.compute.parallel import kernel, leaf_kernel, parallel_map, slices
from rtpose_core.frames.grid import Grid
from rtpose_processing.dense.beam_plan import BeamPlan
from rtpose_processing.spectra.aperture import VirtualArray

LAYERS_PER_TASK = 8
FLOAT16_MAX = 65504.0
CACHE_LINE_BYTES = 64
ELEMENTS_AT_ONCE = 8
"""So many elements are summed in registers before the sum is added to a beam in memory."""


def beamformed(
    elements: Float32[np.ndarray, "range element 2 doppler"],
    array: VirtualArray,
    plan: BeamPlan,
    grid: Grid,
    *,
    coherent: bool,
    bins_per_channel: int,
) -> Float16[np.ndarray, "channel z y x"]:
    """A voxel is the magnitude of its taps' sum if `coherent`, and otherwise its strongest tap.

    A channel is the strongest of `bins_per_channel` neighbouring Doppler bins.
    """
    ranges, _, _, bins = elements.shape
    flat_elements = elements.reshape(ranges, -1)
    out = np.zeros((bins // bins_per_channel, *grid.shape), np.uint16)
    # Numba compiles a kernel for each length of a tuple. So passing counts as the lengths of tuples makes them
    # constants, which lets the sums over rows stay in vector registers.
    row_start = tuple(array.row_start.tolist())
    each_bin = (0,) * bins
    sum_parts = 2 if coherent else 1

    def fill(layers: slice) -> None:
        beams = empty_aligned((len(array.row_elevation) * 2 * bins,))
        sums = empty_aligned((sum_parts, grid.z.count * grid.x.count, bins))
        for layer in range(layers.start, layers.stop):
            touched = np.zeros(sums.shape[1], np.bool_)
            _sum_layer(flat_elements, row_start, each_bin, plan, layer, beams, sums, touched)
            _store_layer(sums, touched, each_bin, layer, out)

    parallel_map(fill, slices(grid.y.count, LAYERS_PER_TASK))
    return out.view(np.float16)


def empty_aligned(shape: tuple[int, ...]) -> Float32[np.ndarray, "..."]:
    """An uninitialised array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.empty(size + CACHE_LINE_BYTES // 4, np.float32)
    bytes_to_next_line = -buffer.ctypes.data % CACHE_LINE_BYTES
    start = bytes_to_next_line // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


@leaf_kernel
def _sum_layer(
    elements: Float32[np.ndarray, "range element*2*doppler"],
    row_start: tuple[int, ...],
    each_bin: tuple[int, ...],
    plan: BeamPlan,
    layer: int,
    beams: Float32[np.ndarray, " row*2*doppler"],
    sums: Float32[np.ndarray, "part voxel doppler"],
    touched: Bool[np.ndarray, " voxel"],
) -> None:
    """Gathers a layer's taps in `sums`, and marks their voxels in `touched`. `beams` is scratch space.

    If `sums` has two parts, taps are added as complex numbers. If it has one, that gets the greatest power.
    """
    rows = len(row_start) - 1
    bins = len(each_bin)
    for ray in range(plan.layer_start[layer], plan.layer_start[layer + 1]):
        _steer(elements[plan.ray_range[ray]], plan.steering[plan.ray_beam[ray]], row_start, bins, beams)
        for tap in range(plan.ray_start[ray], plan.ray_start[ray + 1]):
            voxel = plan.tap_voxel[tap]
            weights = plan.row_weights[plan.tap_weights[tap]]
            gain = plan.tap_gain[tap]
            first_part = sums[0, voxel]
            last_part = sums[-1, voxel]
            if not touched[voxel]:
                touched[voxel] = True
                for doppler in range(bins):
                    first_part[doppler] = last_part[doppler] = 0
            if len(sums) == 2:
                for doppler in range(bins):
                    real, imag = _dot(weights, beams, rows, bins, doppler)
                    first_part[doppler] += gain * real
                    last_part[doppler] += gain * imag
            else:
                for doppler in range(bins):
                    real, imag = _dot(weights, beams, rows, bins, doppler)
                    first_part[doppler] = max(first_part[doppler], gain * gain * (real * real + imag * imag))


@numba.njit(inline="always")
def _steer(
    elements: Float32[np.ndarray, " element*2*doppler"],
    weights: Complex64[np.ndarray, " element"],
    row_start: tuple[int, ...],
    bins: int,
    beams: Float32[np.ndarray, " row*2*doppler"],
) -> None:
    """Forms one azimuth beam for each row of the array, in `beams`."""
    for row in range(len(row_start) - 1):
        beam = beams[2 * bins * row :]
        start, stop = row_start[row], row_start[row + 1]
        for index in range(2 * bins):
            beam[index] = 0
        end_of_groups = stop - (stop - start) % ELEMENTS_AT_ONCE
        for element in range(start, end_of_groups, ELEMENTS_AT_ONCE):
            _add_dot(weights[element:], elements[2 * bins * element :], ELEMENTS_AT_ONCE, bins, beam)
        for element in range(end_of_groups, stop):
            _add_dot(weights[element:], elements[2 * bins * element :], 1, bins, beam)


@numba.njit(inline="always")
def _add_dot(weights: np.ndarray, signals: np.ndarray, count: int, bins: int, total: np.ndarray) -> None:
    """Adds `_dot` for every Doppler bin to `total`, which holds all real parts and then all imaginary ones."""
    for doppler in range(bins):
        real, imag = _dot(weights, signals, count, bins, doppler)
        total[doppler] += real
        total[bins + doppler] += imag


@numba.njit(inline="always")
def _dot(
    weights: Complex64[np.ndarray, " signal"],
    signals: Float32[np.ndarray, " signal*2*doppler"],
    count: int,
    bins: int,
    doppler: int,
) -> tuple[np.float32, np.float32]:
    """The real and the imaginary part of the weighted sum of the first `count` signals, in one Doppler bin."""
    real = imag = np.float32(0)
    for index in range(count):
        signal_real = signals[2 * index * bins + doppler]
        signal_imag = signals[(2 * index + 1) * bins + doppler]
        real += weights[index].real * signal_real - weights[index].imag * signal_imag
        imag += weights[index].real * signal_imag + weights[index].imag * signal_real
    return real, imag


@kernel
def _store_layer(
    sums: Float32[np.ndarray, "part voxel doppler"],
    touched: Bool[np.ndarray, " voxel"],
    each_bin: tuple[int, ...],
    layer: int,
    out: UInt16[np.ndarray, "channel z y x"],
) -> None:
    """Take magnitudes, round to float16, and turn Doppler from the inner axis into the outer one."""
    channels, z_count, _, x_count = out.shape
    bins = len(each_bin)
    tile = np.empty((x_count, bins), np.uint16)  # the voxels at one z, before they are transposed
    for z in range(z_count):
        (filled,) = np.nonzero(touched[z * x_count : (z + 1) * x_count])
        if len(filled) == 0:
            continue
        near, far = filled[0], filled[-1] + 1
        tile[near:far] = 0
        for filled_x in filled:
            voxel = z * x_count + filled_x
            if len(sums) == 2:
                for doppler in range(bins):
                    sums[0, voxel, doppler] = sums[0, voxel, doppler] ** 2 + sums[1, voxel, doppler] ** 2
            for doppler in range(bins):
                magnitude = min(np.sqrt(sums[0, voxel, doppler]), np.float32(FLOAT16_MAX))
                tile[filled_x, doppler] = _float16_bits(magnitude)
        for channel in range(channels):
            # The channel's strongest bin is gathered in its first one. Positive floats sort as their bits do.
            first = channel * bins // channels
            for doppler in range(first + 1, (channel + 1) * bins // channels):
                for x in range(near, far):
                    tile[x, first] = max(tile[x, first], tile[x, doppler])
            target = out[channel, z, layer, near:far]
            source = tile[near:far]
            for x in range(len(target)):
                target[x] = source[x, first]


@intrinsic
def _float16_bits(_typing_context: object, _value: types.Type) -> tuple[object, object]:
    """In a kernel, this gives the bits of a float32 that is rounded to float16. Numba has no float16, but LLVM does.

    Numba calls this definition while it compiles, for the signature and for a function that generates the code.
    """

    def generate(_context: object, builder: ir.IRBuilder, _signature: object, arguments: list[ir.Value]) -> ir.Value:
        return builder.bitcast(builder.fptrunc(arguments[0], ir.HalfType()), ir.IntType(16))

    return types.uint16(types.float32), generate
