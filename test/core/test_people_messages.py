"""Posture, facing and the messages for other packages, against figures whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rtpose_core import topics
from rtpose_core.frames.frames import Estimate, Header
from rtpose_core.frames.placed_people import PlacedPeople
from rtpose_core.messages.humans import body_frames_message, tracked_bodies_message
from rtpose_core.messages.people import MESSAGE_BUILDERS
from rtpose_core.messages.transforms import read_samples
from rtpose_core.messages.typestore import deserialized, serialized
from rtpose_core.people.body import facing_axes
from rtpose_core.people.posture import Posture, posture_of
from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.rig.tf_tree import TfTree
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.scene import Scene
from support.people import STANDING

UP = np.array([0.0, 0, 1])
CEILING = Mount(xyz_m=(0, 0, 2.6), rpy_rad=(0, 1.2, 0))
HEADING_RAD = 2.0
ON_THE_FLOOR = transformed(Mount(xyz_m=(3, 1, 1), rpy_rad=(0, 0, HEADING_RAD)).matrix, STANDING)
WALKER = Person(7, 0.75, ON_THE_FLOOR, velocity=np.array([0.5, -1, 0]), sigma=np.linspace(0.08, 0.22, 15))


def placed(*people, frame_id="base_link"):
    """People on the floor, as a radar on the ceiling reports them in base_link or in its own frame."""
    seen = tuple(person.moved(np.linalg.inv(CEILING.matrix)) for person in people)
    to_frame = CEILING.matrix if frame_id == "base_link" else np.eye(4)
    return PlacedPeople.of(Estimate(Header(5), 0, seen), CEILING, frame_id, to_frame)


def received(topic, people):
    return deserialized(serialized(MESSAGE_BUILDERS[topic](people)), topic)


def xyz(point):
    return np.array([point.x, point.y, point.z])


def rotation(pose):
    return Rotation.from_quat([*xyz(pose.orientation), pose.orientation.w])


def simulated_joints(action):
    for seed in range(2):
        scene = Scene.drawn(SceneOptions(seconds=4, actions=[action], seed=seed), Mount(xyz_m=(0, 0, 1)))
        yield scene.motions[0].joints(np.arange(0, 4, 0.1))


@pytest.mark.parametrize(
    ("action", "expected"),
    [("walk", Posture.STANDING), ("lift-leg", Posture.STANDING), ("sit", Posture.SITTING), ("lie", Posture.LYING)],
)
def test_simulated_people_have_the_posture_of_their_action(action, expected):
    assert {posture_of(joints, UP) for motion in simulated_joints(action) for joints in motion} == {expected}


def test_walkers_face_the_way_that_they_go():
    for motion in simulated_joints("walk"):
        steps_m = np.diff(motion[:, Joint.PELVIS, :2], axis=0)
        forward = np.array([facing_axes(joints, UP)[:2, 0] for joints in motion[:-1]])
        assert np.median((forward * steps_m).sum(axis=1) / np.linalg.norm(steps_m, axis=1)) > 0.95


def test_someone_who_bends_over_stands_and_faces_as_before():
    bent = STANDING.copy()
    bent[Joint.THORAX :] = Rotation.from_euler("y", 1.8).apply(bent[Joint.THORAX :])
    assert posture_of(bent, UP) == Posture.STANDING
    assert facing_axes(bent, UP) == pytest.approx(np.eye(3))


def test_someone_on_their_side_lies_and_faces_where_their_chest_does():
    on_side = Rotation.from_euler("x", np.pi / 2).apply(STANDING)
    assert posture_of(on_side, UP) == Posture.LYING
    assert facing_axes(on_side, UP) == pytest.approx(np.eye(3))


def test_people_carries_all_that_is_known_of_a_person():
    message = received(topics.PEOPLE, placed(WALKER))
    (person,) = message.people
    assert (message.header.frame_id, person.id, person.score) == ("base_link", 7, 0.75)
    assert tuple(Posture) == (person.STANDING, person.SITTING, person.LYING)
    assert person.posture == person.STANDING
    np.testing.assert_allclose([xyz(joint) for joint in person.joints], ON_THE_FLOOR, atol=1e-9)
    assert xyz(person.velocity) == pytest.approx(WALKER.velocity)
    assert person.sigma == pytest.approx(WALKER.sigma)
    assert rotation(person.pose).as_rotvec() == pytest.approx([0, 0, HEADING_RAD])
    assert np.isnan(received(topics.PEOPLE, placed(replace(WALKER, sigma=None))).people[0].sigma).all()


def test_in_the_frame_of_a_tilted_radar_a_pose_is_still_upright_and_the_person_still_stands():
    people = placed(WALKER, frame_id="radar")
    (pose,) = received(topics.PEOPLE_POSES, people).poses
    on_floor = Rotation.from_matrix(CEILING.matrix[:3, :3]) * rotation(pose)
    assert on_floor.as_rotvec() == pytest.approx([0, 0, HEADING_RAD])
    assert transformed(CEILING.matrix, xyz(pose.position)) == pytest.approx([3, 1, 1])
    assert received(topics.PEOPLE, people).people[0].posture == Posture.STANDING


def test_the_cloud_covers_a_body_from_shins_to_head_and_fills_its_cells_of_a_costmap():
    points = np.frombuffer(received(topics.PEOPLE_POINTS, placed(WALKER)).data, np.float32).reshape(-1, 4)
    assert set(points[:, 3]) == {7}
    assert np.histogram(points[:, 2], np.arange(0.1, 1.71, 0.1))[0].min() >= 6
    assert np.linalg.norm(points[:, :2] - [3, 1], axis=1).max() < 0.32
    marked = {tuple(cell) for cell in np.floor(points[:, :2] / 0.05).astype(int).tolist()}
    assert {(x, y) for x in range(58, 62) for y in range(18, 22)} <= marked


def test_a_detection_has_a_box_around_the_body_and_the_pelvis_with_its_variance():
    (detection,) = received(topics.PEOPLE_DETECTIONS, placed(WALKER)).detections
    (result,) = detection.results
    assert (detection.id, result.hypothesis.class_id, result.hypothesis.score) == ("7", "person", 0.75)
    box = detection.bbox
    assert xyz(box.size) == pytest.approx([0.3, 0.62, 1.75], abs=0.06)
    in_box = rotation(box.center).inv().apply(ON_THE_FLOOR - xyz(box.center.position))
    assert (np.abs(in_box) < xyz(box.size) / 2).all()
    errors_m = np.random.default_rng(0).multivariate_normal(
        [0, 0, 0], result.pose.covariance.reshape(6, 6)[:3, :3], 9999
    )
    assert np.linalg.norm(errors_m, axis=1).mean() == pytest.approx(WALKER.sigma[Joint.PELVIS], rel=0.02)


def test_body_frames_lead_to_the_joints_and_each_limbs_frame_points_along_it():
    joints = ON_THE_FLOOR.copy()
    joints[Joint.LEFT_WRIST] = joints[Joint.LEFT_ELBOW] + [0.1, 0.2, 0.1]
    people = placed(replace(WALKER, joints=joints))
    assert tracked_bodies_message(people, "/robot/front").ids == ["robot_front_7"]
    tree = TfTree()
    tree.add(read_samples(body_frames_message(people, "/"), is_static=False))

    body = tree.pose("body_rtpose_7", "base_link", 5)
    assert body == pytest.approx(Mount(xyz_m=(3, 1, 1), rpy_rad=(0, 0, HEADING_RAD)).matrix)
    assert tree.pose("r_ankle_rtpose_7", "base_link", 5)[:3, 3] == pytest.approx(joints[Joint.RIGHT_ANKLE])
    wrist_from_elbow_m = tree.pose("l_wrist_rtpose_7", "l_elbow_rtpose_7", 5)[:3, 3]
    assert wrist_from_elbow_m == pytest.approx([0, 0, -np.sqrt(0.06)])


def test_an_empty_room_gives_empty_messages_and_joints_that_coincide_give_valid_rotations():
    assert received(topics.PEOPLE_POINTS, placed()).width == 0
    assert received(topics.PEOPLE_POSES, placed()).poses == []
    collapsed = placed(replace(WALKER, joints=np.ones((15, 3))))
    (pose,) = received(topics.PEOPLE_POSES, collapsed).poses
    assert rotation(pose).apply(UP) == pytest.approx(UP)
    assert len(read_samples(body_frames_message(collapsed, "/"), is_static=False)) == 16
