import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import MIRRORED, Joint, Origin, Person, Status, bone_lengths
from rtpose_dataset.annotation.editing.editor import STANDING, Editor
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_driver.sources.opening import SourceSpec
from support.people import labels, person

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
    assert statuses(editor) == [COMPLETE, PARTIAL, COMPLETE]


def test_a_range_accepts_only_the_frames_that_were_shown(editing):
    editor = editing(*[labels(person())] * 4, labels(person(), status=REJECTED))
    said = editor.accept(range(5), shown={0, 3, 4})
    assert said == "Accepted 2 frames. Left unchanged: 1 frame rejected. Left unchanged: 2 frames never shown."
    assert editor.doubtful() == [1, 2]
    with pytest.raises(InputError, match="never shown"):
        editor.accept(range(1, 5), shown={4})
    assert editor.labels[4].rejected


def press(editor, keys, number=0):
    """Edit one frame as these keys of the review page do. D stands for Delete."""
    here = range(number, number + 1)
    actions = {
        "M": lambda: editor.toggle_partial(number),
        "R": lambda: editor.reject(here),
        "V": lambda: editor.accept(here),
        "O": lambda: editor.mark_empty(here),
        "P": lambda: editor.add_person(number, STANDING),
        "D": lambda: editor.delete_person(number, len(editor.people(number)) - 1),
    }
    for key in keys:
        assert actions[key]().endswith(".")


@pytest.mark.parametrize(
    ("start", "keys", "status"),
    [
        (labels(person()), "MRV", PARTIAL),
        (labels(person()), "RM", REJECTED),
        (labels(person()), "RMM", REJECTED),
        (labels(person()), "RMV", PARTIAL),
        (labels(person()), "RV", COMPLETE),
        (labels(person(), status=PARTIAL), "PD", PARTIAL),
        (labels(person(), status=PARTIAL), "RPV", PARTIAL),
        (labels(person(), status=PARTIAL), "PM", COMPLETE),
        (labels(), "RV", COMPLETE),
        (None, "M", PARTIAL),
        (None, "MM", None),
        (None, "PD", None),
        (None, "PMD", None),
        (None, "RV", None),
        (None, "O", COMPLETE),
        (None, "OV", COMPLETE),
        (None, "ORV", COMPLETE),
        (None, "RO", REJECTED),
    ],
)
def test_rejected_and_partial_are_two_facts_and_only_one_key_says_that_a_room_is_empty(editing, start, keys, status):
    editor = editing(start)
    press(editor, keys)
    assert statuses(editor) == ([] if status is None else [status])


def test_both_facts_outlast_a_restart(editing, small_bag, tmp_path):
    editor = editing(labels(person()), labels(), None)
    press(editor, "MR", 0)
    press(editor, "R", 1)
    press(editor, "M", 2)
    editor = Editor(LabelStore(tmp_path / "labels.jsonl", SourceSpec(location=str(small_bag)).open()), 10)
    editor.accept(range(2))
    with pytest.raises(InputError, match="mark the room as empty"):
        editor.toggle_partial(2)
    assert statuses(editor) == [PARTIAL, COMPLETE, PARTIAL]


def test_the_next_hypothesis_keeps_a_move(editing):
    rival = person(4).joints[MIRRORED]
    editor = editing(labels(Person(0, 0.2, person(4).joints, (rival,))))
    moved = person(5).joints
    editor.move(0, 0, moved.copy())
    moved[Joint.HEAD] += 0.1
    editor.move(0, 0, moved)
    editor.next_hypothesis(0, 0)
    np.testing.assert_allclose(editor.people(0)[0].joints, moved[MIRRORED], atol=1e-6)


def test_hypotheses_come_round_in_turn(editing):
    editor = editing(labels(Person(0, 0.2, person(4).joints, (person(5).joints, person(6).joints)), person(y=2)))
    seen = []
    for _ in range(3):
        editor.next_hypothesis(0, 0)
        seen.append(editor.people(0)[0].joints[Joint.PELVIS, 0])
    assert seen == [5, 6, 4]
    with pytest.raises(InputError, match="no other pose"):
        editor.next_hypothesis(0, 1)


