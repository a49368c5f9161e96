"""The paper's 4D tensor: calibrate, range, Doppler, beamform, resample."""

import math
from functools import cached_property

import numpy as np
from jaxtyping import Float16, Int16
from scipy.fft import next_fast_len

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import Grid, Upstream
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.dense.beam_plan import pooled_plan, upstream_plan
from rtpose_processing.dense.beamformer import BandBeamformer
from rtpose_processing.dense.focusing import Focuser
from rtpose_processing.spectra.aperture import Aperture, VirtualArray
from rtpose_processing.spectra.range_doppler import RangeDoppler

MAX_TENSOR_VALUES = 2**29
MAX_RANGE_PADDING = 4

UPSTREAM_STORED_UNIT = 1e8
UPSTREAM_SCALE = 0.1
"""The authors store magnitude / 1e8 as float16, and their loader divides that by 10."""


class CpuBeamformer:
    """Makes dense tensors with compiled kernels. It has one buffer, so it serves one frame at a time.

    Its public attributes are the tables for this radar and grid, which `GpuBeamformer` uses too. What only the
    CPU needs is made on first use.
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

    @cached_property
    def _focuser(self) -> Focuser:
        range_bins = self.plan.taps.range_bin
        used_ranges = range(range_bins.min(), range_bins.max() + 1) if len(range_bins) else range(0)
        return Focuser(self.aperture, len(self.array.azimuth), self.info.radar.chirp.loops, used_ranges)

    @cached_property
    def _band_beamformer(self) -> BandBeamformer:
        channels = len(self.velocities_mps)
        pairs_bins = channels < self.info.radar.chirp.loops
        return BandBeamformer(self.array, self.plan, self.grid, channels, coherent=self.coherent, pairs_bins=pairs_bins)

    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> Float16[np.ndarray, "doppler z y x"]:
        cube = self.range_doppler(samples)
        elements = self._focuser(cube)
        return self._band_beamformer(elements)
