"""The graph as the rest of a robot uses it, through plain rclpy topics and services."""

from pathlib import Path

import numpy as np

import rtpose
from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.frames.frames import Estimate, Header
from rtpose_core.messages.headers import read_header
from rtpose_core.messages.odometry import odometry_message
from rtpose_core.messages.skeletons import read_labels
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_core.topics import Topic
from rtpose_driver.sources.radar_twists import radar_twists
from rtpose_driver.sources.target_frame import TargetFrame
from support.robot_bags import ODOMETRY, floor_in_odom, odometry_sample, one_walker_from, stamp_ns, write_robot_bag

FRAMES = 10
MOUNTS = {
    "front": Mount(xyz_m=(0, 0, 1.09)),
    "side": Mount(xyz_m=(0.4, -1.0, 1.09), rpy_rad=(0, 0, 0.3)),
}
POSES = {name: Topic(topics.PEOPLE_POSES.full_name(f"/{name}"), topics.PEOPLE_POSES.typename) for name in MOUNTS}
POSE_NODE = "/front/pose"
SETTLED = range(3, FRAMES - 1)
"""Frames by which the model has a past, and no longer remembers the bag's last lap."""


def next_messages(graph, topic, count=FRAMES):
    """Messages from after now. Two more are let pass, which may have been under way."""
    first = len(graph.heard[topic]) + 2
    graph.until(lambda: len(graph.heard[topic]) >= first + count)
    return graph.heard[topic][first : first + count]


def pelvises_m(messages, frame_id):
    """The one person's place in each of the `SETTLED` frames that these messages have, by frame number."""
    number_at = {stamp_ns(number): number for number in SETTLED}
    places_m = {}
    for message in messages:
        header = read_header(message)
        assert header.frame_id == frame_id
        if header.stamp_ns in number_at:
            (pose,) = message.poses
            places_m[number_at[header.stamp_ns]] = np.array([pose.position.x, pose.position.y, pose.position.z])
    assert len(places_m) >= 3
    return places_m


def pose_status(graph, node=POSE_NODE):
    statuses = [message.status[0] for message in graph.heard[topics.DIAGNOSTICS][:]]
    return next((status.message for status in reversed(statuses) if status.name == node), "")


def test_two_radars_agree_in_base_link_and_a_plain_node_steers_one_of_them(graph):
    tables, truth = one_walker_from(list(MOUNTS.values()), FRAMES)
    graph.listen(*POSES.values(), topics.DIAGNOSTICS)
    processes = {}
    for (name, mount), points in zip(MOUNTS.items(), tables, strict=True):
        bag = write_robot_bag(Path(name), points, mount)
        options = "--source", bag, "--namespace", name, "--target-frame", "base_link"
        if name == "front":
            options += "--model", "demo", "--record", "recorded", "--record-estimates", "--record-tf"
        else:
            options += "--odometry-topic", ODOMETRY.name, "--record", "with_odometry"
        processes[name] = graph.bringup(*options, "--loop")

    graph.until(lambda: all(graph.heard[topic] for topic in POSES.values()))
    front_m, side_m = (pelvises_m(next_messages(graph, topic), "base_link") for topic in POSES.values())
    check_odometry(graph, processes["side"])
    for number in front_m.keys() & side_m.keys():
        assert np.linalg.norm(front_m[number] - side_m[number]) < 0.15
        assert np.linalg.norm(front_m[number] - truth[number][Joint.PELVIS]) < 0.15

    check_links_in_memory_are_shown(graph)
    check_threshold(graph)
    in_odom_m = check_target_frame(graph, truth)
    check_lifecycle(graph)
    graph.interrupt(processes["front"])
    check_recording(in_odom_m)


