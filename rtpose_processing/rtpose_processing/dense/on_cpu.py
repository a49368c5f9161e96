"""The paper's 4D tensor: calibrate, range, Doppler, beamform, resample."""

import math

import numpy as np
from jaxtyping import Float16, Int16, Int64
from scipy.fft import next_fast_len

from rtpose_core.compute.parallel import parallel_map
from rtpose_core.errors import InputError
from rtpose_core.frames.grid import Grid, Upstream
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.dense.beam_plan import pooled_plan, upstream_plan
from rtpose_processing.dense.beamformer import beamformed, empty_aligned
from rtpose_processing.spectra.aperture import Aperture, VirtualArray, fill_elements
from rtpose_processing.spectra.range_doppler import RangeDoppler

MAX_TENSOR_VALUES = 2**29
MAX_RANGE_PADDING = 4
FOCUS_TASKS = 8

UPSTREAM_STORED_UNIT = 1e8
UPSTREAM_SCALE = 0.1
"""The authors store magnitude / 1e8 as float16, and their loader divides that by 10."""


class CpuBeamformer:
    """Makes dense tensors with compiled kernels. It has one buffer, so it serves one frame at a time.

    Its public attributes are the tables for this radar and grid, which `GpuBeamformer` uses too.
    """

    def __init__(self, info: RadarInfo, grid: Grid) -> None:
        loops = info.radar.chirp.loops
        values = loops * math.prod(grid.shape)
        if values > MAX_TENSOR_VALUES:
            raise InputError(f"this grid and chirp give {values:,} values a frame; the limit is {MAX_TENSOR_VALUES:,}")
        self.info = info
        self.grid = grid
        self.array = VirtualArray.of(info.radar)
        self.coherent = isinstance(grid.recipe, Upstream)
        """Whether a voxel adds its taps as complex numbers. If not, it takes the strongest."""
        if self.coherent:
            self._plan_upstream()
        else:
            self._plan_pooled()
        used_ranges = np.unique(self.plan.ray_range).astype(np.int64)
        self._ranges_by_task = np.array_split(used_ranges, FOCUS_TASKS)
        self._elements = empty_aligned((len(self.range_doppler.ranges_m), len(self.array.azimuth), 2, loops))

    def _plan_pooled(self) -> None:
        radar = self.info.radar
        # Range bins are made no coarser than the voxels, so that an echo's peak falls in the right one.
        padding = min(max(radar.chirp.range_resolution_m / self.grid.x.step_m, 1), MAX_RANGE_PADDING)
        self.range_doppler = RangeDoppler(self.info, range_bins=next_fast_len(round(radar.chirp.samples * padding)))
        self.aperture = Aperture.focused(self.info, self.array, self.range_doppler.ranges_m)
        self.plan = pooled_plan(self.grid, radar.antennas, self.array, self.range_doppler.ranges_m)
        self.velocities_mps = radar.chirp.velocities_mps
        self.scale = 1.0

    def _plan_upstream(self) -> None:
        chirp = self.info.radar.chirp
        if chirp.loops % 2:
            raise InputError(f"the upstream grid pairs Doppler bins, so {chirp.loops} loops cannot be used")
        self.range_doppler = RangeDoppler(self.info, taper_doppler=False)
        self.aperture = Aperture.upstream(self.info.radar, self.array)
        gain = self.range_doppler.unscaled_gain / UPSTREAM_STORED_UNIT
        self.plan = upstream_plan(self.grid, self.array, chirp.samples, gain)
        self.velocities_mps = chirp.velocities_mps.reshape(-1, 2).mean(axis=1)
        self.scale = UPSTREAM_SCALE

    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> Float16[np.ndarray, "doppler z y x"]:
        cube = self.range_doppler(samples)
        doppler_bins = np.arange(cube.shape[-1])

        def focus(range_bins: Int64[np.ndarray, " range"]) -> None:
            for range_bin in range_bins:
                same_range = np.full_like(doppler_bins, range_bin)
                fill_elements(self.aperture, cube, same_range, doppler_bins, self._elements[range_bin])

        parallel_map(focus, self._ranges_by_task)
        return beamformed(
            self._elements,
            self.array,
            self.plan,
            self.grid,
            coherent=self.coherent,
            bins_per_channel=len(doppler_bins) // len(self.velocities_mps),
        )
