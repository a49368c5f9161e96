"""Rigs with hidden errors. `make bench PARTS=calibration` does the same at full size."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.rig.rig import Cameras, load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_dataset.calibration.clock import fit_clock
from rtpose_dataset.calibration.movers import Sightings
from rtpose_dataset.lidar.planes import floor
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.simulation import Simulation
from support import rigs
from support.captures import write_capture
from support.vendors import write_vendor_bag

OPTIONS = "--rig", "rig.yaml", "--out", "new.yaml"


@pytest.fixture(scope="module")
def nominal():
    """A quarter of the paper's radar and LiDAR, and one camera whose lens distorts."""
    rig = load_rig("rtpose")
    chirp = rig.radar.chirp.model_copy(update={"loops": 16})
    lens = {"width_px": 640, "height_px": 480, "focal_px": (520.0, 520.0), "centre_px": (322.0, 237.0)}
    left = rig.cameras.left.model_copy(update=lens | {"distortion": (-0.2, 0.05, 0.0, 0.0, 0.0)})
    radar = rig.radar.model_copy(update={"chirp": chirp})
    lidar = rig.lidar.model_copy(update={"points_per_s": 120_000})
    return rig.model_copy(update={"radar": radar, "lidar": lidar, "cameras": Cameras(left=left)})


@pytest.fixture(scope="module")
def truth(nominal):
    return rigs.knocked(nominal, np.random.default_rng(7))


@pytest.fixture(autouse=True)
def rig_file(rtpose, nominal):
    Path("rig.yaml").write_text(rig_text("rtpose", nominal))


@pytest.fixture(scope="module")
def walk(truth):
    source = rigs.walk(truth, 4, 20)
    source.prepare_to_play()
    return source


@pytest.fixture(scope="module")
def others(walk, tmp_path_factory):
    """They start 3 s after the radar."""
    messages = rigs.other_sensors(walk, range(30, 200), 0, "livox_ros2_driver")
    return write_vendor_bag(tmp_path_factory.mktemp("others") / "bag", messages)


def assert_found(truth, sensor, against=None):
    cm, degrees = rigs.pose_errors(load_rig("new.yaml"), truth, sensor, against)
    assert cm < 2
    assert degrees < 0.5
    assert Path("new.png").read_bytes().startswith(b"\x89PNG")


def test_a_reflector_places_the_lidar_even_when_the_radar_is_not_level(rtpose, nominal, truth):
    tilted = truth.radar.model_copy(update={"mount": Mount(xyz_m=(0, 0, 1.09), rpy_rad=(0.02, -0.04, 0))})
    dense_lidar = truth.lidar.model_copy(update={"points_per_s": 240_000})
    truth = truth.model_copy(update={"radar": tilted, "lidar": dense_lidar})
    bag = rigs.reflector_bag(Path("bag"), truth, 1)
    printed = rtpose("calibrate", "lidar", bag, "--target", "reflector", *OPTIONS).out
    assert "Residual over 8 places" in printed
    assert "come from the radar's elevation" in printed
    assert_found(truth, "lidar")
    assert rigs.pose_errors(load_rig("new.yaml"), nominal, "left", "lidar") == pytest.approx((0, 0), abs=0.01)


def test_a_reflector_at_three_places_is_refused(rtpose, truth):
    bag = rigs.reflector_bag(Path("bag"), truth, 1, places=3)
    assert "only 3 places" in rtpose.run("calibrate", "lidar", bag, "--target", "reflector", *OPTIONS).err
    assert not Path("new.yaml").exists()


def test_a_checkerboard_places_the_camera_with_the_lens_of_a_ros_file(rtpose, nominal, truth):
    wrong = nominal.cameras.left.model_copy(update={"distortion": (0.0,) * 5, "focal_px": (400.0, 400.0)})
    Path("rig.yaml").write_text(rig_text("rtpose", nominal.model_copy(update={"cameras": Cameras(left=wrong)})))
    Path("left.yaml").write_text(
        "image_width: 640\nimage_height: 480\ndistortion_model: plumb_bob\n"
        "camera_matrix: {rows: 3, cols: 3, data: [520, 0, 322, 0, 520, 237, 0, 0, 1]}\n"
        "distortion_coefficients: {rows: 1, cols: 5, data: [-0.2, 0.05, 0, 0, 0]}\n"
    )
    bag = rigs.checkerboard_bag(Path("bag"), truth, 2)
    arguments = "calibrate", "camera", bag, *OPTIONS, "--square", 0.1, "--board"
    assert "check --square and the lens" in rtpose.run(*arguments, "8x6").err
    assert "only 0 poses" in rtpose.run(*arguments, "9x7", "--lens", "left.yaml").err
    assert "Residual over" in rtpose(*arguments, "8x6", "--lens", "left.yaml").out
    assert_found(truth, "left", "lidar")
    assert load_rig("new.yaml").cameras.left.distortion == truth.cameras.left.distortion


def test_a_board_that_is_never_tilted_is_refused(rtpose, truth):
    bag = rigs.checkerboard_bag(Path("bag"), truth, 2, poses=6, tilt_rad=0)
    result = rtpose.run("calibrate", "camera", bag, "--board", "8x6", "--square", 0.1, *OPTIONS)
    assert "does not determine" in result.err


