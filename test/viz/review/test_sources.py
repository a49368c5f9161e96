"""`rtpose review` in headless Chromium, on point radars, guesses, unlabelled bags and released label files."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from rtpose.workflows.annotate import open_recording
from rtpose_core.labels.label_file import label_line
from rtpose_core.messages.transforms import tf_message
from rtpose_core.people.skeleton import Joint, Origin, Status
from rtpose_core.rig.transforms import transformed
from rtpose_driver.sources.opening import SourceSpec
from support.browser import CHROMIUM, NO_BROWSER, announced, reviewing
from support.captures import noise_frames, write_capture
from support.people import labels
from support.point_files import radar_cloud, tables, write_driver_bag
from support.review_labels import FILE, SURE, UNSURE, WHITE, drag_joint, moved_joints, write_labels
from support.reviewer import Reviewer, reviewed

pytestmark = pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)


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
    shutil.copy(Path(__file__).parents[2] / "formats" / name, FILE)
    released = FILE.read_text().splitlines()
    with reviewed(page, SourceSpec(location=str(small_bag)), FILE) as user:
        user.sees(f"Labelled frames: {len(released)} of 10.")
        page.mouse.click(*user.timeline_pixel(9))
        user.press("o", "Frame 9: corrected, the room is empty")
    assert list(map(without_stamp, FILE.read_text().splitlines()[:-1])) == list(map(without_stamp, released))


def without_stamp(line):
    return json.loads(line) | {"stamp": None}
