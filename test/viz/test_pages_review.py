"""`rtpose review` in headless Chromium, with the keys and the mouse."""

import errno
import json
import os
import shutil
import signal
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rtpose.workflows.annotate import open_recording
from rtpose_core.errors import InputError
from rtpose_core.frames.grid import REALTIME
from rtpose_core.labels.label_file import label_line
from rtpose_core.messages.transforms import tf_message
from rtpose_core.people.skeleton import MIRRORED, Joint, Origin, Person, Status
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.store.dataset import read_dataset
from rtpose_driver.sensors import images
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.training import train
from support.browser import CHROMIUM, NO_BROWSER, announced, chromium, new_page, reviewing
from support.captures import noise_frames, write_capture
from support.people import labels, person
from support.point_files import radar_cloud, tables, write_driver_bag
from support.reviewer import Reviewer, reviewed

pytestmark = pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)
FILE = Path("walk.labels.jsonl")
UNSURE = Person(3, 0.2, person(2.5, 0.5).joints, (person(3, 0.5).joints,))
SURE = person(4, -1)
LEFT_GREEN = [0x4D, 0xFF, 0x91]
WHITE = [255, 255, 255]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def shared_page(browser):
    return new_page(browser)


@pytest.fixture
def page(shared_page, rtpose):
    """The test fails if a script of the page does."""
    errors = []

    def keep(error):
        errors.append(error)

    shared_page.on("pageerror", keep)
    shared_page.set_viewport_size({"width": 1280, "height": 800})
    yield shared_page
    shared_page.remove_listener("pageerror", keep)
    assert errors == []


def write_labels(changed=None):
    """Unless that is changed, frame 6 is the most doubtful, and frame 2 the next."""
    people = {6: (SURE, UNSURE), 2: (person(4, -1, 0.5),)} | (changed or {})
    lines = (label_line(n, 0, labels(*people.get(n, [SURE]), origin=Origin.AUTOMATIC)) for n in range(10))
    FILE.write_text("".join(lines))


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


def drag_joint(user, view, index, joint, by_px, number=6):
    """Returns how far each joint moved in the file, and checks that the dragged one has followed the pointer."""
    before = user.saved()[number].people[index].joints
    start = user.pixels(view, index)[joint]
    user.drag(start, by_px)
    np.testing.assert_allclose(user.pixels(view, index)[joint], start + by_px, atol=1)
    return user.saved()[number].people[index].joints - before


def moved_joints(shifts):
    return np.flatnonzero(shifts.any(axis=1)).tolist()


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


def test_a_point_radar_with_one_camera_is_corrected_on_its_picture(page, small_bag):
    recording = open_recording(SourceSpec(location=str(small_bag)))
    source = recording.source
    messages = [("/tf_static", 1, tf_message(0, source.transforms))]
    for number, table in enumerate(tables(10)):
        stamp_ns = int(source.stamps_ns[number])
        messages.append(("/ti_mmwave/radar_scan_pcl", stamp_ns, radar_cloud(stamp_ns, table, source.radar_frame)))
        for reading in source.readings(number):
            if reading.topic.name.startswith("camera/left"):
                topic = reading.topic.name.replace("camera/left", "/usb_cam")
                messages.append((topic, stamp_ns, reading.build(reading.header)))
    write_labels()
    with reviewed(page, SourceSpec(location=str(write_driver_bag(Path("bag"), messages))), FILE) as user:
        captions = page.locator("figcaption").filter(visible=True)
        page.get_by_text("radar, from above", exact=True).wait_for()
        assert captions.all_inner_texts() == ["3D", "radar, from above", "camera"]
        assert "LiDAR" not in page.locator("body").inner_text()
        assert "camera" not in page.locator("#problems").inner_text()

        lens, _ = recording.camera("left")
        to_camera = np.linalg.inv(recording.sensors(6)["left"].pose)
        corner, size = user.box("#left canvas")
        picture_size = np.array([lens.width_px, lens.height_px])
        from_middle = lens.project(transformed(to_camera, UNSURE.joints)) + 0.5 - picture_size / 2
        expected = corner + size / 2 + from_middle * min(size / picture_size)
        np.testing.assert_allclose(user.pixels("left", 1), expected, atol=1)
        assert user.colour_at("left", expected[Joint.PELVIS]) == WHITE

        page.keyboard.press("l")
        assert np.ptp(user.pixels("left", 1)[:, 1]) > 1.3 * np.ptp(expected[:, 1])
        moved = drag_joint(user, "left", 1, Joint.LEFT_WRIST, (-20, -15))
        assert moved_joints(moved) == [Joint.LEFT_WRIST]
        assert abs(to_camera[2, :3] @ moved[Joint.LEFT_WRIST]) < 1e-3


