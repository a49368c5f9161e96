"""A rig that drives, in all three simulators, against physics."""

from dataclasses import replace

import numpy as np
import pytest

import rtpose as api
from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Estimate
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.rig import Camera, load_rig
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_driver.simulator.camera import SimulatedCamera
from rtpose_driver.simulator.lidar import scan
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.points import recording
from rtpose_driver.simulator.points.cast import Repertoire
from rtpose_driver.simulator.points.detection import RANGE, SPEED
from rtpose_driver.simulator.points.echoes import Surroundings, echoes
from rtpose_driver.simulator.points.sensor import Sensor, StillEchoes
from rtpose_driver.simulator.points.surroundings import seen_after
from rtpose_driver.simulator.route import Route, Twist
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.radar_twists import radar_twists
from rtpose_driver.sources.target_frame import TargetFrame
from support.foreign_scenes import STYLES, Course, ForeignSource

RIG = load_rig("rtpose")
ASKEW = (0.6, -0.3, 0.4)
OFF_CENTRE = Mount(xyz_m=(0.3, 0.1, 1.2), rpy_rad=(0, 0.2, 0.5))


def doppler_errors_mps(xyz_m, doppler_mps, radar_velocity_mps):
    """How far each point is from a still reflector's Doppler: minus the radar's velocity along the line of sight."""
    return np.abs(doppler_mps + xyz_m @ radar_velocity_mps / np.linalg.norm(xyz_m, axis=1))


def test_in_adc_a_still_room_has_minus_the_velocity_of_the_rig():
    ours = api.open_source("sim", people=0, seconds=0.1, drive=ASKEW, seed=1)
    style = STYLES["stick figures"]
    theirs = ForeignSource(RIG.radar, [], style, 1, np.random.default_rng(0), course=Course(*ASKEW))
    for source in (ours, theirs):
        (points,) = api.points(source)
        assert len(points.xyz_m) > 20
        assert np.percentile(doppler_errors_mps(points.xyz_m, points.velocity_mps, [0.6, -0.3, 0]), 75) < 0.04


@pytest.mark.parametrize("still_echoes", StillEchoes)
def test_in_points_a_still_room_has_minus_the_velocity_of_the_radar_and_stays_in_place(still_echoes):
    sensor = Sensor(still_echoes=still_echoes.value)
    rng = np.random.default_rng(2)
    scene = recording.recorded(rng, Repertoire([]), sensor, OFF_CENTRE, np.arange(2.0), Twist(*ASKEW), lifeless=True)
    pose = Course(*ASKEW).pose
    velocity_mps = (np.linalg.inv(OFF_CENTRE.matrix) @ pose(1e-6) @ OFF_CENTRE.matrix)[:3, 3] / 1e-6
    for table in scene.tables:
        assert np.percentile(doppler_errors_mps(table[:, :3], table[:, 3], velocity_mps), 75) < 0.04
    first_m, last_m = (transformed(pose(n) @ OFF_CENTRE.matrix, scene.tables[n][:, :3]) for n in (0, 1))
    assert np.median(np.linalg.norm(last_m[:, None] - first_m, axis=-1).min(axis=1)) < 0.05


def test_the_doppler_of_each_ghost_is_the_rate_at_which_its_path_grows():
    wall = np.array([[0, 1, 0, 2, 0.5, 0, 0, 0]], float)
    around = Surroundings(np.empty((0, 8)), wall, np.array([[5, -1, 0, 1.0]]), second_bounce=0.5, shadow=1.0)
    walker_mps = np.array([0.5, 0.8, 0])

    def heard(time_s):
        to_radar = np.linalg.inv(Course(*ASKEW).pose(time_s))
        mover = [*transformed(to_radar, walker_mps * time_s + (3, 1, 0)), *to_radar[:3, :3] @ walker_mps, 1, 0]
        now = seen_after(around, to_radar, np.array([0.6, -0.3, 0]))
        return echoes(Sensor(), now, np.array([mover]), np.empty((0, 3)), np.zeros(1, np.float32))

    before, after = heard(0.5), heard(0.501)
    assert len(before) == 7  # straight, three by the wall, two by the reflector, and one off the radar
    np.testing.assert_allclose(before[:, SPEED], (after[:, RANGE] - before[:, RANGE]) / 0.001, atol=0.002)


