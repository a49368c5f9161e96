"""`rtpose review` in headless Chromium, with the keys and the mouse."""

import errno
import os
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import REALTIME
from rtpose_core.people.skeleton import MIRRORED, Joint, Origin, Status
from rtpose_dataset.store.dataset import read_dataset
from rtpose_driver.sensors import images
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.training import train
from support.browser import CHROMIUM, NO_BROWSER, announced, new_page, reviewing
from support.people import person
from support.review_labels import FILE, SURE, UNSURE, WHITE, drag_joint, moved_joints, write_labels
from support.reviewer import Reviewer, reviewed

pytestmark = pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)
LEFT_GREEN = [0x4D, 0xFF, 0x91]


@pytest.fixture
def open_walk(page, small_bag):
    def open_with(changed=None):
        write_labels(changed)
        return reviewed(page, SourceSpec(location=str(small_bag)), FILE)

    return open_with


@pytest.fixture
def user(open_walk):
    with open_walk() as reviewer:
        reviewer.sees("▶ Person 3: confidence 0.20")
        yield reviewer


def moved_as_one(shifts):
    return shifts.any() and np.ptp(shifts, axis=0).max() < 1e-3


def as_labels(text):
    """Without the stamps."""
    return [line.partition('"origin"')[2] for line in text.splitlines()]


def test_dragged_joints_outlive_a_killed_server_and_reach_training(rtpose, small_bag, page, monkeypatch):
    bag = shutil.copytree(small_bag, Path("walk"))
    write_labels()
    with reviewing(bag) as process:
        user = Reviewer(page, announced(process), FILE)
        moved = drag_joint(user, "scene", 1, Joint.LEFT_WRIST, (-15, -20))
        assert moved_joints(moved) == [Joint.LEFT_WRIST]
        page.keyboard.down("Shift")
        assert moved_as_one(drag_joint(user, "scene", 0, Joint.HEAD, (-20, 5)))
        page.keyboard.up("Shift")
        user.sees("▶ Person 0: confidence 1.00")
        process.kill()
    user.is_alerted("rtpose review has stopped")
    edited = user.saved()[6]
    assert edited.origin == Origin.CORRECTED
    np.testing.assert_allclose(edited.people[1].joints, UNSURE.joints + moved, atol=1e-4)

    rtpose("convert", bag, "dataset")
    converted = read_dataset(Path("dataset"), REALTIME)[0].labels()[6]
    np.testing.assert_allclose(converted.people[1].joints, edited.people[1].joints, atol=1e-5)
    made = []
    samples_class = train.Samples

    def kept_samples(*arguments, **options):
        made.append(samples_class(*arguments, **options))
        return made[-1]

    monkeypatch.setattr(train, "Samples", kept_samples)
    Path("config.yaml").write_text("schedule: {batch: 1}")
    rtpose("train", bag, "--out", "run", "--steps", 1, "--config", "config.yaml")
    np.testing.assert_allclose(made[0][6].joints[1], edited.people[1].joints, atol=1e-5)


def test_every_key_and_the_buttons_edit_the_file_and_undo_restores_it(user, page):
    original = FILE.read_text()
    assert page.title() == "rtpose"
    user.press("n", "Frame 2: automatic")
    user.press("v", "Frame 2: corrected")
    user.press("b k k ArrowRight b b k k ArrowLeft c", "▶ Person 3")
    user.press("g l h x", "Not reviewed: 8.")
    user.press("y k", "Frame 7: automatic")
    arms_swapped = [*range(Joint.THORAX), *MIRRORED[Joint.THORAX :]]
    np.testing.assert_allclose(user.saved()[6].people[1].joints, UNSURE.alternatives[0][arms_swapped])

    user.press("m", "Frame 7: corrected, someone is missing")
    user.press("k k p c Delete Delete", "Not done: nobody is chosen")
    user.sees("Frame 9: corrected, everyone is labelled")
    user.press("b j j j", "Range: frames 6 to 9")
    assert [one.id for one in user.saved()[9].people] == [3]
    user.press("i", "Interpolated 1 person in 1 frame. Left unchanged: 1 frame reviewed or rejected.")
    assert [[one.id for one in user.saved()[n].people] for n in (7, 8)] == [[0], [3, 0]]

    page.get_by_role("button", name="Delete").dblclick()
    user.press("b", "Range: frames 6 to 6")
    page.get_by_label("Frame").fill("0")
    user.press("Enter", "Range: frames 0 to 6")
    page.get_by_role("button", name="Accept").click()
    user.sees("1 frame never shown")
    assert [user.saved()[n].origin for n in (0, 1)] == [Origin.CORRECTED, Origin.AUTOMATIC]
    assert len(user.saved()[6].people) == 1

    for name in ("Forward", "Mark an end", "Back", "Reject"):
        page.get_by_role("button", name=name).click()
    user.sees("Frame 0: corrected, rejected")
    assert [user.saved()[n].status for n in range(3)] == [Status.REJECTED, Status.REJECTED, Status.COMPLETE]
    user.press("z", "Undone: Rejected 2 frames.")
    user.press("z " * 12, "Not done: there is nothing to undo")
    assert as_labels(FILE.read_text()) == as_labels(original)
    loaded = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert all(url.startswith(user.address) for url in loaded)


