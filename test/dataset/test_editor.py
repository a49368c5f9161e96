import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from people import labels, person
from rtpose_core.errors import InputError
from rtpose_core.skeleton import Joint, Origin, Person, Status, bone_lengths
from rtpose_dataset.annotation.editor import STANDING, Editor
from rtpose_dataset.annotation.label_store import LabelStore
from rtpose_driver.sources.opening import SourceSpec

COMPLETE, PARTIAL, REJECTED = Status


@pytest.fixture
def editing(small_bag, tmp_path):
    def editor(*frames):
        store = LabelStore(tmp_path / "labels.jsonl", SourceSpec(location=str(small_bag)).open())
        store.save({number: one for number, one in enumerate(frames) if one})
        return Editor(store, 10)

    return editor


def statuses(editor):
    return [editor.labels[number].status for number in sorted(editor.labels)]


def test_a_missing_person_comes_first_then_the_least_sure_and_reviewed_frames_leave_the_queue(editing):
    editor = editing(
        labels(person(score=0.8)), labels(person(score=0.9), person(y=2, score=0.3)), None, labels(),
        labels(person(), status=PARTIAL), labels(person(score=0.1), status=REJECTED),
    )  # fmt: skip
    assert editor.doubtful() == [4, 1, 0, 3]
    editor.accept(range(1, 3))
    assert editor.doubtful() == [4, 0, 3]
    assert (editor.labels[1].origin, 2 in editor.labels) == (Origin.CORRECTED, False)


def test_accepting_a_range_lets_nothing_rejected_or_partial_pass_as_complete(editing):
    editor = editing(labels(person()), labels(person(), status=PARTIAL), labels(person()))
    editor.reject(range(2, 4))
    editor.accept(range(5))
    assert statuses(editor) == [COMPLETE, PARTIAL, REJECTED, REJECTED]
    editor.accept(range(2, 4))
    assert statuses(editor) == [COMPLETE, PARTIAL, COMPLETE, PARTIAL]


def test_only_a_reviewer_can_say_that_a_room_is_empty(editing):
    editor = editing(labels(status=REJECTED))
    with pytest.raises(InputError, match="no labels to accept"):
        editor.accept(range(1, 2))
    editor.toggle_partial(0)
    editor.toggle_partial(1)
    assert statuses(editor) == [PARTIAL, COMPLETE]


def test_hypotheses_come_round_in_turn(editing):
    editor = editing(labels(Person(0, 0.2, person(4).joints, (person(5).joints, person(6).joints)), person(y=2)))
    seen = []
    for _ in range(3):
        editor.next_hypothesis(0, 0)
        seen.append(editor.people(0)[0].joints[Joint.PELVIS, 0])
    assert seen == [5, 6, 4]
    with pytest.raises(InputError, match="no other hypothesis"):
        editor.next_hypothesis(0, 1)


@pytest.mark.parametrize("legs_only", [False, True])
def test_swapping_sides_exchanges_the_named_joints_of_one_person(editing, legs_only):
    editor, before = editing(labels(person(), person())), person().joints
    editor.swap_sides(0, 1, legs_only=legs_only)
    untouched, swapped = (one.joints for one in editor.people(0))
    np.testing.assert_array_equal(untouched, before)
    np.testing.assert_array_equal(swapped[Joint.LEFT_ANKLE], before[Joint.RIGHT_ANKLE])
    np.testing.assert_array_equal(
        swapped[Joint.LEFT_WRIST], before[Joint.LEFT_WRIST if legs_only else Joint.RIGHT_WRIST]
    )


@pytest.mark.parametrize("far", [30.0, np.nan])
def test_a_joint_dragged_out_of_reach_is_refused(editing, far):
    editor, joints = editing(labels(person())), person().joints
    joints[Joint.HEAD] += far
    with pytest.raises(InputError, match="not be a body"):
        editor.move(0, 0, joints)
    assert editor.labels[0].origin is None


def test_adding_brings_back_whoever_the_next_frame_has_and_otherwise_a_new_figure(editing):
    editor = editing(labels(person(), status=PARTIAL), labels(person(6, 2, person_id=7), person()))
    editor.add_person(0, STANDING)
    editor.add_person(0, STANDING)
    assert [(one.id, one.joints[Joint.PELVIS, 0]) for one in editor.people(0)] == [(0, 4), (7, 6), (1, 0)]
    assert editor.labels[0].status == COMPLETE
    editor.delete_person(0, 1)
    assert [one.id for one in editor.people(0)] == [0, 1]


@pytest.mark.parametrize("other_id", [0, 1], ids=["by place", "by id"])
def test_interpolation_fills_a_gap_and_a_turn_does_not_shrink_the_body(editing, other_id):
    start, other = person(4), person(8, 3, person_id=other_id)
    turned = Rotation.from_euler("z", 1.5).apply(start.joints - start.joints[0]) + person(5).joints[0]
    editor = editing(
        labels(start, other), None, labels(person(4.4), status=PARTIAL), labels(status=REJECTED),
        labels(other, Person(0, 1, turned)),
    )  # fmt: skip
    editor.interpolate(range(5))
    assert statuses(editor) == [COMPLETE] * 5
    for number in (1, 2, 3):
        moving, still = editor.people(number)
        assert moving.joints[Joint.PELVIS, 0] == pytest.approx(4 + number / 4)
        np.testing.assert_allclose(bone_lengths(moving.joints), bone_lengths(start.joints), atol=1e-6)
        np.testing.assert_allclose(still.joints, other.joints, atol=1e-6)


def test_interpolation_claims_no_more_than_its_ends_know(editing):
    editor = editing(labels(person()), None, labels(person(), status=PARTIAL), None, labels(person(), status=REJECTED))
    editor.interpolate(range(3))
    assert editor.labels[1].status == PARTIAL
    for numbers, cause in ((range(2), "three or more"), (range(4), "someone in"), (range(2, 5), "rejected")):
        with pytest.raises(InputError, match=cause):
            editor.interpolate(numbers)