@pytest.mark.parametrize("legs_only", [False, True])
def test_swapping_sides_exchanges_the_named_joints_of_one_person(editing, legs_only):
    editor = editing(labels(person(), person()))
    before = person().joints
    editor.swap_sides(0, 1, legs_only=legs_only)
    untouched, swapped = (one.joints for one in editor.people(0))
    np.testing.assert_array_equal(untouched, before)
    np.testing.assert_array_equal(swapped[Joint.LEFT_ANKLE], before[Joint.RIGHT_ANKLE])
    np.testing.assert_array_equal(
        swapped[Joint.LEFT_WRIST], before[Joint.LEFT_WRIST if legs_only else Joint.RIGHT_WRIST]
    )


@pytest.mark.parametrize("far", [30.0, np.nan])
def test_a_joint_dragged_out_of_reach_is_refused(editing, far):
    editor = editing(labels(person()))
    joints = person().joints
    joints[Joint.HEAD] += far
    with pytest.raises(InputError, match="too long or too short"):
        editor.move(0, 0, joints)
    assert editor.labels[0].origin is None


def test_adding_brings_back_whoever_the_next_frame_has_and_otherwise_a_new_figure(editing):
    editor = editing(labels(person(), status=PARTIAL), labels(person(6, 2, person_id=7), person()))
    editor.add_person(0, STANDING)
    editor.add_person(0, STANDING)
    assert [(one.id, one.joints[Joint.PELVIS, 0]) for one in editor.people(0)] == [(0, 4), (7, 6), (1, 0)]
    editor.delete_person(0, 1)
    assert [one.id for one in editor.people(0)] == [0, 1]


def test_adding_copies_nobody_who_is_doubtful_or_rejected_and_raises_no_score(editing):
    editor = editing(
        labels(person()), labels(person(), person(7, 3, 0.11, person_id=1)),
        labels(person(), person(7, -3, person_id=2), status=REJECTED), labels(person(6, 2, 0.7, person_id=3)),
    )  # fmt: skip
    assert "copied from frame 3" in editor.add_person(0, STANDING)
    assert "standing figure" in editor.add_person(0, STANDING)
    assert [(one.id, one.score) for one in editor.people(0)[1:]] == [(3, 0.7), (4, 1)]


@pytest.mark.parametrize("other_id", [0, 1], ids=["by place", "by id"])
def test_interpolation_fills_a_gap_and_a_turn_does_not_shrink_the_body(editing, other_id):
    start = person(4)
    other = person(8, 3, person_id=other_id)
    turned = Rotation.from_euler("z", 1.5).apply(start.joints - start.joints[0]) + person(5).joints[0]
    editor = editing(
        labels(start, other), None, labels(person(4.4), status=PARTIAL), labels(),
        labels(other, Person(0, 1, turned)),
    )  # fmt: skip
    editor.interpolate(range(5))
    assert statuses(editor) == [COMPLETE, COMPLETE, PARTIAL, COMPLETE, COMPLETE]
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


def places(editor, number):
    return [tuple(one.joints[Joint.PELVIS, :2].round(3)) for one in editor.people(number)]


def test_interpolation_keeps_rejected_frames_and_goes_by_way_of_corrected_ones(editing):
    editor = editing(labels(person(4)), None, labels(person(4)), None, labels(status=REJECTED), labels(person(4)))
    editor.move(2, 0, person(4.6).joints)
    before = dict(editor.labels)
    assert "2 frames reviewed or rejected" in editor.interpolate(range(6))
    assert all(editor.labels[number] is one for number, one in before.items())
    assert [places(editor, 1), places(editor, 3)] == [[(4.3, 0)], [(4.4, 0)]]

    editor.move(0, 0, person(4.2).joints)
    editor.interpolate(range(6))
    assert places(editor, 1) == [(4.4, 0)]


