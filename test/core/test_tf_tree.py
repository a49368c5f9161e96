"""Transforms at a frame's stamp, and estimates that wait for theirs."""

import numpy as np
import pytest

from rtpose_core.frames.frames import Estimate, Header
from rtpose_core.graph.placer import Placer
from rtpose_core.messages.transforms import read_samples, samples_message
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.tf_tree import MAX_MOVING_FRAMES, NoTransformError, TfSample, TfTree
from rtpose_core.rig.transforms import Mount, Transform
from support.people import person

MOUNT = Mount(xyz_m=(0.3, 0, 1))


def sample(seconds, x=0.0, yaw=0.0, parent="odom", child="base_link", is_static=False):
    quaternion = (0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))
    return TfSample(parent, child, round(seconds * 1e9), (x, 0.0, 0.0), quaternion, is_static)


@pytest.fixture
def tree():
    tree = TfTree()
    tree.set_rig([Transform("base_link", "radar", MOUNT.matrix)])
    return tree


def radar_at(tree, seconds, target="odom"):
    return tree.pose("radar", target, round(seconds * 1e9))[:3, 3]


def test_a_pose_between_samples_turns_the_short_way_whatever_their_order_of_arrival(tree):
    tree.add([sample(2.4, x=2, yaw=-3), sample(2.0, x=1, yaw=3)])
    assert radar_at(tree, 2.2) == pytest.approx([1.5 - 0.3, 0, 1])
    assert radar_at(tree, 2.0) == pytest.approx([1 + 0.3 * np.cos(3), 0.3 * np.sin(3), 1])


@pytest.mark.parametrize(
    ("seconds", "target", "cause"),
    [
        (3.25, "odom", "from odom to base_link is late: its newest is 0.25 s older"),
        (1.5, "odom", "from odom to base_link begins 0.50 s after"),
        (2.5, "mpa", "no transform leads from radar to mpa; radar hangs under base_link and odom"),
    ],
)
def test_nothing_is_extrapolated_and_the_cause_is_named(tree, seconds, target, cause):
    tree.add([sample(2), sample(3)])
    with pytest.raises(NoTransformError, match=cause):
        radar_at(tree, seconds, target)


def test_only_the_links_between_the_two_frames_must_be_on_time(tree):
    tree.add([sample(5), sample(6, x=1), sample(1, parent="map", child="odom")])
    tree.add([sample(0, x=2, parent="odom", child="dock", is_static=True)])
    assert radar_at(tree, 6, "dock") == pytest.approx([-0.7, 0, 1])
    with pytest.raises(NoTransformError, match="from map to odom is late"):
        radar_at(tree, 6, "map")


def test_a_clock_that_starts_again_leaves_no_old_samples(tree):
    tree.add([sample(seconds, x=7) for seconds in range(6)])
    tree.add([sample(1), sample(1.5)])
    assert radar_at(tree, 1.2)[0] == pytest.approx(0.3)
    with pytest.raises(NoTransformError, match="late"):
        radar_at(tree, 2)


def test_the_rig_places_its_radar_unless_the_robots_tf_is_to_and_a_difference_is_stated(tree):
    tree.add([sample(0, x=0.5, parent="base_link", child="radar", is_static=True)])
    assert radar_at(tree, 1, "base_link") == pytest.approx([0.3, 0, 1])
    assert "radar 1.02 m and 0 degrees apart in base_link" in tree.overruled("radar", 0)
    tree.set_rig([Transform("base_link", "radar", MOUNT.matrix)], rig_wins=False)
    assert radar_at(tree, 1, "base_link") == pytest.approx([0.5, 0, 0])
    assert tree.overruled("radar", 0) == ""


def test_a_radar_that_tf_hangs_straight_on_the_map_is_found_there(tree):
    tree.add([sample(0, x=4, parent="map", child="radar", is_static=True)])
    assert radar_at(tree, 1, "map") == pytest.approx([4, 0, 0])


def test_a_ring_of_frames_and_countless_passing_frames_do_no_harm(tree):
    tree.add([sample(1, parent="base_link", child="odom")])
    for number in range(2 * MAX_MOVING_FRAMES):
        tree.add([sample(1), sample(1, child=f"body_{number}")])
    assert radar_at(tree, 1) == pytest.approx([0.3, 0, 1])
    with pytest.raises(NoTransformError):
        radar_at(tree, 1, "body_0")


def test_invalid_transforms_of_a_message_are_left_out_and_slashes_mean_nothing():
    good = sample(1, x=2, parent="/odom", child="/base_link")
    bad = [good._replace(quaternion=(0.0, 0.0, 0.0, 0.0)), good._replace(position_m=(0.0, np.nan, 0.0))]
    assert read_samples(samples_message([*bad, good]), is_static=False) == [sample(1, x=2)]


def add_estimates(placer, *seconds):
    for number, second in enumerate(seconds):
        placer.add(Estimate(Header(round(second * 1e9)), number, (person(x=4),)), MOUNT, deadline_s=second + 0.5)


def test_estimates_wait_in_order_for_a_late_transform(tree):
    placer = Placer(tree)
    tree.add([sample(0.9)])
    add_estimates(placer, 1.0, 1.1, 1.2)
    assert placer.take_placed("odom", now_s=1.3) == []
    tree.add([sample(1.15, x=1)])
    placed = placer.take_placed("odom", now_s=1.4)
    assert [one.header for one in placed] == [Header(1_000_000_000, "odom"), Header(1_100_000_000, "odom")]
    assert [one.people[0].joints[Joint.PELVIS, 0] for one in placed] == pytest.approx([4.7, 5.1])
    assert (placer.dropped, placer.problem) == (0, "")

    assert placer.take_placed("odom", now_s=1.8) == []
    assert placer.dropped == 1
    assert "not published in odom, because the transform from odom to base_link is late" in placer.problem


def test_an_estimate_from_before_tf_began_does_not_hold_up_the_next(tree):
    placer = Placer(tree)
    tree.add([sample(1.05), sample(1.2)])
    add_estimates(placer, 1.0, 1.1)
    assert [one.number for one in placer.take_placed("odom", now_s=1.2)] == [1]
    assert placer.dropped == 1
