"""The pose node beside a real tf2, with the optional message packages, and under a lifecycle manager."""

from pathlib import Path

import numpy as np
import pytest

from rtpose.install.extras import missing_modules
from rtpose_core import topics
from rtpose_core.messages.headers import read_header
from rtpose_core.messages.transforms import tf_message
from rtpose_core.messages.typestore import serialized_bytes
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import Mount, Transform
from support.robot_bags import floor_in_odom, one_walker_from, stamp_ns, write_robot_bag

FRAMES = 10
MOUNT = Mount(xyz_m=(0.2, 0, 1.09))
POSE_NODE = "/rtpose/pose"
NOT_INSTALLED = missing_modules("tf2_msgs", "tf2_ros", "vision_msgs", "hri_msgs")


@pytest.fixture
def walker(ros):
    """Options that play a robot's bag whose TF has no `map`."""
    (tables,), _ = one_walker_from([MOUNT], FRAMES)
    return "--source", write_robot_bag(Path("robot"), tables, MOUNT), "--model", "demo"


def xyz(point):
    return np.array([point.x, point.y, point.z])


@pytest.mark.skipif(bool(NOT_INSTALLED), reason=f"it needs {NOT_INSTALLED}")
def test_people_detections_and_body_frames_are_where_tf2_puts_the_skeletons(graph, walker):
    from rclpy.serialization import deserialize_message
    from rclpy.time import Time
    from tf2_msgs.msg import TFMessage
    from tf2_ros import Buffer

    optional = topics.PEOPLE_DETECTIONS, topics.TRACKED_BODIES
    graph.listen(topics.SKELETONS, topics.PEOPLE, topics.TF, *optional)
    odom_in_map = Transform("map", "odom", floor_in_odom(stamp_ns(20)))
    graph.publisher(topics.TF_STATIC).send(tf_message(0, [odom_in_map]))
    process = graph.bringup(*walker, "--target-frame", "map", "--publish-humans", "--rate", 0.3)
    graph.ended(process)

    def of_frame_5(topic):
        return next(message for message in graph.heard[topic] if read_header(message).stamp_ns == stamp_ns(5))

    buffer = Buffer()
    fixed = tf_message(0, [odom_in_map, Transform("base_link", "radar", MOUNT.matrix)])
    for transform in deserialize_message(serialized_bytes(fixed), TFMessage).transforms:
        buffer.set_transform_static(transform, "test")
    for message in graph.heard[topics.TF]:
        for transform in message.transforms:
            buffer.set_transform(transform, "test")

    (body,) = of_frame_5(topics.TRACKED_BODIES).ids
    at = Time(nanoseconds=stamp_ns(5))
    (skeleton,) = of_frame_5(topics.SKELETONS).skeletons
    (person,) = of_frame_5(topics.PEOPLE).people
    for frame_id, joints in (("radar", skeleton.joints), ("map", person.joints)):
        wrist = buffer.lookup_transform(frame_id, f"l_wrist_{body}", at).transform.translation
        assert xyz(wrist) == pytest.approx(xyz(joints[Joint.LEFT_WRIST]), abs=1e-4)
    (detection,) = of_frame_5(topics.PEOPLE_DETECTIONS).detections
    assert (detection.id, detection.results[0].pose.pose) == (str(person.id), person.pose)


@pytest.mark.skipif(not missing_modules("tf2_msgs"), reason="tf2_msgs is installed")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target-frame", "odom"], "not among the rig's own frames"),
        (["--publish-humans"], "publish_humans needs"),
        (["--record", "bag", "--record-tf"], "record_tf needs the robot's TF"),
    ],
)
def test_what_needs_tf_is_refused_without_it(graph, options, cause):
    printed = graph.ended(graph.bringup("--seconds", 0.2, "--model", "demo", *options), 1)
    assert cause in printed
    assert "tf2_msgs" in printed


def test_without_autostart_nothing_comes_until_the_node_is_configured_and_activated(graph, walker):
    from lifecycle_msgs.msg import Transition

    graph.listen(topics.PEOPLE, topics.STAMP)
    Path("params.yaml").write_text("/**: {ros__parameters: {autostart: false}}")
    process = graph.bringup(*walker, "--loop", "--params", "params.yaml")
    graph.until(lambda: len(graph.heard[topics.STAMP]) > 5)
    assert not graph.change_state(POSE_NODE, Transition.TRANSITION_ACTIVATE)
    assert graph.change_state(POSE_NODE, Transition.TRANSITION_CONFIGURE)
    assert not graph.heard[topics.PEOPLE]
    assert graph.change_state(POSE_NODE, Transition.TRANSITION_ACTIVATE)
    graph.until(lambda: graph.heard[topics.PEOPLE])
    assert graph.change_state(POSE_NODE, Transition.TRANSITION_ACTIVE_SHUTDOWN)
    graph.interrupt(process)
