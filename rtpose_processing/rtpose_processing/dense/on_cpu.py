"""The paper's 4D tensor: calibrate, range, Doppler, beamform, resample."""

import math

import numpy as np
from jaxtyping import Float16, Int16
from scipy.fft import next_fast_len

from rtpose_core.compute.parallel import parallel_map
from rtpose_core.errors import InputError
from rtpose_core.frames.grid import Grid, Upstream
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.dense.beam_plan import pooled_plan, upstream_plan
from rtpose_processing.dense.beamformer import aligned, beamformed
from rtpose_processing.spectra.aperture import Aperture, VirtualArray, fill_elements
from rtpose_processing.spectra.range_doppler import RangeDoppler

MAX_TENSOR_VALUES = 2**29
MAX_RANGE_PADDING = 4

UPSTREAM_STORED_UNIT = 1e8
UPSTREAM_SCALE = 0.1
"""The authors store magnitude / 1e8 as float16, and their loader divides that by 10."""


class DenseFormer:
    def __init__(self, info: RadarInfo, grid: Grid) -> None:
        radar, chirp = info.radar, info.radar.chirp
        if (values := chirp.loops * math.prod(grid.shape)) > MAX_TENSOR_VALUES:
            raise InputError(f"this grid and chirp give {values:,} values a frame; the limit is {MAX_TENSOR_VALUES:,}")
        self.info, self.grid, self.array = info, grid, VirtualArray.of(radar)
        self.coherent = isinstance(grid.recipe, Upstream)
        if self.coherent:
            if chirp.loops % 2:
                raise InputError(f"the upstream grid pairs Doppler bins, so {chirp.loops} loops cannot be used")
            self.range_doppler = RangeDoppler(info, taper_doppler=False)
            self.aperture = Aperture.upstream(radar, self.array)
            gain = self.range_doppler.unscaled_gain / UPSTREAM_STORED_UNIT
            self.plan = upstream_plan(grid, self.array, chirp.samples, gain)
            self.velocities_mps, self.scale = chirp.velocities_mps.reshape(-1, 2).mean(axis=1), UPSTREAM_SCALE
        else:
            # Range bins no coarser than the voxels, so that an echo's peak falls in the right one.
            padding = min(max(chirp.range_resolution_m / grid.x.step_m, 1), MAX_RANGE_PADDING)
            self.range_doppler = RangeDoppler(info, range_bins=next_fast_len(round(chirp.samples * padding)))
            self.aperture = Aperture.focused(info, self.array, self.range_doppler.ranges_m)
            self.plan = pooled_plan(grid, radar.antennas, self.array, self.range_doppler.ranges_m)
            self.velocities_mps, self.scale = chirp.velocities_mps, 1.0
        self._ranges = np.array_split(np.unique(self.plan.ray_range).astype(np.int64), 8)
        shape = len(self.range_doppler.ranges_m), len(self.array.azimuth), 2, chirp.loops
        self._elements = aligned(shape)

    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> Float16[np.ndarray, "doppler z y x"]:
        cube = self.range_doppler(samples)
        doppler = np.arange(cube.shape[-1])

        def focus(ranges: np.ndarray) -> None:
            for r in ranges:
                fill_elements(self.aperture, cube, np.full_like(doppler, r), doppler, self._elements[r])

        parallel_map(focus, self._ranges)
        return beamformed(
            self._elements,
            self.array,
            self.plan,
            self.grid,
            coherent=self.coherent,
            bins_per_channel=len(doppler) // len(self.velocities_mps),
        )