def test_a_capture_is_joined_to_the_other_sensors_and_a_walker_then_places_the_lidar(rtpose, walk, others, truth):
    stamps_us = [353_878_446 + round(100_000 * n / (1 + 80e-6)) for n in range(200)]
    capture = write_capture(Path("capture"), [frame.samples for frame in walk.complete_frames()], stamps_us)
    Path("rig.yaml").write_text(
        rig_text("rig.yaml", load_rig("rig.yaml").model_copy(update={"calibration": walk.info.calibration}))
    )
    assert "170 of its 170 messages" in rtpose("import", capture, "bag", "--with", others, "--rig", "rig.yaml").err
    bag = SourceSpec(location="bag").open()
    assert np.abs(bag.stamps_ns - rigs.EPOCH_NS - 10**8 * np.arange(200)).max() < 10e6
    assert (bag.readings(29), bag.info.calibration) == ((), load_rig("rig.yaml").calibration)
    found = {reading.topic: reading for reading in bag.readings(100)}
    assert set(found) == {topics.LIDAR, topics.compressed_image("left"), topics.camera_info("left")}
    ours, theirs = (reading.build(reading.header).data for reading in (found[topics.LIDAR], walk.readings(100)[0]))
    np.testing.assert_array_equal(ours, theirs)
    assert json.loads(rtpose("info", "bag", "--json").out)["radar_dropped"] == 0

    rtpose("calibrate", "lidar", "bag", *OPTIONS)
    cm, degrees = rigs.pose_errors(load_rig("new.yaml"), truth, "lidar")
    assert cm < 5  # the walk is one small oval; the bench walks all over the view
    assert degrees < 0.5

    rtpose("calibrate", "clock", capture, "--with", others, *OPTIONS, "--force")
    assert abs(load_rig("new.yaml").cameras.left.offset_s) < 0.015
    shutil.rmtree("bag")
    assert "residual" not in rtpose("import", capture, "bag", "--with", others, "--rig", "new.yaml").err
    np.testing.assert_array_equal(SourceSpec(location="bag").open().stamps_ns, bag.stamps_ns)


def test_nobody_moving_fixes_no_clock(rtpose, truth, others):
    empty = Simulation(truth, SceneOptions(people=0, seconds=2.5))
    capture = write_capture(Path("capture"), [frame.samples for frame in empty.complete_frames()])
    result = rtpose.run("import", capture, "bag", "--with", others, "--rig", "rig.yaml", "--calibration", "none")
    assert "nobody move" in result.err
    assert not Path("bag").exists()


def sightings(path, time_s, clock, noise_m, seed):
    """One mover. `path` gives their place at a true time, and `clock` gives the sensor's stamp."""
    noise = np.random.default_rng(seed).normal(0, noise_m, (len(time_s), 1, 2)) @ [1, 1j]
    return Sightings(np.rint(1e9 * clock(time_s)).astype(np.int64), path(time_s)[:, None] + noise)


def wandering(time_s):
    return 5 + 1.5 * np.sin(0.61 * time_s) + 0.7 * np.sin(0.173 * time_s) + 1.8j * np.sin(0.417 * time_s + 1)


def test_ten_minutes_of_drift_are_followed_to_within_10_ms():
    def other_clock(time_s):
        return 1.7e9 + time_s * (1 + 150e-6)

    radar_s = np.arange(0, 600, 0.1)
    radar = sightings(lambda t: wandering(t) * np.exp(0.05j) + 0.15, radar_s, lambda t: 353 + t, 0.06, 0)
    fit = fit_clock(radar, sightings(wandering, np.arange(41.037, 650, 0.0999), other_clock, 0.02, 1), "lidar")
    found_s = fit.other_ns / 1e9 + (radar.stamps_ns - fit.radar_ns) / 1e9 * (1 + fit.drift)
    assert np.abs(found_s - other_clock(radar_s)).max() < min(0.01, 3 * fit.scatter_s)


def test_the_uncertainty_covers_a_radar_that_sees_the_front_of_a_walker():
    def front_of_walker(time_s):
        step = wandering(time_s + 0.01) - wandering(time_s)
        return wandering(time_s) + 0.009 * step / np.abs(step)

    time_s = np.arange(0, 600, 0.1)
    radar = sightings(front_of_walker, time_s, lambda t: t, 0.03, 0)
    other = sightings(wandering, time_s, lambda t: t, 0.01, 1)
    fit = fit_clock(radar, other, "lidar")
    assert 3 * fit.scatter_s < abs(fit.offset_s) < fit.error_s


@pytest.mark.parametrize(
    ("radar_path", "other_path", "cause"),
    [
        (wandering, lambda t: wandering(1.9 * t).conj(), "no common motion"),
        (lambda t: 5 + 2j * np.sin(0.8 * t), lambda t: 5 + 2j * np.sin(0.8 * t), "the motion repeats"),
        (lambda t: 5 + 0j * t, lambda t: 5 + 0j * t, "no common motion"),
    ],
)
def test_motion_that_cannot_fix_the_clock_is_refused(radar_path, other_path, cause):
    radar = sightings(radar_path, np.arange(0, 60, 0.1), lambda t: t, 0.05, 0)
    with pytest.raises(InputError, match=cause):
        fit_clock(radar, sightings(other_path, np.arange(10, 40, 0.1), lambda t: t + 99, 0.02, 1), "lidar")


def test_the_floor_is_found_under_a_table_and_beside_a_wall():
    rng = np.random.default_rng(0)
    ground = rng.uniform((3, -2, 0), (7, 2, 0), (1500, 3))
    table = rng.uniform((2, -1, 0.75), (4, 1, 0.75), (4000, 3))
    wall = rng.uniform((7, -3, 0), (7, 3, 2), (9000, 3))
    tilt = Mount(xyz_m=(0, 0, 0.1), rpy_rad=(0.03, -0.05, 0)).matrix
    plane = floor(transformed(tilt, np.vstack([ground, table, wall]) + rng.normal(0, 0.01, (14_500, 3))))
    assert plane.normal == pytest.approx(tilt[:3, 2], abs=0.002)
    assert plane.heights(tilt[None, :3, 3]) == pytest.approx(0, abs=0.01)
    assert floor(wall) is None
