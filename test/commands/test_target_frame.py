"""People in another frame than the radar's, offline."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rtpose import open_source, poses
from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Estimate, Header
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_driver.sources.target_frame import TargetFrame
from support.people import person
from support.point_files import tables
from support.robot_bags import AXLE_HEIGHT_M, floor_in_odom, stamp_ns, write_robot_bag

FRAMES = 10
MOUNT = Mount(xyz_m=(0.3, -0.1, 1.1), rpy_rad=(0, 0.1, 0.4))
INFER_SIM = "infer", "sim", "--seconds", 0.3, "--seed", 3, "--model", "demo"


def joints_in(frame_id, bag):
    """By frame number, the joints of someone who keeps one place before the radar."""
    target = TargetFrame(open_source(bag), frame_id)
    estimates = [Estimate(Header(stamp_ns(number)), number, (person(),)) for number in range(FRAMES)]
    return {placed.number: placed.people[0].joints for placed in target.all_placed(estimates)}


@pytest.mark.parametrize("tf_delay_s", [0, 1.5])
def test_a_robots_bag_gives_odom_at_each_frames_stamp_even_if_tf_came_late(tmp_path, tf_delay_s):
    bag = write_robot_bag(tmp_path / "bag", tables(FRAMES), MOUNT, tf_delay_ns=round(tf_delay_s * 1e9))
    found = joints_in("odom", bag)
    assert list(found) == list(range(FRAMES))
    for number, joints in found.items():
        expected = transformed(floor_in_odom(stamp_ns(number)) @ MOUNT.matrix, person().joints)
        np.testing.assert_allclose(joints, expected, atol=1e-4)


def test_a_velocity_is_over_the_ground_already_so_a_moving_frame_only_turns_it(tmp_path):
    target = TargetFrame(open_source(write_robot_bag(tmp_path / "bag", tables(FRAMES), MOUNT)), "odom")
    walker = replace(person(), velocity=np.array([1.0, 0, 0]))
    (placed,) = target.placed(Estimate(Header(stamp_ns(4)), 4, (walker,))).people
    np.testing.assert_allclose(placed.velocity, (floor_in_odom(stamp_ns(4)) @ MOUNT.matrix)[:3, 0], atol=1e-4)


def test_base_link_is_on_the_floor_and_the_robots_own_frames_are_known_too(tmp_path):
    bag = write_robot_bag(tmp_path / "bag", tables(FRAMES), MOUNT)
    on_floor = transformed(MOUNT.matrix, person().joints)
    expected = {
        "base_link": on_floor,
        "base_footprint": on_floor,
        "robot_base_link": on_floor - [0, 0, AXLE_HEIGHT_M],
        "/ti_mmwave": person().joints,
    }
    for frame_id, joints in expected.items():
        np.testing.assert_allclose(joints_in(frame_id, bag)[0], joints, atol=1e-4)


def test_frames_without_a_transform_are_counted_and_a_frame_that_is_never_known_is_refused(tmp_path, capsys):
    bag = write_robot_bag(tmp_path / "bag", tables(FRAMES), MOUNT, tf_span_ns=(stamp_ns(1) + 1, stamp_ns(8)))
    assert list(joints_in("odom", bag)) == [2, 3, 4, 5, 6, 7]
    assert "4 of 10 frames have no transform to odom" in capsys.readouterr().err
    with pytest.raises(InputError, match="no transform leads from radar to map; radar hangs under base_link and odom"):
        joints_in("map", bag)


def test_files_say_which_frame_they_are_in(rtpose):
    rtpose(*INFER_SIM, "--out", "floor.jsonl", "--target-frame", "base_link")
    rtpose(*INFER_SIM, "--out", "bag", "--target-frame", "base_link")
    on_floor = json.loads(Path("floor.jsonl").read_text().splitlines()[-1])
    *_, from_python = poses(open_source("sim", seconds=0.3, seed=3), "demo", target_frame="base_link")
    assert on_floor["frame_id"] == from_python.header.frame_id == "base_link"
    np.testing.assert_allclose(on_floor["people"][0]["joints"], from_python.people[0].joints, atol=1e-3)

    bag = Bag(Path("bag"))
    people, skeletons = (bag.decoded(bag.topics[topic.full_name()][-1]) for topic in (topics.PEOPLE, topics.SKELETONS))
    assert (people.header.frame_id, skeletons.header.frame_id) == ("base_link", "radar")
    height_m = people.people[0].pose.position.z
    assert height_m == pytest.approx(on_floor["people"][0]["joints"][0][2], abs=1e-3)
    assert height_m == pytest.approx(skeletons.skeletons[0].joints[0].z + 1.09)


def test_a_source_without_tf_and_a_video_are_refused(rtpose):
    assert "need a bag with /tf" in rtpose.run(*INFER_SIM, "--out", "out.jsonl", "--target-frame", "odom").err
    assert "is a video" in rtpose.run(*INFER_SIM, "--out", "out.gif", "--target-frame", "base_link").err
    assert not list(Path().iterdir())