def test_interpolation_removes_people_who_are_at_neither_end_and_keeps_one_who_leaves(editing):
    leaver = person(8, 3, person_id=1)
    editor = editing(
        labels(person(), leaver), labels(person(), leaver, person(2, -3, 0.11, person_id=2)),
        labels(person(), person(2, -3, 0.9, person_id=3)), labels(person()),
    )  # fmt: skip
    assert "neither end: 2" in editor.interpolate(range(4))
    assert [[one.id for one in editor.people(number)] for number in (1, 2)] == [[0, 1], [0]]
    assert statuses(editor) == [COMPLETE, COMPLETE, PARTIAL, COMPLETE]


def test_people_added_by_hand_are_paired_by_place_whatever_the_order(editing):
    editor = editing()
    for number, sides in ((0, (1, -1)), (8, (-1, 1))):
        for index, y in enumerate(sides):
            editor.add_person(number, STANDING)
            editor.move(number, index, person(4, y).joints)
    editor.interpolate(range(9))
    assert places(editor, 4) == [(4, 1), (4, -1)]


def test_tracked_people_who_change_places_do_so(editing):
    editor = editing(
        labels(person(4, 1), person(4.5, -1, person_id=1)), *[None] * 7,
        labels(person(4, -1), person(4.5, 1, person_id=1)),
    )  # fmt: skip
    editor.interpolate(range(9))
    assert places(editor, 4) == [(4, 0), (4.5, 0)]


def ids(editor):
    return [[one.id for one in editor.people(number)] for number in sorted(editor.labels)]


def test_a_new_id_is_exchanged_with_its_owner_and_changes_no_pose_or_score(editing):
    first, second, twin = person(score=0.4), person(y=2, person_id=1), person(y=-2)
    editor = editing(labels(first, second), labels(first), labels(second), labels(first, twin), labels(first))
    said = editor.change_id(0, 0, 1, range(4))
    assert ids(editor) == [[1, 0], [1], [1], [0, 0], [0]]
    assert "2 frames. The former person 1 is now person 0 in 1 frame. Left unchanged: 2 frames" in said
    assert editor.people(0)[0].score == 0.4
    np.testing.assert_array_equal(editor.people(0)[0].joints, first.joints)
    editor.change_id(3, 1, 7, range(3, 4))
    assert ids(editor)[3] == [0, 7]
    for new_id, cause in ((-1, "whole number"), (2**32, "whole number"), (0, "already has")):
        with pytest.raises(InputError, match=cause):
            editor.change_id(4, 0, new_id, range(4, 5))


def test_frames_that_were_never_shown_get_a_new_id_and_still_wait_for_review(editing):
    editor = editing(labels(person()), labels(person(score=0.2)), labels(person()))
    editor.change_id(0, 0, 5, range(3), shown={0, 2})
    assert ids(editor) == [[5], [5], [5]]
    assert editor.doubtful() == [1]


def test_redo_brings_an_edit_back_until_another_is_made(editing):
    editor = editing(labels(person()))
    editor.delete_person(0, 0)
    editor.history.undo()
    assert editor.history.redo().description.startswith("Deleted person 0")
    assert ids(editor) == [[]]
    editor.history.undo()
    editor.accept(range(1))
    with pytest.raises(InputError, match="nothing to redo"):
        editor.history.redo()


def test_undo_spares_what_another_program_has_corrected_since(editing, small_bag, tmp_path):
    editor = editing(labels(person()), labels(person()))
    editor.swap_sides(0, 0)
    editor.swap_sides(1, 0)
    other = Editor(LabelStore(tmp_path / "labels.jsonl", SourceSpec(location=str(small_bag)).open()), 10)
    other.change_id(0, 0, 5, range(1))
    assert editor.history.undo().first_frame == 1
    with pytest.raises(InputError, match="another program has corrected frame 0"):
        editor.history.undo()
    assert ids(other) == [[5], [0]]
