from dataclasses import replace

import numpy as np
import pytest

from rtpose_core.people.skeleton import Joint
from rtpose_core.people.tracker import Tracker
from rtpose_core.rig.transforms import Mount
from support.people import person


def run(frames, stamps=None):
    tracker = Tracker(0.3)
    return [
        tracker.tracked(people, 10**8 * stamp)
        for people, stamp in zip(frames, stamps or range(len(frames)), strict=True)
    ]


def ids(frames, stamps=None):
    return [[one.id for one in people] for people in run(frames, stamps)]


def test_ids_follow_people_who_cross_whatever_their_order():
    frames = [[person(4, y), person(4.5, -y)][:: (-1) ** n] for n, y in enumerate(np.arange(-2, 2, 0.15))]
    for people in run(frames):
        assert {one.id: round(one.joints[Joint.PELVIS, 0], 1) for one in people} == {0: 4, 1: 4.5}


def test_someone_hidden_for_a_moment_keeps_their_id_and_someone_long_gone_does_not():
    seen = ids([[person()]] * 3 + [[]] * 5 + [[person()]] + [[]] * 15 + [[person()]])
    assert (seen[2], seen[7], seen[8], seen[-2], seen[-1]) == ([0], [], [0], [], [1])


def test_a_weak_detection_keeps_a_person_but_does_not_make_one():
    assert ids([[person(score=0.2)], [person()], [person(score=0.2)]]) == [[], [0], [0]]


def test_time_going_backwards_starts_afresh():
    *_, (last,) = run([[person()], [person()], [person(4.3)]], [5, 6, 0])
    assert last.id == 1
    np.testing.assert_allclose(last.joints, person(4.3).joints)


def test_jitter_is_smoothed():
    noise = np.random.default_rng(0).normal(0, 0.02, (100, 15, 3))
    tracked = run([[replace(person(), joints=person().joints + error)] for error in noise])
    assert np.std([people[0].joints - person().joints for people in tracked]) < 0.8 * noise.std()


def test_a_waving_hand_of_someone_walking_does_not_lag():
    time_s = np.arange(50) / 10
    truth = np.array([person(2 + 1.2 * t).joints for t in time_s])
    truth[:, Joint.LEFT_WRIST, 1] += 0.3 * np.sin(2 * np.pi * 1.5 * time_s)
    tracked = np.array([people[0].joints for people in run([[replace(person(), joints=pose)] for pose in truth])])
    phasors = np.exp(-2j * np.pi * 1.5 * time_s[10:]) @ np.stack([tracked, truth], -1)[10:, Joint.LEFT_WRIST, 1]
    response = phasors[0] / phasors[1]
    assert abs(response) > 0.9
    assert abs(np.angle(response)) / (2 * np.pi * 1.5) < 0.015
    assert np.abs(tracked - truth)[10:, Joint.PELVIS].max() < 0.01


def test_everyone_gets_a_velocity_that_later_frames_do_not_change():
    tracked = run([[person(2 + 0.12 * n, -0.05 * n)] for n in range(30)])
    np.testing.assert_array_equal(tracked[0][0].velocity, [0, 0, 0])
    np.testing.assert_allclose(tracked[-1][0].velocity, [1.2, -0.5, 0], atol=0.01)
    assert tracked[-1][0].sigma is None


def test_a_models_own_velocity_and_sigma_are_kept_and_its_velocity_predicts():
    sigma = np.linspace(0.02, 0.2, 15)
    runner = [replace(person(x), velocity=np.array([3.0, 0, 0]), sigma=sigma) for x in (2, 3.5)]
    _, (later,) = run([[one] for one in runner], stamps=[0, 5])
    assert later.id == 0
    np.testing.assert_array_equal(later.velocity, [3, 0, 0])
    np.testing.assert_array_equal(later.sigma, sigma)
    np.testing.assert_allclose(later.joints, runner[1].joints)


def passing_walkers(rng, position_noise_m, *, with_velocity):
    """Frames of two who pass 0.5 m apart, and are each missed in one frame of five. Their scores tell them apart."""
    frames = []
    for time_s in np.arange(-1.5, 1.5, 0.1):
        people = []
        for score, y, speed_mps in ((0.8, 0.25, 1.2), (0.9, -0.25, -1.2)):
            place = np.array([4 + speed_mps * time_s, y]) + rng.normal(0, position_noise_m, 2)
            velocity = rng.normal([speed_mps, 0, 0], 0.2) if with_velocity else None
            if rng.random() > 0.2:
                people.append(replace(person(*place, score=score), velocity=velocity))
        frames.append(people)
    return frames


@pytest.mark.parametrize(("position_noise_m", "with_velocity"), [(0.05, False), (0.12, True)])
def test_two_who_pass_half_a_metre_apart_keep_their_ids(position_noise_m, with_velocity):
    rng = np.random.default_rng(0)
    for _ in range(20):
        tracked = run(passing_walkers(rng, position_noise_m, with_velocity=with_velocity))
        assert len({(one.score, one.id) for people in tracked for one in people}) == 2


def test_with_a_birth_score_of_zero_everyone_comes_back_in_their_order():
    tracker = Tracker(birth_score=0, smoothing=False)
    tracker.tracked([person(6, score=0)], 0)
    tracked = tracker.tracked([person(2, score=0), person(6, score=0), person(4, score=0)], 10**8)
    assert [(one.id, one.joints[Joint.PELVIS, 0]) for one in tracked] == [(1, 2), (0, 6), (2, 4)]


def test_moving_a_person_turns_their_velocity_and_keeps_their_sigma():
    quarter_turn = Mount(xyz_m=(5, 6, 7), rpy_rad=(0, 0, np.pi / 2)).matrix
    moved = replace(person(), velocity=np.array([1.0, 0, 0]), sigma=np.full(15, 0.1)).moved(quarter_turn)
    np.testing.assert_allclose(moved.velocity, [0, 1, 0], atol=1e-12)
    np.testing.assert_array_equal(moved.sigma, np.full(15, 0.1))
