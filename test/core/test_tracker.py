from dataclasses import replace

import numpy as np

from rtpose_core.people.skeleton import Joint
from rtpose_core.people.tracker import Tracker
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
