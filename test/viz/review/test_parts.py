"""What the review page is made from, with no browser."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rtpose.workflows.annotate import open_recording
from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint, Status
from rtpose_core.rig.transforms import LIDAR, Mount, transformed
from rtpose_dataset.annotation.editing.editor import STANDING
from rtpose_dataset.annotation.editing.flaws import FlawFinder
from rtpose_driver.sources.opening import SourceSpec
from rtpose_viz.pages.review.dragging import Drag
from rtpose_viz.pages.review.new_person import standing_figure
from rtpose_viz.pages.review.parts import unlabelled_notice
from rtpose_viz.pages.sensor_data import SensorData
from support.people import labels, person

TILTED = Mount(xyz_m=(0, 0, 2.2), rpy_rad=(0, 0.4, 0)).to_floor


@pytest.fixture(scope="module")
def recording(small_bag):
    return open_recording(SourceSpec(location=str(small_bag)))


def test_review_refuses_what_it_could_not_read_or_save(rtpose, small_bag):
    Path("bad.jsonl").write_text('{"frame": 99, "people": []}\n')
    assert "frame 99 is past" in rtpose.refuses("review", small_bag, "--labels", "bad.jsonl")
    assert "does not exist" in rtpose.refuses("review", small_bag, "--labels", "gone/a.jsonl")
    assert "frame 99 is past" in rtpose.refuses("review", small_bag, "--labels", "a.jsonl", "--guesses", "bad.jsonl")
    assert "nothing" in rtpose.refuses("review", "nothing")


def test_a_rig_that_can_be_annotated_is_told_so(recording):
    assert "`rtpose annotate " in unlabelled_notice(recording)


def test_a_damaged_or_uncalibrated_sensor_is_named_and_hides_no_other(recording):
    def damaged(header):
        raise InputError("the chunk is damaged")

    sensors = recording.sensors(0)
    lidar, left, right = sensors[LIDAR], sensors["left"], sensors["right"]
    assert SensorData.of(sensors).problems == SensorData.of({}).problems == []
    for name, changed, cause, cameras in (
        (LIDAR, lidar._replace(pose=None), "The LiDAR cannot be shown: nothing says where", 2),
        ("left", left._replace(reading=replace(left.reading, build=damaged)), "cannot be shown: the chunk", 1),
        ("left", left._replace(lens=None), "No skeletons on the left camera: it has no calibration", 2),
        ("right", right._replace(lens=right.lens.model_copy(update={"width_px": 288})), "is for 288 x 108", 2),
    ):
        data = SensorData.of(sensors | {name: changed})
        assert [cause in problem for problem in data.problems] == [True]
        assert (len(data.cameras), data.cloud is None) == (cameras, name == LIDAR)


def test_bodies_from_a_child_to_a_giant_pass_and_others_are_flagged():
    finder = FlawFinder(None)
    assert [len(finder.flaws(size * STANDING)) > 0 for size in (0.25, 0.55, 1, 1.25, 2)] == [1, 0, 0, 0, 1]
    shrunk = STANDING.copy()
    shrunk[Joint.LEFT_ANKLE] = shrunk[Joint.LEFT_KNEE] - [0, 0, 0.1]
    (flaw,) = finder.flaws(shrunk)
    assert flaw.description.startswith("The left shin is 10 cm long")
    assert flaw.joints == [Joint.LEFT_KNEE, Joint.LEFT_ANKLE]


def test_the_floor_follows_the_radars_tilt_and_counts_only_where_it_is_known():
    def standing_at(height_m):
        return replace(person(), joints=transformed(np.linalg.inv(TILTED), STANDING + np.array([5, 0, height_m])))

    sunk = standing_at(-0.3)
    frames = {0: labels(standing_at(0)), 1: labels(sunk), 2: labels(sunk, status=Status.REJECTED)}
    assert FlawFinder(TILTED).flawed_frames(frames) == {1}
    assert FlawFinder(None).flawed_frames(frames) == set()


def test_a_level_drag_stays_level_under_a_tilted_radar():
    drag = Drag(person=0, joint=Joint.HEAD, whole_person=True, shift_m=(1, 0, 0))
    shifts_m = transformed(TILTED, drag.moved(STANDING, TILTED, {})) - transformed(TILTED, STANDING)
    np.testing.assert_allclose(shifts_m, np.tile([1, 0, 0], (15, 1)), atol=1e-9)


def test_a_new_figure_stands_in_the_motion_that_is_nobodys():
    points = np.array([[2, 1, 1]] * 9 + [[5, -2, 1]] * 4 + [[8, 3, 1]], float)
    first = standing_figure(points, [])
    second = standing_figure(points, [first])
    third = standing_figure(points, [first, second])
    assert [joints[Joint.PELVIS, :2].tolist() for joints in (first, second, third)] == [[2, 1], [5, -2], [4, 0]]
