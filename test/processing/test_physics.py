"""Known movers from an independent FMCW equation, and the tuned path against the slow reference."""

import numpy as np
import pytest
import torch

from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.frames.grid import CROP, REALTIME, UPSTREAM, Axis, Grid, Pooled, Upstream
from rtpose_core.rig.radar import Calibration, RadarInfo
from rtpose_core.rig.rig import load_rig
from rtpose_processing.dense.beam_plan import pooled_plan
from rtpose_processing.dense.on_cpu import CpuBeamformer
from rtpose_processing.dense.on_gpu import GpuBeamformer
from rtpose_processing.processor import Processor
from rtpose_processing.spectra.aperture import VirtualArray
from rtpose_processing.top_view import top_view
from support import reference
from support.captures import write_capture
from support.physics import PAPER, STUDIO, digitised, echo, radial

RADAR = load_rig("rtpose").radar
INFO = RadarInfo(radar=RADAR, calibration=None, simulated=False)
MOVERS = [((2.2, 1.0, 0.6), 0.5), ((3.6, -1.9, -0.7), -0.9), ((5.1, 2.6, -0.9), -0.3), ((6.9, -1.2, 1.1), 1.05)]


def frame_of(movers, waveform=PAPER):
    return digitised(sum(echo(waveform, place, radial(place, speed)) for place, speed in movers))


def processed(samples, grid=REALTIME, info=INFO):
    return Processor(info, grid)(AdcFrame(Header(0), 0, samples))


@pytest.fixture(scope="module")
def movers():
    return frame_of(MOVERS)


@pytest.mark.parametrize("waveform", [PAPER, STUDIO], ids=["paper", "studio"])
def test_movers_land_within_a_voxel_and_a_doppler_bin(rtpose, request, tmp_path, movers, waveform):
    capture = write_capture(tmp_path / "capture", [movers if waveform is PAPER else frame_of(MOVERS, waveform)])
    if waveform is STUDIO:
        studio = request.getfixturevalue("data") / "cascade" / "cascade_TRANSCRIBED.mmwave.json"
        (capture / studio.name).write_bytes(studio.read_bytes())
    options = capture, "--rig", "rtpose", "--calibration", "none"
    rtpose("points", *options, "--out", "p.csv")
    for grid in ("full", "crop"):
        rtpose("tensor", *options, "--grid", grid, "--out", f"{grid}.npz")
        assert_tensor_peaks_at_the_movers(np.load(f"{grid}.npz"))
    columns = np.loadtxt("p.csv", delimiter=",", skiprows=1)
    xyz_and_velocity = columns[:, 1:5]
    ranges_m = np.linalg.norm(columns[:, 1:4], axis=1)
    snr_db = columns[:, 5]
    for place, speed in MOVERS:
        near = np.abs(ranges_m - np.linalg.norm(place)) < 0.5
        strongest = xyz_and_velocity[near][snr_db[near].argmax()]
        assert strongest == pytest.approx([*place, speed], abs=0.04)


def assert_tensor_peaks_at_the_movers(file):
    tensor = file["tensor"][0].view(np.uint16)  # positive floats sort as their bits do, and integers compare faster
    strongest = tensor.max(axis=0)
    axes = [file[name] for name in ("velocity", "z", "y", "x")]
    ranges_m = np.linalg.norm(np.meshgrid(*axes[1:], indexing="ij"), axis=0)
    for (x, y, z), speed in MOVERS:
        at_its_range = np.abs(ranges_m - np.linalg.norm([x, y, z])) < 0.5
        voxel = np.unravel_index(np.where(at_its_range, strongest, 0).argmax(), strongest.shape)
        doppler = tensor[:, *voxel].argmax()
        for axis, index, true in zip(axes, (doppler, *voxel), (speed, z, y, x), strict=True):
            step = axis[1] - axis[0]
            assert abs(axis[index] - true) <= step


@pytest.mark.parametrize("speed", [-4.0, -1.6, 1.4, 2.9])
def test_a_speed_past_the_alias_limit_is_resolved(speed):
    points = processed(frame_of([((2.5, 0.8, 0.4), speed)])).points
    assert points.velocity_mps[0] == pytest.approx(speed, abs=0.05)
    assert points.xyz_m[0] == pytest.approx((2.5, 0.8, 0.4), abs=0.05)


def test_an_upside_down_board_mirrors_both_angles(movers):
    flipped = RADAR.model_copy(update={"antennas": RADAR.antennas.model_copy(update={"upside_down": True})})
    points = processed(movers, info=INFO.model_copy(update={"radar": flipped})).points
    assert points.xyz_m[0] == pytest.approx(processed(movers).points.xyz_m[0] * [1, -1, -1], abs=1e-3)


def test_the_sparse_tensor_ignores_gain(movers):
    quiet, loud = (processed(movers * np.int16(gain)).tensor.values.astype(np.float32) for gain in (1, 16))
    assert quiet.max() > 1
    np.testing.assert_allclose(quiet, loud, atol=0.04)