def test_the_top_view_has_skeletons_to_scale_and_a_drag_there_changes_depth_alone(open_walk):
    reaching = UNSURE.joints.copy()
    reaching[Joint.LEFT_WRIST] = reaching[Joint.LEFT_ELBOW] + [-0.25, 0, 0]
    with open_walk({6: (SURE, replace(UNSURE, joints=reaching))}) as user:
        pixels = user.pixels("top", 1)
        metre_px = (pixels[Joint.PELVIS, 1] - user.pixels("top", 0)[Joint.PELVIS, 1]) / 1.5
        assert metre_px > 50
        # Forward is up, and left is left.
        expected = pixels[Joint.PELVIS] - metre_px * (reaching - reaching[Joint.PELVIS])[:, [1, 0]]
        np.testing.assert_allclose(pixels, expected, atol=1.5)
        assert user.colour_at("top", pixels[Joint.PELVIS]) == WHITE
        assert user.colour_at("top", pixels[Joint.LEFT_WRIST]) == LEFT_GREEN
        red, _, blue = user.colour_at("top", pixels[[Joint.LEFT_ELBOW, Joint.LEFT_WRIST]].mean(axis=0))
        assert min(red, blue) > 150  # the forearm, in person 3's pink

        moved = drag_joint(user, "top", 1, Joint.PELVIS, (0, -metre_px / 2))
        np.testing.assert_allclose(moved, np.tile([0.5, 0, 0], (15, 1)), atol=0.02)


def test_the_chosen_person_is_always_in_view(open_walk, page):
    far_apart = (person(11, 7), person(0.5, -3, score=0.1, person_id=1))
    with open_walk({6: far_apart, 7: (person(-2, 4, person_id=1),)}) as user:

        def is_in_view(index):
            return user.share_in_view("scene", index) == user.share_in_view("top", index) == 1

        assert is_in_view(0)
        assert is_in_view(1)
        user.sees("left camera: person 1 is outside it")
        user.press("l c", "▶ Person 0")
        assert is_in_view(0)
        assert user.share_in_view("scene", 1) == 0
        user.press("c k", "Frame 7")
        assert is_in_view(0)

        _, size = user.box("#scene canvas")
        page.mouse.move(5, 100)
        page.mouse.down(button="right")
        page.mouse.move(int(size[0]) + 200, 100)
        assert user.share_in_view("scene", 0) == 0
        page.mouse.up(button="right")
        assert is_in_view(0)

        user.drag(user.pixels("scene", 0)[Joint.PELVIS], (size[0], 0))
        assert is_in_view(0)
        page.set_viewport_size({"width": 800, "height": 600})
        user.press("j", "Frame 6")
        assert is_in_view(1)


def test_the_timeline_is_clicked_and_dragged_and_shows_reviewed_frames(user, page):
    page.mouse.click(*user.timeline_pixel(9))
    user.sees("Frame 9: automatic")
    user.hold(user.timeline_pixel(4), (-2000, 0))
    user.sees("Frame 0: automatic")
    page.mouse.up()
    assert user.count_colour("#timeline", "--reviewed") == 0
    user.press("v", "Frame 0: corrected")
    assert user.count_colour("#timeline", "--reviewed") > 0


def test_ctrl_z_undoes_and_ctrl_with_another_letter_edits_nothing(user):
    original = as_labels(FILE.read_text())
    user.press("x k", "Frame 7")
    swapped = FILE.read_text()
    user.press("Control+z", "Undone: Swapped the sides of person 3.")
    user.sees("Frame 6: automatic")
    assert as_labels(FILE.read_text()) == original
    user.press("Control+Shift+z", "Redone: Swapped")
    user.press("Meta+z", "Undone: Swapped")
    user.press("Control+y Control+x Control+v Control+i Alt+r k", "Frame 7")
    assert FILE.read_text() == swapped


def test_escape_ends_a_drag_a_failure_a_box_the_range_and_the_choice_in_turn(user, page):
    original = FILE.read_text()
    user.press("b", "Range: frames 6 to 6")
    start = user.pixels("scene", 1)[Joint.LEFT_WRIST]
    user.hold(start, (0, 90))
    user.sees("The left forearm is")
    page.keyboard.press("Escape")
    page.mouse.up()
    np.testing.assert_allclose(user.pixels("scene", 1)[Joint.LEFT_WRIST], start)

    user.press("i", "Not done: interpolating needs a range")
    page.keyboard.press("Escape")
    assert page.get_by_role("alert").count() == 0
    user.press("t 8 Escape k", "Range: frames 6 to 7")
    user.press("Escape j", "Frame 6")
    assert page.get_by_text("Range: frames").count() == 0
    user.press("Escape", "▷ Person 0")
    assert page.get_by_text("▶").count() == 0
    assert FILE.read_text() == original


