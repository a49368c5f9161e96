"""The stages of the model `general`, apart from its weights."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rtpose_core.people.skeleton import MIRRORED, Joint, Person
from rtpose_core.rig.transforms import Mount
from rtpose_driver.simulator.points.cast import Repertoire
from rtpose_inference.networks.general.following import AGE, MOST_CANDIDATES, NO_PARENT, PARENT
from rtpose_inference.networks.general.network import FinderInput, General, PoserInput
from rtpose_inference.networks.general.numpy_backend import NumpyBackend
from rtpose_inference.networks.general.observer import CandidateAxes, Observer
from rtpose_inference.networks.general.past import StreamPast
from rtpose_inference.networks.general.settings import GeneralSettings
from rtpose_inference.networks.general.steps import NO_POINTS, Stepper
from rtpose_inference.networks.general.weighing import WEIGHT, Weigher
from rtpose_inference.pretraining.batches import mirror
from rtpose_inference.pretraining.clips import Clip, simulated_clip
from rtpose_inference.pretraining.examples import examples_of
from rtpose_inference.pretraining.torch_backend import BatchPast, TorchBackend
from rtpose_inference.runtime.facing import Walkers, facing_their_way
from rtpose_inference.runtime.holding import Holder, Sighting
from rtpose_inference.runtime.mount_check import MountCheck
from support.people import STANDING

UPRIGHT = STANDING - STANDING[Joint.PELVIS] * [1, 1, 0] - [0, 0, STANDING[Joint.LEFT_ANKLE, 2] - 0.09]


def blob(rng, x_m, y_m, velocity_mps=0.5, count=20):
    return rng.normal([x_m, y_m, 1, velocity_mps, 20, 1], [0.1, 0.1, 0.3, 0.1, 3, 0], (count, 6)).astype(np.float32)


@pytest.mark.parametrize(("rate_hz", "steps"), [(5, 15), (10, 30), (20, 30), (30, 30), (60, 36)])
def test_any_rate_gives_steps_that_lose_no_point(rate_hz, steps):
    stepper = Stepper(1.0)
    cloud = np.array([[3, 0, 1, 0, 20, 1]], np.float32)
    made = [step for frame in range(3 * rate_hz + 1) for step in stepper.steps(frame / rate_hz, cloud)]
    assert len(made) == steps + 1
    assert sum(len(step.cloud) for step in made) == 3 * rate_hz + 1


def test_a_merged_point_has_moved_on_and_a_gap_is_silence():
    stepper = Stepper(1.0)
    stepper.steps(0, NO_POINTS)
    assert stepper.steps(0.05, np.array([[3, 0, 1, 2, 20, 1]], np.float32)) == []
    (step,) = stepper.steps(0.1, NO_POINTS)
    np.testing.assert_allclose(step.cloud[0, :3], (3.1, 0, 1), atol=1e-5)
    assert len(stepper.steps(1.1, NO_POINTS)) == 10
    assert len(stepper.steps(1e9, NO_POINTS)) < 100
    assert any(stepper.steps(1e9, NO_POINTS) for _ in range(10))


def test_furniture_weighs_nothing_and_something_new_does_even_if_it_is_still():
    weigher = Weigher(1.0)
    furniture = blob(np.random.default_rng(0), 3, 1, count=5) * np.float32([1, 1, 1, 0, 1, 1])
    for _ in range(20):
        assert weigher.weighed(furniture)[:, WEIGHT].max() < 1e-3
    assert weigher.weighed(furniture + np.float32([1, 0, 0, 0, 0, 0]))[:, WEIGHT].min() > 0.2


def test_the_scale_of_strength_changes_no_weight():
    cloud = blob(np.random.default_rng(0), 3, 1)
    louder = cloud + np.float32([0, 0, 0, 0, 40, 0])
    np.testing.assert_allclose(Weigher(1.0).weighed(cloud), Weigher(1.0).weighed(louder), atol=1e-3)


def test_two_walkers_who_pass_each_keep_their_candidate():
    rng = np.random.default_rng(0)
    observer = Observer(1, 0)
    for step in range(30):
        cloud = np.concatenate([blob(rng, 2 + step / 10, 0.4, 1), blob(rng, 5 - step / 10, -0.4, -1, count=12)])
        (seen,) = observer.observations(step / 10, cloud)
    np.testing.assert_allclose(seen.candidates[:, :2], [[4.9, 0.4], [2.1, -0.4]], atol=0.15)
    assert seen.candidates[:, AGE].tolist() == [29, 29]


@given(st.integers(0, 2**32), st.sampled_from([1e-3, 1, 5, 1000]), st.integers(0, 500))
def test_any_cloud_gives_finite_features(seed, scale, count):
    rng = np.random.default_rng(seed)
    observer = Observer(rng.uniform(0.3, 2.5), 0)
    for step in range(4):
        cloud = rng.uniform(-scale, scale, (count, 6)).astype(np.float32)
        cloud[:, 5] = rng.random(count)
        (seen,) = observer.observations(step / 10, cloud)
        assert len(seen.candidates) <= MOST_CANDIDATES
        assert all(np.isfinite(field).all() for field in seen)


def test_a_stream_on_numpy_gives_what_torch_computes_in_one_batch():
    torch.manual_seed(0)
    settings = GeneralSettings(finder_width=16, poser_width=16)
    backend = TorchBackend()
    in_training = General(backend, settings)
    weights = {
        name: torch.nn.init.normal_(weight, std=0.1).detach().numpy() for name, weight in backend.weights.items()
    }
    network = General(NumpyBackend(weights), settings)
    rng = np.random.default_rng(3)
    clips = [simulated_clip(rng, Repertoire([])) for _ in range(4)]
    clip = max(clips, key=lambda one: len(examples_of(one)[0].parents))
    whole, _ = examples_of(clip)

    observer = Observer(clip.radar_height_m, clip.radar_tilt_rad)
    past = StreamPast()
    logits = []
    poses = []
    sources = []
    for time_s, cloud in zip(clip.time_s, clip.clouds, strict=True):
        for seen in observer.observations(time_s, cloud):
            past.advance(seen.candidates[:, PARENT].astype(int))
            if len(seen.candidates):
                logits.append(network.finder(FinderInput.of(seen), past))
                poses.append(network.poser(PoserInput.of(seen), past))
                sources.append(PoserInput.of(seen))
    assert len(logits) > 20
    joined = PoserInput(*map(np.concatenate, zip(*sources, strict=True)))
    batch_past = BatchPast(whole.parents)
    expected = [in_training.finder(whole.source, batch_past), *in_training.poser(joined, batch_past)]
    for steps, batch in zip([logits, *zip(*poses, strict=True)], expected, strict=True):
        torch.testing.assert_close(torch.from_numpy(np.concatenate(steps)), batch.detach())


def test_mirroring_an_example_equals_mirroring_its_scene():
    rng = np.random.default_rng(0)
    path_m = np.array([[3 + step / 10, 1 - step / 20, 0] for step in range(6)])
    waving = UPRIGHT + rng.normal(0, 0.05, (15, 3))
    clouds = [blob(rng, x_m, y_m) for x_m, y_m, _ in path_m]
    joints = (waving + path_m[:, None])[:, None]
    scene = Clip(1, 0, np.arange(6) / 10, clouds, joints, np.tile([1, -0.5, 0], (6, 1, 1)), np.ones((6, 1), bool))
    in_a_mirror = scene._replace(
        clouds=[cloud * np.float32([1, -1, 1, 1, 1, 1]) for cloud in clouds],
        joints=joints[:, :, MIRRORED] * [1, -1, 1],
        velocities_mps=scene.velocities_mps * [1, -1, 1],
    )
    (example,) = examples_of(scene)[1]
    (expected,) = examples_of(in_a_mirror)[1]
    mirror(example, 6)
    # The background's cells are not symmetric, so a point's weight may differ a little.
    np.testing.assert_allclose(example.source.facts, expected.source.facts, atol=0.15)
    np.testing.assert_allclose(example.source.sided, expected.source.sided, atol=6)
    np.testing.assert_allclose(example.source.near, expected.source.near, atol=0.03)
    np.testing.assert_allclose(example.truth.joints, expected.truth.joints, atol=0.01)
    np.testing.assert_allclose(example.truth.velocities_mps, expected.truth.velocities_mps, atol=0.01)


def test_a_candidates_axes_run_along_its_line_of_sight():
    axes = CandidateAxes(np.array([[0.0, 3.0]]))
    joints = np.tile([-1.0, 3.5, 1.2], (1, 15, 1))
    np.testing.assert_allclose(axes.joints_in(joints)[0, 0], (0.5, 1, 1.2))
    np.testing.assert_allclose(axes.joints_out(axes.joints_in(joints)), joints)


def someone(x_m, y_m=0.0, speed_mps=0.0, score=0.95, lift_m=0.0):
    joints = UPRIGHT + np.array([x_m, y_m, lift_m])
    return Person(0, score, joints, velocity=np.array([speed_mps, 0, 0]), sigma=np.full(15, 0.05))


def places_after(holder, steps):
    """Where people are reported after these steps. Each step is a list of people, who all have the same mass."""
    for people in steps:
        reported = holder.with_held([Sighting(person, 10.0) for person in people], 0.1)
    return [person.joints[Joint.PELVIS, :2].round(1).tolist() for person in reported]


WALKING_IN = [[someone(1 + step / 10, speed_mps=1)] for step in range(21)]
RESTING = [[someone(3)]] * 5
SILENCE = [[]] * 600


def test_someone_who_stops_stays_until_they_are_seen_to_leave():
    holder = Holder()
    assert places_after(holder, WALKING_IN + RESTING + SILENCE) == [[3, 0]]
    (held,) = holder.with_held([], 0.1)
    assert held.score < 0.95
    assert (held.sigma > 0.1).all()
    leaving = [[someone(3 + step / 10, speed_mps=1)] for step in range(3, 20)]
    assert places_after(holder, leaving + SILENCE[:20]) == []


def test_someone_who_walks_out_of_sight_is_not_held():
    assert places_after(Holder(), WALKING_IN + SILENCE[:20]) == []


def test_a_passer_by_does_not_take_the_place_of_someone_who_rests():
    holder = Holder()
    places_after(holder, WALKING_IN + RESTING + SILENCE[:50])
    passing = [[someone(step / 10, 0.7, speed_mps=1)] for step in range(60)]
    assert places_after(holder, passing + SILENCE[:20]) == [[3, 0]]


def test_a_fan_that_passed_for_a_person_is_not_held():
    assert places_after(Holder(), RESTING * 6 + [[someone(3, score=0.1)]] * 20 + SILENCE[:5]) == []


@pytest.mark.parametrize(("height_m", "tilt_deg"), [(1.5, 10), (1.0, 0), (2.1, 6)])
def test_feet_that_miss_the_floor_give_the_mount_that_would_fit(height_m, tilt_deg):
    """In the last case the two errors cancel in the middle of the path, but not at its ends."""
    told = Mount(xyz_m=(0, 0, 1.5))
    true = Mount(xyz_m=(0, 0, height_m), rpy_rad=(0, np.radians(tilt_deg), 0))
    check = MountCheck(1.5, 0)
    for x_m in np.linspace(2, 9, 60):
        check.add([someone(x_m, speed_mps=1).moved(told.matrix @ np.linalg.inv(true.matrix))])
    found = re.search(r"--height (\S+) --tilt (\S+) would fit", check.warning())
    assert (float(found[1]), float(found[2])) == pytest.approx((height_m, tilt_deg), abs=0.11)


def test_someone_who_crosses_the_room_faces_their_way_and_a_lunge_turns_nobody():
    walkers = Walkers()
    walkers.advance(np.array([NO_PARENT, NO_PARENT]), np.zeros((2, 3)), 0.1)
    for step in range(60):
        lunge_mps = 0.7 * np.sin(step * np.pi / 10)  # 0.45 m each way
        is_walker = walkers.advance(np.array([0, 1]), np.array([[0, 0.9, 0], [lunge_mps, 0, 0]]), 0.1)
        assert not is_walker[1]
    assert is_walker[0]

    forward = someone(3, speed_mps=1)
    half_turn = Mount(xyz_m=(6, 0, 0), rpy_rad=(0, 0, np.pi)).matrix
    backward = replace(forward.moved(half_turn), velocity=forward.velocity)
    assert facing_their_way(forward) is forward
    turned = facing_their_way(backward)
    np.testing.assert_allclose(turned.joints, forward.joints, atol=1e-6)
    assert turned.sigma[Joint.LEFT_WRIST] > 2 * turned.sigma[Joint.PELVIS]


def test_a_right_mount_and_someone_on_a_ladder_give_no_warning():
    check = MountCheck(1.5, 0)
    for x_m in np.linspace(2, 6, 60):
        check.add([someone(x_m, speed_mps=1), someone(3, 2, lift_m=1), someone(4, 2, lift_m=1)])
    assert check.warning() is None
