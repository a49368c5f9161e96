"""`rtpose review` in headless Chromium, with the keys and the mouse."""

import shutil
import signal
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from rtpose_core.frames.grid import REALTIME
from rtpose_core.labels.label_file import label_line, read_label_file
from rtpose_core.people.skeleton import MIRRORED, Joint, Origin, Person, Status
from rtpose_core.rig.rig import load_rig
from rtpose_dataset.store.dataset import read_dataset
from rtpose_inference.training import train
from rtpose_viz.pages.scene import EYE_M, FIELD_OF_VIEW_RAD, TARGET_M
from support.browser import CHROMIUM, NO_BROWSER, announced, chromium, new_page, reviewing
from support.captures import noise_frames, write_capture
from support.graph import PATIENCE_S
from support.people import labels, person

pytestmark = pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)
FILE = Path("walk.labels.jsonl")
CANVAS = "canvas[data-engine]"
UNSURE = Person(3, 0.2, person(2.5, 0.5).joints, (person(3, 0.5).joints,))
SURE = person(4, -1)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with closing(new_page(browser)) as page:
        yield page


@pytest.fixture
def bag(rtpose, small_bag):
    """Frame 6 is the most doubtful, and frame 2 the next."""
    people = {6: (SURE, UNSURE), 2: (person(4, -1, 0.5),)}
    lines = (label_line(n, 0, labels(*people.get(n, [SURE]), origin=Origin.AUTOMATIC)) for n in range(10))
    FILE.write_text("".join(lines))
    return shutil.copytree(small_bag, Path("walk"))


def saved():
    return read_label_file(FILE, 10)


def shows(page, text):
    page.get_by_text(text).first.wait_for()


def press(page, keys, then):
    for key in keys.split():
        page.keyboard.press(key)
    shows(page, then)


def pixel(page, point):
    """Where the view that the page starts with shows a point of the radar's frame."""
    box = page.locator(CANVAS).bounding_box()
    forward = TARGET_M - EYE_M
    right = np.cross(forward, [0, 0, 1])
    axes = np.array([right, np.cross(forward, right), forward])
    seen = axes @ (point + load_rig("rtpose").radar.mount.xyz_m - EYE_M) / np.linalg.norm(axes, axis=1)
    centre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return centre + seen[:2] / seen[2] * box["height"] / 2 / np.tan(FIELD_OF_VIEW_RAD / 2)


