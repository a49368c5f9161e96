import numpy as np
import pytest

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Origin, Status, bone_lengths
from rtpose_core.rig.rig import load_rig
from rtpose_dataset.annotation.annotate import annotate
from rtpose_dataset.annotation.detection.keypoint_file import read_keypoints
from rtpose_dataset.annotation.lifting.prior import Prior
from rtpose_dataset.annotation.recording import Recording
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.simulation import Simulation
from rtpose_inference.evaluation.metrics import Scores
from support.annotation_scenes import Setting, automatic_labels, scored_errors, tallied
from support.keypoints import Flaws, write_keypoints

RIG = load_rig("rtpose")


@pytest.fixture(scope="module")
def scene():
    return Simulation(RIG, SceneOptions(seconds=2, people=2, seed=5))


@pytest.fixture(scope="module")
def keypoints(scene, tmp_path_factory):
    file = tmp_path_factory.mktemp("keypoints") / "k.json"
    return {
        side: read_keypoints(write_keypoints(file, scene, RIG, side), len(scene), lens)
        for side, lens in RIG.cameras.by_side().items()
    }


def scores(labels, scene):
    return Scores.of([tallied(labels, scene)])


def test_two_people_are_labelled_within_4_cm_with_steady_ids_and_bones(scene, keypoints, capsys):
    labels = annotate(Recording(scene), keypoints)
    assert "one frame" not in capsys.readouterr().err
    result = scores(labels, scene)
    assert result.abs_mpjpe_cm < 4
    assert result.precision == result.recall == 1
    assert {(one.status, one.origin) for one in labels.values()} == {(Status.COMPLETE, Origin.AUTOMATIC)}
    assert {tuple(person.id for person in one.people) for one in labels.values()} == {(0, 1)}
    assert bone_lengths(np.array([one.people[0].joints for one in labels.values()])).std(axis=0).max() < 0.015


def test_dropouts_swaps_and_a_blocked_camera_still_give_labels(scene, tmp_path):
    result = scores(automatic_labels(scene, RIG, Setting(Flaws(faults=0.1), ["left"]), tmp_path), scene)
    assert result.abs_mpjpe_cm < 4
    assert result.recall > 0.95


def test_the_papers_recipe_is_less_exact(scene, tmp_path):
    labels = automatic_labels(scene, RIG, Setting(sides=["left"], paper=True), tmp_path)
    assert 4 < scores(labels, scene).abs_mpjpe_cm < 30


def without_frames(found, numbers):
    return {number: people for number, people in found.items() if number not in numbers}


def shifted(found, frames):
    return {number + frames: people for number, people in found.items()}


def test_frames_that_no_camera_saw_are_bridged_with_a_low_score_or_partly_labelled(scene, keypoints):
    bridged = range(3, 6)
    lost = range(11, 17)
    kept = {side: without_frames(found, {*bridged, *lost}) for side, found in keypoints.items()}
    labels = annotate(Recording(scene), kept)
    assert [number for number, frame in labels.items() if frame.status == Status.PARTIAL] == list(lost)
    assert [number for number, frame in labels.items() if len(frame.people) != 2] == list(lost)
    first_run = scored_errors({number: labels[number] for number in range(lost.start)}, scene)
    assert np.argmin([score for score, _ in first_run]) in bridged


def test_two_cameras_do_without_a_lidar_and_say_so(tmp_path, capsys):
    rig = RIG.model_copy(update={"lidar": None})
    scene = Simulation(rig, SceneOptions(seconds=1, seed=5))
    result = scores(automatic_labels(scene, rig, Setting(), tmp_path), scene)
    assert result.recall == 1
    assert result.abs_mpjpe_cm < 10
    assert "has no LiDAR" in capsys.readouterr().err


def test_a_radar_that_is_faster_than_the_lidar_gets_a_label_for_each_frame(tmp_path, capsys):
    chirp = RIG.radar.chirp.model_copy(update={"loops": 8, "frame_period_s": 1 / 30})
    lidar = RIG.lidar.model_copy(update={"points_per_s": 3 * RIG.lidar.points_per_s})
    rig = RIG.model_copy(update={"radar": RIG.radar.model_copy(update={"chirp": chirp}), "lidar": lidar})
    scene = Simulation(rig, SceneOptions(seconds=1, seed=0, actions=("walk",)))
    readings = scene.readings
    scene.readings = lambda number: [one for one in readings(number) if number % 3 == 1 or one.topic != topics.LIDAR]
    result = scores(automatic_labels(scene, rig, Setting(sides=["left"]), tmp_path), scene)
    assert result.recall == 1
    assert result.abs_mpjpe_cm < 5
    assert "one frame" not in capsys.readouterr().err


def test_an_empty_room_is_labelled_as_empty(tmp_path):
    labels = automatic_labels(Simulation(RIG, SceneOptions(seconds=0.5, people=0)), RIG, Setting(), tmp_path)
    assert [(one.people, one.status) for one in labels.values()] == [((), Status.COMPLETE)] * 5


def scaled(found, scale):
    return {number: [person * [scale, scale, 1] for person in people] for number, people in found.items()}


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (lambda left, right: (right, left), "other camera"),
        (lambda left, right: (scaled(left, 0.5), scaled(right, 0.5)), "another image size"),
        (lambda left, right: (scaled(left, 0.85), scaled(right, 0.85)), "another image size"),
        (lambda left, right: (left, shifted(right, -5)), "right camera.* later.* other frames"),
    ],
    ids=["sides swapped", "half the size", "a little smaller", "early"],
)
def test_keypoints_that_do_not_fit_the_recording_are_refused(scene, keypoints, changed, cause):
    left, right = changed(keypoints["left"], keypoints["right"])
    with pytest.raises(InputError, match=cause):
        annotate(Recording(scene), {"left": left, "right": right})


@pytest.mark.parametrize(("shift", "way", "unseen"), [(1, "earlier", 19), (-1, "later", 0)])
def test_keypoints_that_are_one_frame_off_are_moved_back(scene, keypoints, capsys, shift, way, unseen):
    left = shifted(without_frames(keypoints["left"], {unseen}), shift)
    labels = annotate(Recording(scene), {"left": left})
    assert f"best one frame {way}" in capsys.readouterr().err
    assert unseen not in labels
    assert scores(labels, scene).abs_mpjpe_cm < 4


def test_cameras_that_are_one_frame_apart_are_refused_without_a_lidar(keypoints):
    scene = Simulation(RIG.model_copy(update={"lidar": None}), SceneOptions(seconds=2, people=2, seed=5))
    with pytest.raises(InputError, match="one frame earlier"):
        annotate(Recording(scene), keypoints | {"right": shifted(keypoints["right"], 1)})


def test_the_prior_takes_noise_off_a_pose_and_leaves_it_in_place(scene):
    poses = np.array([person.joints for number in range(len(scene)) for person in scene.own_labels(number).people])
    noisy = poses + np.random.default_rng(0).normal(0, 0.1, poses.shape)
    cleaned = Prior().denoised(noisy, 0.1)
    assert np.abs(cleaned - poses).mean() < 0.65 * np.abs(noisy - poses).mean()
    assert cleaned.mean(axis=1) == pytest.approx(noisy.mean(axis=1), abs=1e-5)