@pytest.mark.parametrize("twist", [ASKEW, (-1.5, 0, 0), (0.15, 0, 0), (0, 0, 1)])
def test_a_route_loops_and_its_odometry_tells_how_it_moves(twist):
    route = Route.planned(Twist(*twist), OFF_CENTRE, 10)
    np.testing.assert_allclose(route.pose(0), route.pose(10), atol=1e-9)
    for time_s in np.arange(0, 10, 0.13):
        sample = route.odometry(time_s, 0)
        step = np.linalg.inv(sample.tf_sample().transform().matrix) @ route.pose(time_s + 1e-4)
        np.testing.assert_allclose(step[:3, 3] / 1e-4, sample.linear_mps, atol=1e-3)
        assert step[1, 0] / 1e-4 == pytest.approx(sample.angular_radps[2], abs=1e-3)


def test_the_rig_stays_inside_the_walls_and_clear_of_furniture():
    for seed, drive in enumerate([(1.5, 0, 0), (0, 1.5, 0), (-1, 1, 0.3)]):
        scene = Scene.drawn(SceneOptions(people=0, things=["fan"], drive=drive, seed=seed), OFF_CENTRE)
        track_m = scene.route.track_m(OFF_CENTRE.xyz_m)[:, None, :2]
        low_m, high_m = scene.room.boxes[:, :, :2].swapaxes(0, 1)
        outside_m = np.maximum(low_m - track_m, track_m - high_m).max(axis=-1)
        assert (outside_m[:, 0] < -0.3).all()
        assert (outside_m[:, 1:] > 0.3).all()


def test_lidar_and_camera_see_what_they_would_if_mounted_where_the_rig_has_driven():
    driven = Scene.drawn(SceneOptions(drive=ASKEW, seed=7), RIG.radar.mount)
    standing = replace(driven, route=Route())
    camera = Camera(mount=RIG.cameras.left.mount, width_px=160, height_px=120, focal_px=(100, 100), centre_px=(80, 60))

    def carried(sensor):
        return sensor.model_copy(update={"mount": Mount.of(driven.route.pose(0.2) @ sensor.mount.matrix)})

    ours, expected = scan(RIG.lidar, driven, 0.2, 0.01, 0), scan(carried(RIG.lidar), standing, 0.2, 0.01, 0)
    assert np.percentile(np.abs(ours - expected)[:, :3], 99) < 0.001
    image = SimulatedCamera(camera, driven).image(0.2).astype(int)
    assert np.abs(image - SimulatedCamera(carried(camera), standing).image(0.2)).mean() < 0.1
    assert np.abs(image - SimulatedCamera(camera, standing).image(0.2)).mean() > 1


def test_a_bag_of_a_drive_has_odometry_and_tf_in_which_a_statue_stands_still(rtpose, small_rig, tmp_path):
    rtpose(
        "simulate", tmp_path / "bag", "--rig", small_rig, "--action", "still", "--seconds", "0.3", "--drive", "-1,0,0.5"
    )
    bag = api.open_source(tmp_path / "bag")
    np.testing.assert_allclose(radar_twists(bag, topics.ODOMETRY.name)[1], [(-1, 0, 0), (0, 0, 0.5)], atol=1e-6)
    odom = TargetFrame(bag, "odom")
    estimates = [Estimate(bag.read(n).header, n, bag.labels(n).people) for n in (0, 2)]
    first, last = (estimate.people[0].joints[Joint.PELVIS] for estimate in estimates)
    assert np.linalg.norm(last - first) > 0.15
    np.testing.assert_allclose(*(odom.placed(estimate).people[0].joints for estimate in estimates), atol=1e-4)


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ({"drive": "0.5"}, "FORWARD,LEFT,TURN"),
        ({"drive": 0.5}, "FORWARD,LEFT,TURN"),
        ({"drive": "0.5,0,30"}, "1 rad/s"),
        ({"drive": "nan,0,0"}, "1.5 m/s"),
        ({"drive": "1,0,0", "distance_m": 10, "people": 0}, "far end of the drive"),
    ],
)
def test_a_drive_that_cannot_be_is_refused(scene, cause):
    with pytest.raises(InputError, match=cause):
        api.open_source("sim", **scene)
