"""From a robot's odometry to the radar's own twist, offline."""

import math

import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.typesys import Stores

import rtpose
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.frames.odometry import OdometryHistory
from rtpose_core.graph.parameters import PoseParameters
from rtpose_core.messages.odometry import odometry_message
from rtpose_core.messages.typestore import typestore
from rtpose_core.rig.tf_tree import TfSample, TfTree
from rtpose_core.rig.transforms import Mount, Transform
from rtpose_driver.sources.radar_twists import radar_twists
from support.point_files import radar_cloud, tables
from support.robot_bags import ODOMETRY, START_NS, TF_PERIOD_NS, odometry_sample, stamp_ns, write_robot_bag

FRAMES = 10
MOUNT = Mount(xyz_m=(0.3, -0.1, 1.1), rpy_rad=(0, 0.1, 0.4))
TURNING_RADPS = 0.5
ODOMETRY_STAMPS_NS = range(START_NS - 1 - TF_PERIOD_NS, stamp_ns(FRAMES), TF_PERIOD_NS)


def forward_mps(at_ns):
    """The robot speeds up, so that a twist from the wrong moment would show."""
    return 0.2 + (at_ns - START_NS) / 1e9


def driving(at_ns, child="base_link"):
    return odometry_sample(at_ns, (forward_mps(at_ns), 0, 0), (0, 0, TURNING_RADPS), child)


def check_is_the_radars(twist, at_ns, mount=MOUNT):
    """Against where the radar is a microsecond later."""
    step_s = 1e-6
    step = Mount(xyz_m=(forward_mps(at_ns) * step_s, 0, 0), rpy_rad=(0, 0, TURNING_RADPS * step_s)).matrix
    rates = (np.linalg.inv(mount.matrix) @ step @ mount.matrix - np.eye(4)) / step_s
    np.testing.assert_allclose(twist.velocity_mps, rates[:3, 3], atol=1e-4)
    np.testing.assert_allclose(twist.turning_radps, [rates[2, 1], rates[0, 2], rates[1, 0]], atol=1e-4)


@pytest.mark.parametrize("child", ["base_link", "/base_footprint"])
def test_a_robots_bag_gives_the_radars_own_twist_at_each_frames_stamp(tmp_path, child):
    odometry = [driving(at_ns, child) for at_ns in ODOMETRY_STAMPS_NS]
    bag = write_robot_bag(tmp_path / "bag", tables(FRAMES), MOUNT, odometry=odometry)
    twists = radar_twists(rtpose.open_source(bag), "wheels/odom")
    assert list(twists) == list(range(FRAMES))
    for number, twist in twists.items():
        check_is_the_radars(twist, stamp_ns(number))


def test_a_ros_1_bag_without_tf_gives_it_too(tmp_path):
    store = typestore(Stores.ROS1_NOETIC)
    messages = [("odom", odometry_message(driving(at_ns, "base_footprint")), at_ns) for at_ns in ODOMETRY_STAMPS_NS]
    messages += [("/points", radar_cloud(stamp_ns(n), table), stamp_ns(n)) for n, table in enumerate(tables(FRAMES))]
    with rosbag1.Writer(tmp_path / "robot.bag") as writer:
        connections = {}
        for topic, message, at_ns in sorted(messages, key=lambda logged: logged[2]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            message.header = store.types["std_msgs/msg/Header"](0, message.header.stamp, message.header.frame_id)
            writer.write(connections[topic], at_ns, store.serialize_ros1(message, message.__msgtype__))
    twists = radar_twists(rtpose.open_source(tmp_path / "robot.bag", height=1.0), "/odom")
    check_is_the_radars(twists[4], stamp_ns(4), Mount(xyz_m=(0, 0, 1.0)))


def history_of(samples):
    tree = TfTree()
    tree.set_rig([Transform("base_link", "radar", MOUNT.matrix)])
    tree.add(TfSample("base_link", "turret", stamp_ns(number), (0, 0, 1), (0, 0, 0, 1)) for number in (-1, 1))
    history = OdometryHistory(tree.fixed_pose)
    history.add(samples)
    return history


@pytest.mark.parametrize(
    ("samples", "fault"),
    [
        ([], "it is silent"),
        ([driving(stamp_ns(-4))], "it is stale: its last message is 0.40 s older"),
        ([driving(stamp_ns(4))], "it begins later"),
        ([driving(stamp_ns(600))], "another clock: its stamps are 60.00 s newer"),
        ([driving(0)], "another clock: its stamps are 100.00 s older"),
        ([driving(START_NS - 1), odometry_sample(START_NS + 1, (math.nan, 0, 0))], "not finite"),
        ([odometry_sample(START_NS, angular_radps=(0, 0, 1e308))], "not finite, or is over"),
        ([driving(START_NS, child="")], "child_frame_id is empty"),
        ([driving(START_NS, child="trailer")], "no fixed transform leads from radar to trailer"),
        ([driving(START_NS, child="turret")], "no fixed transform leads from radar to turret"),
    ],
)
def test_odometry_that_cannot_be_used_is_named_until_it_is_mended(samples, fault):
    history = history_of(samples)
    assert history.twist_at(Header(START_NS)) is None
    assert fault in history.fault
    history.add([driving(stamp_ns(20))])
    check_is_the_radars(history.twist_at(Header(stamp_ns(20))), stamp_ns(20))
    assert not history.fault


def test_the_last_message_holds_briefly_and_is_then_stale_however_long_ago_it_came():
    history = history_of([driving(START_NS)])
    check_is_the_radars(history.twist_at(Header(stamp_ns(2))), START_NS)
    for number in (3, 600):
        assert history.twist_at(Header(stamp_ns(number))) is None
        assert "stale" in history.fault


def test_frames_without_odometry_are_counted_and_wrong_requests_are_refused(tmp_path, capsys):
    bag = write_robot_bag(tmp_path / "bag", tables(FRAMES), MOUNT, odometry=[driving(START_NS)])
    source = rtpose.open_source(bag)
    assert len(list(rtpose.poses(source, odometry_topic=ODOMETRY.name))) == FRAMES
    assert "/wheels/odom is not used for 7 of 10 frames. For frame 9, it is stale" in capsys.readouterr().err

    with pytest.raises(InputError, match=r"no nav_msgs/Odometry on /tf\. Odometry topics found: /wheels/odom"):
        rtpose.poses(source, odometry_topic="/tf")
    with pytest.raises(InputError, match="model demo cannot use odometry"):
        rtpose.poses(source, "demo", odometry_topic=ODOMETRY.name)
    with pytest.raises(InputError, match="not a topic's name"):
        PoseParameters.of({"odometry_topic": "/wheel odom"})
    track = rtpose.tracker(source)
    for odometry in ((0.5, 0.2), ((math.inf, 0, 0), (0, 0, 0)), "forward"):
        with pytest.raises(InputError, match="of base_link in m/s and rad/s"):
            track(source.read(0), odometry=odometry)


def test_the_tracker_turns_the_models_memory_as_far_as_plain_odometry_says(tmp_path):
    source = rtpose.open_source(write_robot_bag(tmp_path / "bag", tables(FRAMES), MOUNT))
    track = rtpose.tracker(source)
    for number in range(3):
        track(source.read(number), odometry=((0, 0, 0), (0, 0, TURNING_RADPS)))
    rotation = track.estimator.radar_move().before_to_now[:3, :3]
    assert math.acos((np.trace(rotation) - 1) / 2) == pytest.approx(TURNING_RADPS * 0.1)