def check_odometry(graph, process):
    """Silence is named. Then a best-effort publisher is heard by the pose node, and by the recorder."""
    graph.until(lambda: "/wheels/odom is not used, because it is silent: nobody" in pose_status(graph, "/side/pose"))
    wheels = graph.publisher(ODOMETRY, reliable=False)

    def is_used():
        wheels.send(odometry_message(odometry_sample(stamp_ns(wheels.sent % FRAMES), angular_radps=(0, 0, 0.01))))
        return wheels.sent > 2 * FRAMES and "odometry" not in pose_status(graph, "/side/pose")

    graph.until(is_used)
    graph.interrupt(process)
    twists = radar_twists(rtpose.open_source("with_odometry"), ODOMETRY.name)
    assert twists
    assert all(np.allclose(twist.turning_radps, (0, 0, 0.01)) for twist in twists.values())


def check_links_in_memory_are_shown(graph):
    assert "/front/radar/detections" in graph.subscriptions_of("/front/tensor")
    assert "/front/radar/sparse_tensor" in graph.subscriptions_of(POSE_NODE)
    assert "/front/people" in graph.subscriptions_of("/front/recorder")


def check_threshold(graph):
    descriptor = graph.describe_parameter(POSE_NODE, "threshold")
    (limits,) = descriptor.floating_point_range
    assert (limits.from_value, limits.to_value, descriptor.read_only) == (0, 1, False)
    for name, value in (("threshold", 1.5), ("threshold", float("nan")), ("threshold", "high"), ("model", "other")):
        assert not graph.set_parameter(POSE_NODE, name, value)

    assert graph.set_parameter(POSE_NODE, "threshold", 1)
    assert not any(message.poses for message in next_messages(graph, POSES["front"], 3))
    assert graph.set_parameter(POSE_NODE, "threshold", 0.6)
    graph.until(lambda: graph.heard[POSES["front"]][-1].poses)


def check_target_frame(graph, truth):
    assert graph.set_parameter(POSE_NODE, "transform_timeout", 0)
    assert graph.set_parameter(POSE_NODE, "target_frame", "map")
    graph.until(lambda: "no transform leads from radar to map" in pose_status(graph))
    assert "map" not in {message.header.frame_id for message in graph.heard[POSES["front"]]}

    assert graph.set_parameter(POSE_NODE, "target_frame", "odom")
    in_odom_m = pelvises_m(next_messages(graph, POSES["front"]), "odom")
    for number, place_m in in_odom_m.items():
        true_m = transformed(floor_in_odom(stamp_ns(number)), truth[number][Joint.PELVIS])
        assert np.linalg.norm(place_m - true_m) < 0.15
    return in_odom_m


def check_lifecycle(graph):
    from lifecycle_msgs.msg import Transition

    assert not graph.change_state(POSE_NODE, Transition.TRANSITION_ACTIVATE), "it is active from the start"
    assert graph.change_state(POSE_NODE, Transition.TRANSITION_DEACTIVATE)
    graph.until(lambda: "paused" in pose_status(graph))
    heard = len(graph.heard[POSES["front"]])
    statuses = len(graph.heard[topics.DIAGNOSTICS])
    graph.until(lambda: len(graph.heard[topics.DIAGNOSTICS]) > statuses + 4)
    assert len(graph.heard[POSES["front"]]) == heard
    assert graph.change_state(POSE_NODE, Transition.TRANSITION_ACTIVATE)
    next_messages(graph, POSES["front"], 1)


def check_recording(in_odom_m):
    """The bag holds what was published, and enough of TF to move its skeletons to the same places offline."""
    bag = Bag(Path("recorded"))
    counts = {topic: len(bag.topics[topic.full_name("/front")]) for topic in topics.ESTIMATES}
    assert counts[topics.SKELETONS] > counts[topics.PEOPLE] == counts[topics.PEOPLE_POINTS] > 2 * FRAMES

    target = TargetFrame(rtpose.open_source("recorded"), "odom")
    skeletons = [bag.decoded(stored) for stored in bag.topics["/front/skeletons"]]
    for number, place_m in in_odom_m.items():
        of_each_lap = [message for message in skeletons if read_header(message).stamp_ns == stamp_ns(number)]
        people = tuple(person for message in of_each_lap for person in read_labels(message, "bag").people)
        offline = target.placed(Estimate(Header(stamp_ns(number)), number, people))
        assert min(np.linalg.norm(person.joints[Joint.PELVIS] - place_m) for person in offline.people) < 1e-6
