import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtpose_core.errors import InputError
from rtpose_core.labels.label_file import label_line, read_label_file
from rtpose_core.people.skeleton import Origin, Person, Status
from rtpose_dataset.annotation.editing.editor import Editor
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_driver.sources.opening import SourceSpec
from support.people import labels, person

FRAMES = st.integers(0, 9)
PERSON = st.tuples(FRAMES, st.integers(0, 2))
RANGE = st.tuples(FRAMES, FRAMES).map(lambda ends: (range(min(ends), max(ends) + 1),))
JOINTS = st.builds(person, st.floats(1, 9), st.floats(-3, 3)).map(lambda one: one.joints)
EDITS = st.one_of(
    *(st.tuples(st.just(edit), PERSON) for edit in (Editor.swap_sides, Editor.next_hypothesis, Editor.delete_person)),
    *(
        st.tuples(st.just(edit), RANGE)
        for edit in (Editor.accept, Editor.reject, Editor.interpolate, Editor.mark_empty)
    ),
    st.tuples(st.just(Editor.move), st.tuples(FRAMES, st.integers(0, 2), JOINTS)),
    st.tuples(st.just(Editor.add_person), st.tuples(FRAMES, JOINTS)),
    st.tuples(st.just(Editor.toggle_partial), st.tuples(FRAMES)),
)


@pytest.fixture(scope="module")
def source(small_bag):
    return SourceSpec(location=str(small_bag)).open()


@pytest.fixture
def store(source, tmp_path):
    return LabelStore(tmp_path / "walk.labels.jsonl", source)


def as_text(frames):
    return {number: label_line(number, 0, one) for number, one in frames.items()}


@given(edits=st.lists(EDITS, min_size=1, max_size=8))
def test_the_file_follows_every_edit_and_undo_walks_back_to_the_first_byte(store, edits):
    two = Person(0, 0.4, person().joints, (person(5).joints,)), person(3, 1, person_id=1)
    frames = {}
    for number in range(8):
        status = Status.PARTIAL if number == 4 else Status.COMPLETE
        frames[number] = labels(*two[: number % 3], status=status, origin=Origin.AUTOMATIC)
    store.save(frames)
    editor = Editor(store, 10)
    history = [store.path.read_bytes()]
    for edit, arguments in edits:
        try:
            edit(editor, *arguments)
        except InputError:
            assert store.path.read_bytes() == history[-1]
        else:
            history.append(store.path.read_bytes())
        assert as_text(read_label_file(store.path, 10)) == as_text(editor.labels)
    for earlier in reversed(history[:-1]):
        editor.history.undo()
        assert store.path.read_bytes() == earlier
    with pytest.raises(InputError, match="nothing to undo"):
        editor.history.undo()


def test_the_first_edit_of_a_labelled_bag_keeps_its_other_labels(store, source):
    assert (len(store.labels), store.path.exists()) == (10, False)
    Editor(store, 10).reject(range(3, 4))
    saved = read_label_file(store.path, 10)
    assert list(LabelStore(store.path, source).corrections()) == [3]
    np.testing.assert_allclose(saved[7].people[0].joints, source.own_labels(7).people[0].joints, atol=1e-4)


@pytest.mark.parametrize("score", [95.0, -1.0, np.nan])
def test_a_bag_with_scores_on_another_scale_still_gives_a_file_that_can_be_read(store, source, monkeypatch, score):
    monkeypatch.setattr(source, "own_labels", lambda number: labels(person(score=score)))
    Editor(store, 10).reject(range(1))
    assert len(read_label_file(store.path, 10)) == 10


def test_two_editors_of_one_file_keep_each_others_work(store, source):
    one = Editor(store, 10)
    other = Editor(LabelStore(store.path, source), 10)
    for number, editor in enumerate([one, other, one, other]):
        editor.accept(range(number, number + 1))
    assert list(store.corrections()) == [0, 1, 2, 3]


def test_an_edit_that_cannot_be_saved_changes_nothing(store, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    editor = Editor(store, 10)
    editor.reject(range(1))
    before = store.path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        with pytest.raises(OSError, match="No space"):
            editor.delete_person(5, 0)
    assert (store.path.read_bytes(), len(editor.people(5))) == (before, 1)
    assert list(store.path.parent.iterdir()) == [store.path]
    assert editor.history.undo().first_frame == 0


def test_a_damaged_file_is_never_edited_over(store):
    Editor(store, 10).reject(range(1))
    damaged = store.path.read_text()[:-20]
    store.path.write_text(damaged)
    with pytest.raises(InputError, match="line 10"):
        Editor(store, 10).reject(range(2))
    with pytest.raises(InputError, match="holds corrections"):
        store.corrections()
    assert store.path.read_text() == damaged


def test_a_place_where_edits_could_not_be_kept_is_refused_at_once(store, source, monkeypatch):
    with pytest.raises(InputError, match="does not exist"):
        LabelStore(Path(store.path.parent, "gone", "a.jsonl"), source).check_writable()
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with pytest.raises(InputError, match=r"read-only.*--labels"):
        store.check_writable()


def test_only_rejected_frames_that_need_it_are_stored_as_version_2():
    path = Path(__file__).parents[1] / "formats" / "v2" / "rejected.labels.jsonl"
    frames = read_label_file(path, 4)
    assert [(one.status, one.partial) for one in frames.values()] == [
        (Status.REJECTED, partial) for partial in (True, False, False, True)
    ]
    assert ['"version"' in label_line(0, 0, one) for one in frames.values()] == [True, True, False, False]
