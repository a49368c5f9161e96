"""Cases that can be worked out on paper."""

from dataclasses import replace

import numpy as np
import pytest

from rtpose_core.people.skeleton import BOUND_90_SIGMAS, Joint, Status
from rtpose_inference.evaluation.metrics import Scores, Tally
from support.people import labels, person


def tally(*frames):
    result = Tally()
    for people, truth in frames:
        result.add(people, truth)
    return result


def with_joint_moved(joint, shift_m):
    joints = person().joints.copy()
    joints[joint] += shift_m
    return replace(person(), joints=joints)


def errors(*tallies):
    scores = Scores.of(tallies)
    return scores.mrpe_cm, scores.mpjpe_cm, scores.abs_mpjpe_cm


def test_a_shift_is_root_error_and_no_pose_error():
    assert errors(tally(([person(4.03, 0.04)], labels(person())))) == pytest.approx((5, 0, 5))


def test_one_wrist_30_cm_off_is_2_cm_over_15_joints():
    off = with_joint_moved(Joint.LEFT_WRIST, [0, 0, 0.3])
    result = tally(([off], labels(person())))
    assert errors(result) == pytest.approx((0, 2, 2))
    assert Scores.of([result]).joint_error_cm["left_wrist"] == pytest.approx(30)


def test_the_pelvis_alone_15_cm_off_moves_the_other_14_joints():
    off = with_joint_moved(Joint.PELVIS, [0.15, 0, 0])
    assert errors(tally(([off], labels(person())))) == pytest.approx((15, 14, 1))


def test_mae_and_rmse_are_over_coordinates_and_frames_as_in_mars():
    long = tally(*[([person(4.03)], labels(person()))] * 3)
    short = tally(([person(4.09)], labels(person())))
    scores = Scores.of([long, short])
    assert (scores.mae_cm, scores.rmse_cm) == pytest.approx(((3 * 3 + 9) / 4 / 3, ((3 * 9 + 81) / 4) ** 0.5 / 3))


def test_sequences_count_alike_whatever_their_length():
    long = tally(*[([person(4.1)], labels(person()))] * 9)
    short = tally(([person(4.3)], labels(person())))
    assert errors(long, short)[0] == pytest.approx(20)


def test_misses_and_false_people_stand_beside_the_errors():
    found = [person(y=2.1), person(y=0.51), person(y=-3)]
    truth = labels(person(), person(y=2))
    scores = Scores.of([tally((found, truth), ([], labels()))])
    assert (scores.precision, scores.recall, scores.mrpe_cm) == pytest.approx((1 / 3, 1 / 2, 10))


def test_only_complete_labels_make_a_detection_false():
    frames = [([person()], truth) for truth in (None, labels(status=Status.PARTIAL), labels(status=Status.REJECTED))]
    assert Scores.of([tally(*frames)]).false_detections == 0
    scores = Scores.of([tally(([person()], labels()))])
    assert (scores.false_detections, scores.precision, scores.recall, scores.mpjpe_cm) == (1, 0, None, None)


def test_the_papers_protocol_takes_the_top_detection_however_far():
    result = Tally()
    result.add_top([person(score=0.2), person(7, score=0.8)], labels(person(1), person()))
    assert errors(result) == pytest.approx((300, 0, 300))


def test_sigma_is_scored_by_its_bound_and_by_the_errors_of_its_worst_tenth():
    near = replace(person(2.02), sigma=np.full(15, 0.021 / BOUND_90_SIGMAS))
    far = replace(person(6.12), sigma=np.full(15, 0.119 / BOUND_90_SIGMAS))
    result = tally(*[([near], labels(person(2)))] * 9, ([far], labels(person(6))))
    scores = Scores.of([result])
    assert (scores.within_90_bound, scores.worst_tenth_error_ratio) == pytest.approx((0.9, 12 / 3))
    assert scores.sigma_summary() == [
        "90.0% of joints lie within the 90% bound. The worst tenth by sigma has 4.00 times the mean error."
    ]
    assert Scores.of([result.within(5, 7)]).within_90_bound == 0


def test_one_sigma_for_everything_foretells_nothing_and_none_is_not_scored():
    frames = [([replace(person(x), sigma=np.full(15, 0.1))], labels(person())) for x in (4.01, 4.3)]
    assert Scores.of([tally(*frames)]).worst_tenth_error_ratio == pytest.approx(1)
    without = Scores.of([tally(([person(4.1)], labels(person())))])
    assert (without.within_90_bound, without.worst_tenth_error_ratio, without.sigma_summary()) == (None, None, [])
