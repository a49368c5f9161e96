"""Fills a dense Cartesian tensor straight from the virtual array, one y layer at a time.

The polar cube is never built: a ray's beams are formed in cache, used for every height, and forgotten.
"""

import math
from typing import Any

import numba
import numpy as np
from jaxtyping import Float16, Float32
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rtpose_core.compute.parallel import kernel, leaf_kernel, parallel_map, slices
from rtpose_core.frames.grid import Grid
from rtpose_processing.dense.beam_plan import BeamPlan
from rtpose_processing.spectra.aperture import VirtualArray

LAYERS_PER_TASK = 8
FLOAT16_MAX = 65504.0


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
    out = np.zeros((elements.shape[-1] // bins_per_channel, *grid.shape), np.uint16)
    # Numba compiles a tuple's length in. Fixed loop counts let the sums over rows stay in vector registers.
    row_start, doppler = tuple(array.row_start.tolist()), (0,) * elements.shape[-1]

    def fill(layers: slice) -> None:
        beams = aligned((len(array.row_elevation) * 2 * len(doppler),))
        sums = aligned((2 if coherent else 1, grid.z.count * grid.x.count, len(doppler)))
        for layer in range(layers.start, layers.stop):
            touched = np.zeros(sums.shape[1], np.bool_)
            _sum_layer(elements.reshape(len(elements), -1), row_start, doppler, plan, layer, beams, sums, touched)
            _store(sums, touched, doppler, layer, out)

    parallel_map(fill, slices(grid.y.count, LAYERS_PER_TASK))
    return out.view(np.float16)


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Uninitialised float32 that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(math.prod(shape) + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


@leaf_kernel
def _sum_layer(
    elements: np.ndarray,
    row_start: tuple[int, ...],
    doppler: tuple[int, ...],
    plan: BeamPlan,
    layer: int,
    beams: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
) -> None:
    """`sums` holds a real and an imaginary part to add taps coherently, or one part for the greatest power."""
    rows, bins = len(row_start) - 1, len(doppler)
    for ray in range(plan.layer_start[layer], plan.layer_start[layer + 1]):
        _steer(elements[plan.ray_range[ray]], plan.steering[plan.ray_beam[ray]], row_start, bins, beams)
        for tap in range(plan.ray_start[ray], plan.ray_start[ray + 1]):
            voxel, weights, gain = plan.tap_voxel[tap], plan.row_weights[plan.tap_weights[tap]], plan.tap_gain[tap]
            first, last = sums[0, voxel], sums[-1, voxel]
            if not touched[voxel]:
                touched[voxel] = True
                for d in range(bins):
                    first[d] = last[d] = 0
            if len(sums) == 2:
                for d in range(bins):
                    real, imag = _dot(weights, beams, rows, bins, d)
                    first[d] += gain * real
                    last[d] += gain * imag
            else:
                for d in range(bins):
                    real, imag = _dot(weights, beams, rows, bins, d)
                    first[d] = max(first[d], gain * gain * (real * real + imag * imag))


@numba.njit(inline="always")
def _steer(elements: np.ndarray, weights: np.ndarray, row_start: tuple[int, ...], bins: int, beams: np.ndarray) -> None:
    for row in range(len(row_start) - 1):
        beam, start, stop = beams[2 * bins * row :], row_start[row], row_start[row + 1]
        for d in range(2 * bins):
            beam[d] = 0
        rest = stop - (stop - start) % 8
        for first in range(start, rest, 8):
            _add_dot(weights[first:], elements[2 * bins * first :], 8, bins, beam)
        for first in range(rest, stop):
            _add_dot(weights[first:], elements[2 * bins * first :], 1, bins, beam)


@numba.njit(inline="always")
def _add_dot(weights: np.ndarray, signals: np.ndarray, count: int, bins: int, total: np.ndarray) -> None:
    for d in range(bins):
        real, imag = _dot(weights, signals, count, bins, d)
        total[d] += real
        total[bins + d] += imag


@numba.njit(inline="always")
def _dot(weights: np.ndarray, signals: np.ndarray, count: int, bins: int, d: int) -> tuple[Any, Any]:
    """Bin `d` of a weighted sum. `signals` is flat, in the order (signal, real or imaginary, Doppler)."""
    real = imag = np.float32(0)
    for i in range(count):
        a, b = signals[2 * i * bins + d], signals[(2 * i + 1) * bins + d]
        real += weights[i].real * a - weights[i].imag * b
        imag += weights[i].real * b + weights[i].imag * a
    return real, imag


@kernel
def _store(sums: np.ndarray, touched: np.ndarray, doppler: tuple[int, ...], layer: int, out: np.ndarray) -> None:
    """Take magnitudes, round to float16, and turn Doppler from the inner axis into the outer one."""
    channels, heights, _, depths = out.shape
    bins = len(doppler)
    tile = np.empty((depths, bins), np.uint16)
    for z in range(heights):
        (filled,) = np.nonzero(touched[z * depths : (z + 1) * depths])
        if len(filled) == 0:
            continue
        near, far = filled[0], filled[-1] + 1
        tile[near:far] = 0
        for depth in filled:
            voxel = z * depths + depth
            if len(sums) == 2:
                for d in range(bins):
                    sums[0, voxel, d] = sums[0, voxel, d] ** 2 + sums[1, voxel, d] ** 2
            for d in range(bins):
                tile[depth, d] = _float16_bits(min(np.sqrt(sums[0, voxel, d]), np.float32(FLOAT16_MAX)))
        for channel in range(channels):
            first = channel * bins // channels
            for d in range(first + 1, (channel + 1) * bins // channels):
                for x in range(near, far):
                    tile[x, first] = max(tile[x, first], tile[x, d])  # positive floats sort as their bits do
            line, part = out[channel, z, layer, near:far], tile[near:far]
            for x in range(len(line)):
                line[x] = part[x, first]


@intrinsic
def _float16_bits(_context: Any, _value: Any) -> Any:
    """Numba has no float16 on CPUs, but LLVM does."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.fptrunc(arguments[0], ir.HalfType()), ir.IntType(16))

    return types.uint16(types.float32), generate