def test_a_press_on_the_pelvis_takes_it_though_a_hip_is_nearer(open_walk, page):
    x, y, z = (SURE.joints - SURE.joints[Joint.PELVIS]).T
    sideways = np.column_stack([-y, x + 0.15 * y, z]) + SURE.joints[Joint.PELVIS]
    with open_walk({6: (replace(UNSURE, joints=sideways),)}) as user:
        for view in ("scene", "top", "left"):
            pixels = user.pixels(view, 0)
            towards_hip = np.clip(pixels[Joint.LEFT_HIP] - pixels[Joint.PELVIS], -3, 3)
            before = user.saved()[6].people[0].joints
            user.drag(pixels[Joint.PELVIS] + towards_hip, (12, 0))
            assert moved_as_one(user.saved()[6].people[0].joints - before)


def test_a_click_on_a_joint_chooses_its_person_and_edits_nothing(user, page):
    original = FILE.read_text()
    user.hold(user.pixels("scene", 0)[Joint.HEAD], (1, 1))
    page.mouse.up()
    user.sees("▶ Person 0")
    page.get_by_role("button", name="Person 3").click()
    user.sees("▶ Person 3")
    assert FILE.read_text() == original


def test_an_id_is_changed_in_a_frame_or_along_a_range(user, page):
    user.press("t 1 2 Enter", "▶ Person 12: confidence 0.20")
    user.press("c b k k t 1 2 Enter", "Person 0 is now person 12 in 3 frames.")
    assert [[one.id for one in user.saved()[n].people] for n in range(5, 10)] == [[0], [12, 0], [12], [12], [0]]
    page.get_by_label("New id").fill("99999999999")
    page.get_by_role("button", name="Change id").click()
    user.is_alerted("an id is a whole number from 0 to")


def test_an_impossible_bone_and_someone_under_the_floor_are_flagged_and_come_first(open_walk):
    stretched = SURE.joints.copy()
    stretched[Joint.RIGHT_WRIST, 1] -= 0.6
    sunk = replace(SURE, id=5, joints=person(3, 1).joints - [0, 0, 0.4])
    with open_walk({3: (replace(SURE, joints=stretched),), 8: (SURE, sunk)}) as user:
        for text in ("Frame 3:", "The right forearm is 65 cm long, where about 27 cm would fit.", "Flagged: 2."):
            user.sees(text)
        assert user.count_colour("#scene canvas", "--flagged") > 0
        both_marks = user.count_colour("#timeline", "--flagged")
        user.press("n", "ankle is 36 cm under the floor.")
        user.sees("▶ Person 5")

        pixels = user.pixels("scene", 1)
        drag_joint(user, "scene", 1, Joint.PELVIS, (0, (pixels[Joint.PELVIS] - pixels[Joint.LEFT_KNEE])[1]), number=8)
        user.sees("Flagged: 1.")
        assert user.count_colour("#scene canvas", "--flagged") == 0
        assert 0 < user.count_colour("#timeline", "--flagged") < both_marks


def test_a_full_disk_and_a_broken_file_are_plain_to_see_and_lose_nothing(user, page, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    user.press("x", "Swapped")
    kept = FILE.read_text()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        page.keyboard.press("Delete")
        user.is_alerted("Not saved: walk.labels.jsonl cannot be written (no space left on device).")
    user.sees("▶ Person 3")
    assert FILE.read_text() == kept

    FILE.write_text("half a line")
    page.keyboard.press("r")
    user.is_alerted("Nothing is saved until that file is mended.")
    assert FILE.read_text() == "half a line"
    FILE.write_text(kept)
    page.get_by_role("alert").wait_for(state="hidden")
    user.press("z", "Undone: Swapped")


def test_a_sensor_that_cannot_be_read_is_named_over_the_views(page, small_bag, monkeypatch):
    def damaged(message, topic):
        raise InputError("the chunk is damaged")

    monkeypatch.setattr(images, "pixels", damaged)
    with reviewed(page, SourceSpec(location=str(small_bag)), FILE) as user:
        user.sees("The left camera cannot be shown: the chunk is damaged.")
        user.press("x", "Swapped the sides")


def test_a_tab_that_is_out_of_date_edits_nothing(user, browser):
    original = FILE.read_text()
    with closing(new_page(browser)) as other_page:
        # With its clock stopped, the tab does not ask for news by itself.
        other_page.clock.install(time=0)
        other_page.clock.pause_at(1000)
        other = Reviewer(other_page, user.address, FILE)
        user.press("k", "Frame 7")
        other.press("r", "Not done: this tab was out of date")
        other.sees("Frame 7: automatic")
    assert FILE.read_text() == original
