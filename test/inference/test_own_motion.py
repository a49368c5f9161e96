"""A radar that moves: finding its velocity, and taking it out."""

import numpy as np
import pytest

import rtpose as api
from rtpose_core.frames.frames import Header, SparseTensor
from rtpose_core.frames.grid import CLOUD
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_inference.runtime.own_motion import CANNOT_BE_TOLD, Odometry, OwnMotion
from rtpose_inference.runtime.pipeline import PosePipeline, open_estimator

HEIGHT_M = 1.0
ROOM_M = np.random.default_rng(0).uniform([1.5, -4, 0], [9, 4, 2.4], (25, 3))


def cloud_of(places_m, velocities_mps, radar_mps, doppler_step_mps=0.038):
    """What a radar with that velocity reports of things with these places and velocities."""
    sights = places_m - [0, 0, HEIGHT_M]
    sights /= np.linalg.norm(sights, axis=1, keepdims=True)
    radial_mps = ((velocities_mps - np.append(radar_mps, 0)) * sights).sum(axis=1)
    rounded_mps = np.rint(radial_mps / doppler_step_mps) * doppler_step_mps
    return np.column_stack([places_m, rounded_mps, np.tile([25, 1], (len(places_m), 1))]).astype(np.float32)


def crowd(rng, places_m, velocity_mps, limbs_mps=0.3):
    """The places and velocities of 300 points on each of these people."""
    points_m = np.concatenate([rng.normal([*place_m, 1], [0.12, 0.15, 0.4], (300, 3)) for place_m in places_m])
    return points_m, rng.normal(velocity_mps, limbs_mps, points_m.shape)


@pytest.mark.parametrize("radar_mps", [(0.15, 0), (1, 0), (-0.4, 0), (0.4, -0.45)])
def test_the_velocity_is_found_at_once_although_two_people_nearby_give_most_points(radar_mps):
    people_m, people_mps = crowd(np.random.default_rng(1), [(1.5, 0.5), (2, -0.6)], (-1, 0.3, 0))
    cloud = cloud_of(np.vstack([ROOM_M, people_m]), np.vstack([0 * ROOM_M, people_mps]), radar_mps)
    motion = OwnMotion(HEIGHT_M)
    move = motion.update(0, cloud, None)
    assert move.is_known
    np.testing.assert_allclose(move.velocity_mps, radar_mps, atol=0.03)

    standing = cloud_of(people_m, people_mps, (0, 0))
    removed = motion.removed(cloud, move.velocity_mps)
    assert not removed[: len(ROOM_M), 3].any()
    is_quick = np.abs(standing[:, 3]) > 0.25
    np.testing.assert_allclose(removed[len(ROOM_M) :, 3][is_quick], standing[is_quick, 3], atol=0.07)


def test_people_who_walk_abreast_are_not_a_room_even_where_nothing_still_is_reported():
    motion = OwnMotion(HEIGHT_M)
    rng = np.random.default_rng(2)
    for frame in range(20):
        people = crowd(rng, [(6 - frame / 10, y_m) for y_m in (-2, 0, 2)], (-1, 0, 0), limbs_mps=0.1)
        assert motion.update(frame / 10, cloud_of(*people, (0, 0), 0.35), None).before_to_now is None


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MARS/synced_data/woutlier/subject2/radar_data4.mat", {}),
        ("points/radhar_walk_DERIVED.csv", {"height": 1.3}),
        ("points/radhar_boxing_DERIVED.csv", {"height": 1.3}),
        ("points/arbe_one_walker_DERIVED.csv", {"height": 0.7}),
        ("points/mmgait_walker_DERIVED.csv", {"height": 1}),
        (
            "serial/iwr6843_people_tracking_DERIVED.dat",
            {"height": 1.4, "profile": "serial/iwr6843_people_tracking.cfg"},
        ),
    ],
)
def test_a_real_radar_that_stands_is_never_taken_to_move(data, monkeypatch, name, options):
    monkeypatch.chdir(data)
    source = api.open_source(name, **options)
    motion = OwnMotion(source.info.radar.mount.xyz_m[2])
    moves = [motion.update(one.header.stamp_ns / 1e9, one.cloud, None) for one in api.tensors(source, "cloud")]
    assert len(moves) > 50
    assert all(move.before_to_now is None for move in moves)


def test_the_moves_add_up_to_the_arc_that_was_driven():
    speed_mps = 0.8
    turning_radps = 0.5
    motion = OwnMotion(HEIGHT_M)
    start_to_now = np.eye(4)
    for frame in range(31):
        angle_rad = turning_radps * frame / 10
        place_m = speed_mps / turning_radps * np.array([np.sin(angle_rad), 1 - np.cos(angle_rad), 0])
        room_to_now = np.linalg.inv(Mount(xyz_m=place_m, rpy_rad=(0, 0, angle_rad)).matrix)
        cloud = cloud_of(transformed(room_to_now, ROOM_M), 0 * ROOM_M, (speed_mps, 0))
        move = motion.update(frame / 10, cloud, Odometry(np.array([speed_mps, 0]), turning_radps))
        start_to_now = move.before_to_now @ start_to_now
    np.testing.assert_allclose(start_to_now, room_to_now, atol=0.01)


def test_the_room_overrules_wheels_that_spin_on_the_spot():
    move = OwnMotion(HEIGHT_M).update(0, cloud_of(ROOM_M, 0 * ROOM_M, (0.3, 0)), Odometry(np.array([1.0, 0]), 0))
    np.testing.assert_allclose(move.velocity_mps, (0.3, 0), atol=0.03)


def test_while_the_motion_cannot_be_told_it_is_said_and_no_track_starts():
    pipeline = PosePipeline(open_estimator("general"), threshold=0.03)
    to_floor = Mount(xyz_m=(0, 0, HEIGHT_M)).matrix
    rng = np.random.default_rng(3)

    def people_in(frame, cloud):
        return pipeline(SparseTensor.of_cloud(Header(frame * 10**8), frame, CLOUD, cloud, to_floor)).people

    for frame in range(5):
        assert people_in(frame, cloud_of(ROOM_M - [frame / 20, 0, 0], 0 * ROOM_M, (0.5, 0))) == ()
    assert pipeline.warnings() == []
    for frame in range(5, 45):  # the room is out of sight from now on, and someone walks up
        people = people_in(frame, cloud_of(*crowd(rng, [(7 - frame / 10, 0)], (-1, 0, 0)), (0, 0)))
        if frame < 30:
            assert people == ()
            assert pipeline.warnings() == [CANNOT_BE_TOLD]
    assert CANNOT_BE_TOLD not in pipeline.warnings()
    assert len(people) == 1