def write_point_csv():
    rows = [(number, *row, number / 10) for number, table in enumerate(tables(10)) for row in table]
    np.savetxt("walk.csv", rows, "%g", ",", header="frame,x,y,z,velocity,snr_db,stamp", comments="")


@pytest.mark.parametrize("height_m", [1.4, None])
def test_a_point_radar_alone_shows_its_points_and_a_new_person_stands_in_them(page, height_m):
    write_point_csv()
    with reviewed(page, SourceSpec(location="walk.csv", height_m=height_m), FILE) as user:
        user.sees("walk.csv has no labels yet. To start from a model's guesses, run `rtpose infer walk.csv")
        page.get_by_text("radar, from above", exact=True).wait_for()
        assert page.locator("figure").filter(visible=True).count() == 2
        assert page.get_by_text("The radar's height is not known").count() == (height_m is None)
        assert user.count_colour("#top canvas", "--receding") > 0
        assert user.count_colour("#scene canvas", "--receding") > 0

        user.press("p m k", "Frame 1: unlabelled")
        user.press("o", "Frame 1: corrected, the room is empty")
        assert not page.get_by_text("has no labels yet").is_visible()
    (added,) = user.saved()[0].people
    np.testing.assert_allclose(added.joints[Joint.LEFT_ANKLE], [3, 0.4, 0.08 - (height_m or 1)], atol=0.15)
    assert user.saved()[0].status == Status.COMPLETE


def test_a_models_guesses_become_labels_only_where_they_were_seen_and_edited(page):
    write_point_csv()
    guesses = Path("guesses.jsonl")
    guesses.write_text("".join(label_line(number, 0, labels(SURE)) for number in range(10)))
    FILE.write_text(label_line(9, 0, labels(UNSURE, origin=Origin.CORRECTED)))
    with reviewed(page, SourceSpec(location="walk.csv", height_m=1.05), FILE, guesses) as user:
        user.sees("Frame 0: a model's guess")
        user.press("v k x Control+z", "Undone")
        user.sees("Labelled frames: 2 of 10. Guessed: 8.")
        user.press("b", "Range")
        page.mouse.click(*user.timeline_pixel(4))
        user.sees("Range: frames 1 to 4")
        user.press("t 7 Enter", "Guesses that were never shown, and are left unchanged: 2.")
    assert {number: frame.people[0].id for number, frame in user.saved().items()} == {0: 0, 1: 7, 4: 7, 9: 3}


def test_an_unlabelled_capture_says_so_its_name_stays_text_and_ctrl_c_is_quiet(rtpose, small_rig, page):
    name = "<img src=x onerror=alert(1)> **bold** [link](x) {1+1} <script>"
    write_capture(Path("capture"), noise_frames(1))
    rtpose("import", "capture", name, "--rig", small_rig, "--calibration", "none")
    with reviewing(Path(name)) as process:
        assert "has no labels yet" in process.stderr.readline()
        user = Reviewer(page, announced(process), Path(f"{name}.labels.jsonl"))
        user.sees("Frame 0: unlabelled")
        user.sees(f"{name} has no labels yet")
        assert page.locator("img[src=x], a[href=x]").count() == 0
        user.press("k n", "Not done: no labelled frame is left")
        user.press("l p", "Frame 0: corrected")
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == ("", 0)
    assert len(user.saved()[0].people) == 1


@pytest.mark.parametrize("name", ["v1/reviewed.labels.jsonl", "v2/rejected.labels.jsonl"])
def test_a_released_label_file_opens_and_an_edit_keeps_its_other_frames(page, small_bag, name):
    shutil.copy(Path(__file__).parents[1] / "formats" / name, FILE)
    released = FILE.read_text().splitlines()
    with reviewed(page, SourceSpec(location=str(small_bag)), FILE) as user:
        user.sees(f"Labelled frames: {len(released)} of 10.")
        page.mouse.click(*user.timeline_pixel(9))
        user.press("o", "Frame 9: corrected, the room is empty")
    assert list(map(without_stamp, FILE.read_text().splitlines()[:-1])) == list(map(without_stamp, released))


def without_stamp(line):
    return json.loads(line) | {"stamp": None}
