"""From a range-Doppler cube to the virtual array's elements at every cell, in the layout that the beamformer reads."""

import math

import numpy as np
from jaxtyping import Complex64, Float32

from rtpose_core.compute.large_buffers import empty_aligned
from rtpose_core.compute.parallel import leaf_kernel, parallel_map
from rtpose_processing.dense import lanes
from rtpose_processing.dense.lanes import LANES
from rtpose_processing.spectra.aperture import Aperture, combine_channels

RANGES_AT_ONCE = 4
"""Few enough to stay in a core's own cache."""
TASKS = 8


class Focuser:
    """It has one buffer, so it serves one frame at a time."""

    def __init__(self, aperture: Aperture, elements: int, loops: int, used_ranges: range) -> None:
        """The elements at other ranges are left undefined."""
        self._aperture = aperture
        blocks = math.ceil(loops / LANES)
        self._elements = empty_aligned((blocks, used_ranges.stop, elements, 2, LANES))
        # The last block is filled up with cells that hold nothing, and that no channel of the tensor takes.
        self._doppler_bins = np.tile(np.arange(blocks * LANES).clip(max=loops - 1), RANGES_AT_ONCE)
        self._first_ranges_by_task = np.array_split(used_ranges[::RANGES_AT_ONCE], TASKS)

    def __call__(
        self, cube: Complex64[np.ndarray, "channel range doppler"]
    ) -> Float32[np.ndarray, "block range element 2 lane"]:
        cells = len(self._doppler_bins)

        def focus(first_ranges: np.ndarray) -> None:
            real, imag = focused = empty_aligned((2, len(cube), cells))
            focused[:] = 0
            combined = empty_aligned((self._elements.shape[2], 2, cells))
            for first_range in first_ranges.tolist():
                _focus_ranges(cube, self._aperture.channel_weights, first_range, real, imag)
                combine_channels(self._aperture, real, imag, self._doppler_bins, cube.shape[-1], combined)
                _copy_to_blocks(combined, first_range, self._elements)

        parallel_map(focus, self._first_ranges_by_task)
        return self._elements


@leaf_kernel
def _focus_ranges(
    cube: Complex64[np.ndarray, "channel range doppler"],
    channel_weights: Complex64[np.ndarray, "channel range"],
    first_range: int,
    real: Float32[np.ndarray, "channel cell"],
    imag: Float32[np.ndarray, "channel cell"],
) -> None:
    """Weights every channel at the next few ranges. The cells are in (range, block, lane) order."""
    channels, ranges, loops = cube.shape
    cells_per_range = real.shape[1] // RANGES_AT_ONCE
    for channel in range(channels):
        for step in range(min(RANGES_AT_ONCE, ranges - first_range)):
            weight = channel_weights[channel, first_range + step]
            spectrum = cube[channel, first_range + step]
            out_real = real[channel, step * cells_per_range :]
            out_imag = imag[channel, step * cells_per_range :]
            for doppler in range(loops):
                value = spectrum[doppler] * weight
                out_real[doppler] = value.real
                out_imag[doppler] = value.imag


@leaf_kernel
def _copy_to_blocks(
    combined: Float32[np.ndarray, "element 2 cell"],
    first_range: int,
    out: Float32[np.ndarray, "block range element 2 lane"],
) -> None:
    blocks, ranges, elements, _, _ = out.shape
    for step in range(min(RANGES_AT_ONCE, ranges - first_range)):
        for block in range(blocks):
            first_cell = (step * blocks + block) * LANES
            for element in range(elements):
                for part in range(2):
                    values = lanes.load(combined[element, part, first_cell:])
                    lanes.store(out[block, first_range + step, element, part], values)