def until(page, condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(30)


def is_over_a_joint(page, place):
    page.mouse.move(*place)
    return page.locator(CANVAS).evaluate("canvas => canvas.style.cursor") == "pointer"


def drag(page, index, joint, by_px):
    """Returns how far each joint moved, once the file has it."""
    before = saved()[6].people[index].joints
    start = pixel(page, before[joint])
    until(page, lambda: not is_over_a_joint(page, (start[0], 750)) and is_over_a_joint(page, start))
    page.mouse.down()
    page.mouse.move(*start + by_px, steps=2)
    page.mouse.up()
    until(page, lambda: not np.array_equal(saved()[6].people[index].joints, before))
    after = saved()[6].people[index].joints
    np.testing.assert_allclose(pixel(page, after[joint]), start + by_px, atol=2)
    return after - before


def test_dragged_joints_outlive_a_killed_server_and_reach_training(rtpose, bag, page, monkeypatch):
    with reviewing(bag) as process:
        page.goto(announced(process))
        shows(page, "▶ Person 3: confidence 0.20")
        moved = drag(page, 1, Joint.LEFT_WRIST, (-30, -40))
        assert np.flatnonzero(moved.any(axis=1)).tolist() == [Joint.LEFT_WRIST]
        assert np.ptp(drag(page, 0, Joint.PELVIS, (25, 0)), axis=0).max() < 1e-3
        shows(page, "▶ Person 0: confidence 1.00")
        page.keyboard.down("Shift")
        assert np.ptp(drag(page, 0, Joint.HEAD, (20, 5)), axis=0).max() < 1e-3
        process.kill()
    edited = saved()[6]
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


def test_every_key_and_the_buttons_edit_the_file_and_undo_restores_it(bag, page):
    requests = []
    original = FILE.read_text()
    page.on("request", lambda request: requests.append(request.url))
    with reviewing(bag) as process:
        address = announced(process)
        page.goto(address)
        for text in ("Frame 6: automatic", "left camera", "right camera", "radar, from above"):
            shows(page, text)
        press(page, "n", "Frame 2: automatic")
        press(page, "h", "Not done: this label has no other hypothesis")
        press(page, "v", "Frame 2: corrected")
        press(page, "b k k k b b k k j c", "▶ Person 3")
        press(page, "g l h x", "8 frames of walk are not reviewed")
        press(page, "y k", "Frame 7: automatic")
        arms_swapped = [*range(Joint.THORAX), *MIRRORED[Joint.THORAX :]]
        np.testing.assert_allclose(saved()[6].people[1].joints, UNSURE.alternatives[0][arms_swapped])

        press(page, "m", "Frame 7: corrected, someone is missing")
        press(page, "k k p c Delete Delete", "Not done: nobody is chosen")
        shows(page, "Frame 9: corrected, everyone is labelled")
        press(page, "b j j j", "Range: frames 6 to 9")
        assert [one.id for one in saved()[9].people] == [3]
        press(page, "i", "Interpolated 1 person in 1 frame. Left unchanged: 1 frame reviewed or rejected.")
        assert [[one.id for one in saved()[n].people] for n in (7, 8)] == [[0], [3, 0]]

        page.get_by_role("button", name="Delete").dblclick()
        until(page, lambda: len(saved()[6].people) < 2)
        press(page, "b", "Range: frames 6 to 6")
        page.get_by_role("textbox").fill("0")
        shows(page, "Range: frames 0 to 6")
        page.get_by_role("button", name="Accept").click()
        shows(page, "1 frame never shown")
        assert [saved()[n].origin for n in (0, 1)] == [Origin.CORRECTED, Origin.AUTOMATIC]
        assert len(saved()[6].people) == 1

        page.get_by_role("textbox").fill("1")
        shows(page, "Frame 1: automatic")
        for name in ("Mark an end", "Back", "Reject"):
            page.get_by_role("button", name=name).click()
        shows(page, "Frame 0: corrected, rejected")
        assert [saved()[n].status for n in range(3)] == [Status.REJECTED, Status.REJECTED, Status.COMPLETE]
        press(page, "z", "Undone: Rejected 2 frames.")
        press(page, "z " * 12, "Not done: there is nothing to undo")
        assert as_labels(FILE.read_text()) == as_labels(original)

        FILE.write_text("half a line")
        press(page, "r", "Nothing is saved until")
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode, FILE.read_text()) == ("", 0, "half a line")
    assert {url for url in requests if not url.startswith(("blob:", "data:"))} == {address + "/"}


def as_labels(text):
    """Without the stamps."""
    return [line.partition('"origin"')[2] for line in text.splitlines()]


def test_a_bare_radar_capture_opens_says_what_it_lacks_and_its_name_stays_text(rtpose, small_rig, page):
    name = "<img src=x onerror=alert(1)> **bold** [link](x) {1+1} <script>"
    write_capture(Path("capture"), noise_frames(1))
    rtpose("import", "capture", name, "--rig", small_rig, "--calibration", "none")
    with reviewing(Path(name)) as process:
        assert "has no labels yet" in process.stderr.readline()
        page.goto(announced(process))
        for text in ("Frame 0: unlabelled", f"0 frames of {name} are", "No LiDAR.", "No left camera."):
            shows(page, text)
        assert page.locator("img[src=x], a[href=x]").count() == 0
        press(page, "k n", "Not done: no labelled frame is left")
        press(page, "l p", "Frame 0: corrected")
    assert len(read_label_file(Path(f"{name}.labels.jsonl"), 1)[0].people) == 1