def test_noise_alone_gives_next_to_no_points():
    assert len(processed(digitised(np.zeros(RADAR.frame_shape, np.complex64), noise=30)).points.snr_db) <= 2


def test_upstream_equals_the_slow_reference(movers):
    cube = reference.range_doppler(movers @ [1, 1j])
    tensor = processed(movers, UPSTREAM).tensor
    axes = np.ix_(UPSTREAM.z.centres_m, UPSTREAM.y.centres_m, UPSTREAM.x.centres_m)
    for channel in (4, 16, 22):
        pair = [abs(reference.authors_cartesian(reference.authors_polar(cube[2 * channel + i]), *axes)) for i in (0, 1)]
        slow = reference.network_input(np.maximum(*pair))
        np.testing.assert_allclose(tensor.values[channel].astype(float) * tensor.scale, slow, rtol=2e-3, atol=2e-7)


def test_pooled_voxels_equal_the_strongest_of_their_slow_beams(movers):
    grid = Grid(z=CROP.z.cropped(3, 3), y=CROP.y.cropped(36, 5), x=CROP.x.cropped(28, 8))
    window = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(64) / 64)
    cube = reference.range_doppler(movers @ [1, 1j], window) / (32 * 128.5)
    array = VirtualArray.of(RADAR)
    plan = pooled_plan(grid, RADAR.antennas, array, np.arange(256) * RADAR.chirp.range_resolution_m)
    sines = np.angle(plan.steering[:, 1] / plan.steering[:, 0]) / array.step_rad
    slow = np.zeros((np.prod(grid.shape), 64))
    for voxel, range_bin, beam, weights, gain in zip(*plan.taps, strict=True):
        magnitudes = gain * reference.beam(cube, PAPER, range_bin, sines[beam], weights / 512 - 1)
        slow[voxel] = np.maximum(slow[voxel], magnitudes)
    slow = slow.T.reshape(64, *grid.shape)
    assert slow.max() > 120  # the first mover is inside, and its amplitude is 200
    tuned = processed(movers, grid).tensor.values
    echoes = slow > 0.5
    np.testing.assert_allclose(tuned[echoes], slow[echoes], rtol=2e-3)
    # The reference does not resolve aliased speeds, which in bins of noise alone is a matter of chance.
    np.testing.assert_allclose(tuned[~echoes], slow[~echoes], atol=0.1)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("recipe", [Pooled(), Upstream()], ids=["pooled", "upstream"])
def test_the_gpu_path_equals_the_compiled_one(recipe, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    grid = Grid(z=CROP.z.cropped(2, 4), y=CROP.y.cropped(34, 8), x=CROP.x.cropped(24, 20), recipe=recipe)
    errors = np.random.default_rng(0).normal(0, 0.05, (2, 12, 16))
    calibration = Calibration(phase_rad=errors[0].tolist(), delay_s=(1e-11 * errors[1]).tolist())
    compiled = CpuBeamformer(INFO.model_copy(update={"calibration": calibration}), grid)
    samples = frame_of([MOVERS[0], ((2.5, 0.8, 0.4), 2.9)])
    wanted = compiled(samples).astype(np.float32)
    np.testing.assert_allclose(GpuBeamformer(compiled, device)(samples), wanted, rtol=2e-3, atol=1e-4 * wanted.max())


def test_a_single_row_of_eight_antennas_works_on_a_custom_grid():
    antennas = RADAR.antennas.model_copy(update={"tx": ((4, 0), (0, 0)), "rx": ((0, 0), (1, 0), (2, 0), (3, 0))})
    chirp = RADAR.chirp.model_copy(update={"tx_order": (2, 1), "idle_time_s": 330e-6})
    info = INFO.model_copy(update={"radar": RADAR.model_copy(update={"antennas": antennas, "chirp": chirp})})
    samples = np.ascontiguousarray(frame_of([((4.0, -1.5, 0.0), 0.0)])[:, :2, 12:])
    grid = Grid(
        z=Axis(start_m=0, step_m=1, count=1),
        y=Axis(start_m=-3, step_m=0.3, count=21),
        x=Axis(start_m=1, step_m=0.1, count=50),
    )
    found = processed(samples, grid, info)
    assert found.points.xyz_m[0] == pytest.approx((4, -1.5, 0), abs=0.15)
    assert np.unravel_index(found.tensor.values.argmax(), (64, 1, 21, 50)) == pytest.approx((32, 0, 5, 30), abs=1)


def test_the_top_view_has_forward_up_and_left_on_the_left():
    picture = top_view(processed(frame_of([((6.5, 3.0, 0.0), 0.3)]), CROP).tensor).sum(axis=2)
    row, column = np.array(np.unravel_index(picture.argmax(), picture.shape)) / picture.shape
    assert (row, column) == pytest.approx(((8.0 - 6.5) / 7.25, (4.95 - 3.0) / 10.05), abs=0.03)
