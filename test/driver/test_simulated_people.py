"""The physics of the built-in actions, and of bodies of other sizes."""

import numpy as np
import pytest

from rtpose_core.people.skeleton import Joint, bone_lengths
from rtpose_driver.simulator.acting.actions import acted
from rtpose_driver.simulator.options import Action
from rtpose_driver.simulator.people.body import HEAD, PARTS, Body
from rtpose_driver.simulator.people.limbs import ANKLES
from rtpose_driver.simulator.people.motion import SAMPLE_RATE_HZ
from rtpose_driver.simulator.people.motion_files import read_motions
from rtpose_driver.simulator.people.stature import resized
from rtpose_driver.simulator.people.variation import varied

FASTEST_JOINT_MPS = {
    Action.SIT: 2.5,
    Action.SIT_STILL: 0.03,
    Action.STAND_STILL: 0.06,
    Action.BEND: 3,
    Action.FALL: 9,
    Action.LIE: 4,
    Action.WALK_STOP: 5,
    Action.WORKOUT: 7,
    Action.PACE: 5.5,
}


def examples(action, count=9, stature_m=None):
    """Motions of one, two and three laps."""
    return [acted(action, np.random.default_rng(seed), 1 + seed % 3, stature_m) for seed in range(count)]


def speeds_mps(joints):
    return np.linalg.norm(np.diff(joints, axis=0), axis=-1) * SAMPLE_RATE_HZ


@pytest.mark.parametrize("action", FASTEST_JOINT_MPS)
def test_bones_are_rigid_and_above_the_floor_and_the_motion_repeats_without_a_jump(action):
    for motion in examples(action):
        joints = motion.samples
        assert np.ptp(bone_lengths(joints), axis=0).max() < 0.001
        assert joints[..., 2].min() > 0.03
        assert motion.seconds in (10, 20, 30)
        np.testing.assert_allclose(joints[0], joints[-1], atol=1e-9)
        assert speeds_mps(joints).max() < FASTEST_JOINT_MPS[action]


@pytest.mark.parametrize("action", [Action.WALK_SIT, Action.SIT, Action.LIE, Action.WALK_STOP])
def test_people_rest_on_their_furniture_and_never_pass_through_it(action):
    furnished = [motion for motion in examples(action, 15) if motion.all_furniture()]
    assert furnished
    for motion in furnished:
        seat = motion.all_furniture()[0]
        assert 0.05 < seat.gap_m(motion.samples[:, Joint.PELVIS]).min() < 0.2
        for block in motion.all_furniture():
            assert block.gap_m(motion.samples).min() > -0.01


@pytest.mark.parametrize(("action", "most_m"), [(Action.SIT_STILL, 0.025), (Action.STAND_STILL, 0.05)])
def test_still_people_breathe_and_sway(action, most_m):
    for motion in examples(action):
        assert 0.001 < np.ptp(motion.samples[:, Joint.THORAX], axis=0).max() < most_m


def test_a_fall_is_quick_and_is_followed_by_seconds_on_the_floor():
    for motion in examples(Action.FALL):
        head_m = motion.samples[:, Joint.HEAD, 2]
        assert head_m.max() > 1.35
        assert 0.7 < -np.diff(head_m).min() * SAMPLE_RATE_HZ < np.sqrt(2 * 9.81 * head_m.max())
        assert (head_m < 0.4).sum() / SAMPLE_RATE_HZ > 1.5


def test_people_pace_at_walking_speed_with_one_foot_planted():
    for motion in examples(Action.PACE):
        speeds = speeds_mps(motion.samples)
        walking_mps = np.percentile(speeds[:, Joint.PELVIS], 75)
        assert 0.48 < walking_mps < 1.75
        assert 1.7 < np.ptp(motion.samples[:, Joint.PELVIS, 0]) < 8.1
        assert np.median(speeds[:, ANKLES].min(axis=1)) < 0.15
        # In the CMU walks 02_01 and 07_01, a swinging ankle reaches about three times the walker's speed.
        assert 2.4 < speeds[:, ANKLES].max() / walking_mps < 3.6


@pytest.mark.parametrize("stature_m", [1.0, 2.0])
def test_a_body_of_any_size_is_as_tall_as_asked_and_stays_above_the_floor(stature_m):
    rng = np.random.default_rng(0)
    for motion in examples(Action.STAND_STILL, 3, stature_m):
        capsules = Body.drawn(rng).resized(stature_m).capsules(motion.samples[0])
        head = capsules[PARTS.index(HEAD)]
        assert head[5] + head[6] == pytest.approx(stature_m, rel=0.04)
    for motion in examples(Action.FALL, 3, stature_m):
        assert motion.samples[..., 2].min() > 0
        assert varied(rng, motion, 10).samples[..., 2].min() > 0
        np.testing.assert_allclose(motion.samples[0], motion.samples[-1], atol=1e-9)


def test_a_child_has_short_legs_and_takes_quicker_steps_at_a_lower_speed(data):
    adult = read_motions(data / "mocap" / "07_01.bvh")[0]
    child = resized(adult, 1.1)

    def pelvis_share(motion):
        return motion.samples[:, Joint.PELVIS, 2].mean() / motion.samples[:, Joint.HEAD, 2].mean()

    assert pelvis_share(child) < 0.95 * pelvis_share(adult)
    assert child.seconds < 0.85 * adult.seconds
    assert speeds_mps(child.samples)[:, Joint.PELVIS].mean() < 0.85 * speeds_mps(adult.samples)[:, Joint.PELVIS].mean()
