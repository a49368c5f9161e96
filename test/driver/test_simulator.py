import numpy as np
import pytest

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.grid import Cfar
from rtpose_core.people.skeleton import Joint, bone_lengths
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.adc.fmcw import Fmcw, Paths
from rtpose_driver.simulator.options import BASIC_ACTIONS, Action, SceneOptions
from rtpose_driver.simulator.people.motion_files import read_motions
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.opening import SourceSpec
from rtpose_processing.points.cfar import PointFinder
from support.physics import PAPER, echo

RIG = load_rig("rtpose")


def simulation(rig=None, **scene):
    return SourceSpec(rig=str(rig) if rig else None, scene=SceneOptions(**scene)).open()


def built(source, topic, number=0):
    reading = next(reading for reading in source.readings(number) if reading.topic == topic)
    return reading.build(reading.header)


def test_the_fast_renderer_equals_the_fmcw_equation():
    place = np.array([2.1, -0.9, 0.5])
    velocity = np.array([1.7, 0.4, -0.6])
    path = place + np.outer([-0.5, 0, 0.5], velocity)[:, None] * RIG.radar.chirp.active_time_s
    exact = echo(PAPER, place, velocity, 1.0)
    renderer = Fmcw(RIG.radar)
    for loop in (0, 31, 63):
        assert np.abs(renderer.loop(Paths(path, path, np.ones(1, complex)), loop) - exact[loop]).max() < 0.01


def test_a_seed_decides_everything(small_rig):
    first, again, other = (simulation(small_rig, seed=seed).adc(2).samples for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("action", BASIC_ACTIONS)
def test_four_people_stay_in_range_with_rigid_bones_and_loop_smoothly(action):
    scene = Scene.drawn(SceneOptions(people=4, actions=[action], seed=5), RIG.radar.mount)
    joints = np.array([scene.joints(time_s) for time_s in np.arange(0, 10.05, 0.1)])
    distance = np.hypot(*joints[:, :, Joint.PELVIS, :2].T)
    assert 1.95 < distance.min() < distance.max() < 8.05
    assert np.ptp(bone_lengths(joints), axis=0).max() < 0.005
    assert joints[..., 2].min() > 0
    moved = np.ptp(joints, axis=0).max(axis=(1, 2))
    if action == Action.STILL:
        assert moved.max() < 1e-9
    else:
        assert moved.min() > 0.1
    np.testing.assert_allclose(joints[0], joints[-1], atol=0.01)


def test_training_scenes_hold_nobody_to_four_people():
    scenes = [Scene.drawn(options, RIG.radar.mount) for options in SceneOptions(seconds=1).training_scenes(11)]
    assert {len(scene.motions) for scene in scenes} == {0, 1, 2, 3, 4}
    assert all(3 < bone_lengths(joints).sum() < 5.5 for scene in scenes for joints in scene.joints(0.5))


def test_radar_lidar_and_cameras_all_see_the_labelled_person():
    person = simulation(seed=7)
    nobody = simulation(seed=7, people=0)
    joints = person.labels(0).people[0].joints
    assert nobody.labels(0).people == ()

    points = PointFinder(person.info, Cfar())(person.adc(0).samples)
    moving = points.xyz_m[points.velocity_mps != 0][:50]
    assert np.median(np.linalg.norm(moving[:, None] - joints, axis=-1).min(axis=1)) < 0.25

    in_base = transformed(RIG.radar.mount.matrix, joints)
    returns = built(person, topics.LIDAR).data.view(np.float32).reshape(-1, 4)
    cloud = transformed(RIG.lidar.mount.matrix, returns[:, :3])
    chest = in_base[[Joint.PELVIS, Joint.THORAX]].mean(axis=0)
    assert (np.linalg.norm(cloud - chest, axis=1) < 0.25).sum() > 10
    rays = cloud - RIG.lidar.mount.xyz_m
    sight = chest - RIG.lidar.mount.xyz_m
    through_chest = np.linalg.norm(np.cross(rays, sight), axis=1) / np.linalg.norm(rays, axis=1) < 0.08
    assert np.linalg.norm(rays[through_chest], axis=1).max() < np.linalg.norm(sight)

    for side, camera in RIG.cameras.by_side().items():
        now, later = (built(person, topics.image(side), n).data.reshape(1080, 1440, 3) for n in (0, 30))
        u, v, depth = camera.matrix @ transformed(np.linalg.inv(camera.pose), chest)
        assert (now != later)[round(v / depth), round(u / depth)].any()


def test_a_real_bvh_file_gives_the_published_joints(data):
    ours = read_motions(data / "mocap" / "02_01.bvh")[0].samples
    theirs = np.load(data / "mocap" / "cmu_joints.npz")["02_01"]
    count = min(len(ours), len(theirs))
    assert abs(len(ours) - len(theirs)) <= 1
    relative = [(joints - joints[:, :1])[:count] for joints in (ours, theirs)]
    np.testing.assert_allclose(bone_lengths(ours).mean(axis=0), bone_lengths(theirs).mean(axis=0), atol=0.02)
    assert np.abs(relative[0][..., 2] - relative[1][..., 2]).mean() < 0.02


def test_recorded_motion_drives_the_scene_and_names_its_subject(data, small_rig):
    source = simulation(small_rig, motions=[data / "mocap" / "07_01.bvh"], seconds=2)
    start, end = (source.labels(number).people[0].joints[Joint.PELVIS] for number in (0, 19))
    assert source.metadata.subjects == ("07",)
    assert 2 < np.linalg.norm(end - start) < 3.5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda joints: joints * 100, "metres"),
        (lambda joints: joints[:, :14], "15 joints"),
        (lambda joints: joints[..., [0, 2, 1]], "z must point up"),
    ],
)
def test_joint_arrays_that_cannot_be_right_are_refused(tmp_path, change, cause):
    joints = Scene.drawn(SceneOptions(), RIG.radar.mount).motions[0].samples
    np.save(tmp_path / "motion.npy", change(joints))
    with pytest.raises(InputError, match=cause):
        read_motions(tmp_path / "motion.npy")
