"""The compiled beamformer at the edges of its blocks and bands, and the memory that it reuses."""

import numpy as np
import pytest

from rtpose_core.frames.grid import CROP, FULL, Axis, Grid, Pooled, Upstream
from rtpose_core.rig.radar import RadarInfo
from rtpose_core.rig.rig import load_rig
from rtpose_processing.dense.on_cpu import CpuBeamformer
from rtpose_processing.dense.on_gpu import GpuBeamformer

RADAR = load_rig("rtpose").radar
ACROSS_BORESIGHT = {"z": CROP.z.cropped(2, 3), "y": CROP.y.cropped(21, 19)}


def info_with(loops):
    chirp = RADAR.chirp.model_copy(update={"loops": loops})
    return RadarInfo(radar=RADAR.model_copy(update={"chirp": chirp}), calibration=None, simulated=False)


def noise(info, seed=0):
    return np.random.default_rng(seed).integers(-2000, 2000, (*info.radar.frame_shape, 2), np.int16)


@pytest.mark.parametrize(
    ("recipe", "loops", "x_count"), [(Pooled(), 5, 32), (Pooled(), 40, 13), (Upstream(), 6, 13), (Upstream(), 34, 32)]
)
def test_any_number_of_loops_and_voxels_gives_what_torch_gives(recipe, loops, x_count):
    info = info_with(loops)
    compiled = CpuBeamformer(info, Grid(**ACROSS_BORESIGHT, x=FULL.x.cropped(0, x_count), recipe=recipe))
    wanted = GpuBeamformer(compiled, "cpu")(noise(info)).astype(np.float32)
    assert 0 < np.count_nonzero(wanted) < wanted.size  # some voxels are out of view
    np.testing.assert_allclose(compiled(noise(info)), wanted, rtol=2e-3, atol=1e-4 * wanted.max())


@pytest.mark.parametrize("recipe", [Pooled(), Upstream()], ids=["pooled", "upstream"])
def test_a_grid_behind_the_radar_is_empty(recipe):
    info = info_with(4)
    grid = Grid(**ACROSS_BORESIGHT, x=Axis(start_m=-5, step_m=0.1, count=8), recipe=recipe)
    assert not CpuBeamformer(info, grid)(noise(info)).any()


def test_a_tensor_is_never_overwritten_and_leaves_nothing_in_later_ones():
    info = info_with(4)
    beamformer = CpuBeamformer(info, Grid(**ACROSS_BORESIGHT, x=FULL.x.cropped(0, 32)))
    wanted = beamformer(noise(info)).copy()
    only_a_view = beamformer(noise(info))[1:]
    dropped = beamformer(noise(info, seed=1))
    np.testing.assert_array_equal(only_a_view, wanted[1:])

    address = dropped.ctypes.data
    dropped[:] = 7
    del dropped
    again = beamformer(noise(info))
    assert again.ctypes.data == address
    np.testing.assert_array_equal(again, wanted)
