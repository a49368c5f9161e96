"""Labels and sensors go with the radar frame that their stamps name."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rtpose as api
from rtpose_core import topics
from rtpose_core.frames.frames import Header, PointFrame, RadarPoints
from rtpose_core.labels.label_file import label_line
from rtpose_core.messages.radar_frames import frame_message
from rtpose_core.messages.radar_info import info_message
from rtpose_core.messages.sensors import cloud_message
from rtpose_core.messages.skeletons import skeletons_message
from rtpose_core.rig.lens import read_camera_info
from rtpose_core.rig.radar import PointInfo, PointRadar
from rtpose_core.rig.transforms import Mount
from rtpose_dataset.annotation.editing.label_store import LabelStore
from support.people import labels, person
from support.point_files import tables, write_driver_bag

INFO = PointInfo(radar=PointRadar(frame_period_s=0.1, mount=Mount(xyz_m=(0, 0, 1)), height_known=True))


def stamp_ns(number):
    return (100 + number) * 10**8


def write_walk(numbers, others=(), counters=None, name="walk"):
    """Each frame arrives 80 ms after its stamp, as large ones do."""
    messages = [("/radar/info", 0, info_message(Header(0), INFO))]
    for number, counter in zip(numbers, counters or numbers, strict=True):
        frame = PointFrame(Header(stamp_ns(number)), counter, RadarPoints.of(tables(1, seed=number)[0]))
        messages.append(("/radar/detections", stamp_ns(number) + 8 * 10**7, frame_message(frame)))
    write_driver_bag(Path(name), [*messages, *others])


def write_labels(numbers, offset_ns=0, **keys):
    """A person's x tells the frame that they were labelled in."""
    lines = [json.loads(label_line(n, stamp_ns(n) + offset_ns, labels(person(x=n)))) | keys for n in numbers]
    Path("walk.labels.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def places(source):
    """The x of each frame's person."""
    return [source.labels(number).people[0].joints[0, 0] for number in range(len(source))]


def test_labels_follow_their_stamps_into_a_trimmed_bag(rtpose):
    write_walk([3, 4, 6, 7])
    write_labels(range(10))
    assert "go by their stamps, and 6 are for frames that are not there" in rtpose("import", "walk", "copy").err
    assert places(api.open_source("walk")) == places(api.open_source("copy")) == [3, 4, 6, 7]
    with pytest.raises(api.InputError, match="would lose"):
        _ = LabelStore(Path("walk.labels.jsonl"), api.open_source("walk")).labels


@pytest.mark.parametrize("offset_ns", [-(10**10), -5 * 10**9, 15 * 10**7])
def test_labels_whose_stamps_fit_no_frame_are_refused(rtpose, offset_ns):
    write_walk(range(5))
    write_labels(range(5), offset_ns)
    assert "remove their stamps" in rtpose.refuses("info", "walk")


def test_labels_on_another_clock_go_by_number_and_that_is_said(rtpose):
    write_walk(range(3))
    write_labels(range(3), 17 * 10**17)
    assert "another clock" in rtpose("info", "walk").err
    assert places(api.open_source("walk")) == [0, 1, 2]


def test_labels_in_another_frame_are_moved_to_the_radars_or_refused(rtpose):
    def message(frame_id):
        return "/labels", stamp_ns(0), skeletons_message(Header(stamp_ns(0), frame_id), labels(person()))

    expected = person().joints - [0, 0, 1]
    write_walk([0], [message("map")], name="lost")
    assert "'map'" in rtpose.refuses("info", "lost")
    write_walk([0], [message("base_link")])
    np.testing.assert_allclose(api.open_source("walk").labels(0).people[0].joints, expected)
    write_labels([0], frame_id="base_link")
    np.testing.assert_allclose(api.open_source("walk").labels(0).people[0].joints, expected - [4, 0, 0])


def test_an_empty_label_file_leaves_a_bag_its_own_labels(rtpose, small_bag):
    shutil.copytree(small_bag, "walk")
    Path("walk.labels.jsonl").write_text("\n")
    assert "is empty" in rtpose("import", "walk", "copy").err
    assert json.loads(rtpose("info", "copy", "--json").out)["labels"]["complete"] == 10


@pytest.mark.parametrize(("clock_ns", "late_ns"), [(0, 0), (10**7, 18 * 10**7), (10**15, 8 * 10**7)])
def test_a_cloud_goes_with_the_frame_of_its_stamp_or_on_another_clock_its_arrival(rtpose, clock_ns, late_ns):
    clouds = [cloud_message(Header(stamp_ns(n) + clock_ns), ("x", "y", "z"), np.ones((n, 3))) for n in range(5)]
    write_walk(range(5), [("/lidar/points", stamp_ns(n) + late_ns, cloud) for n, cloud in enumerate(clouds)])
    source = api.open_source("walk")
    for number in range(5):
        (cloud,) = source.readings(number)
        assert cloud.build(cloud.header).width == number


@pytest.mark.parametrize(
    ("stored", "counters", "read"),
    [
        ([0, 2, 1, 3], None, [0, 1, 2, 3]),
        ([0, 1, 2, 0, 2, 1], None, [0, 1, 2, 0, 1, 2]),
        ([4, 6, 5, 7], [0, 1, 2, 3], [4, 6, 5, 7]),
    ],
    ids=["swapped", "looped", "clock set back"],
)
def test_frames_are_read_in_the_order_in_which_they_were_taken(rtpose, stored, counters, read):
    write_walk(stored, counters=counters)
    source = api.open_source("walk")
    assert [source.read(n).header.stamp_ns for n in range(len(source))] == list(map(stamp_ns, read))
    if counters is None:
        assert not source.lost_after().any()


def test_a_rig_files_lens_goes_with_its_places(rtpose, small_bag, small_rig):
    Path("rig.yaml").write_text(small_rig.read_text().replace("80.0", "90.0"))
    assert "lens comes from --rig" in rtpose("import", small_bag, "copy", "--rig", "rig.yaml").err
    (info,) = [one for one in api.open_source("copy").readings(0) if one.topic == topics.camera_info("left")]
    assert read_camera_info(info.build(info.header), "copy").focal_px == (90, 90)


def test_a_bag_named_sim_is_not_hidden_by_the_simulator(rtpose, small_rig):
    write_walk(range(3), name="sim")
    assert json.loads(rtpose("info", "sim", "--json").out)["radar_frames"] == 3
    assert api.open_source(Path("sim"), seed=1).info == INFO
    assert api.open_source("sim", rig=small_rig, seed=1).info.simulated
    rtpose("simulate", "other", "--rig", small_rig, "--seconds", 0.1)


def test_a_tracker_makes_nothing_of_an_incomplete_frame():
    source = api.open_source("sim", seconds=0.3, seed=1)
    frames = list(source.complete_frames())
    interrupted = api.tracker(source, "demo")
    whole = api.tracker(source, "demo")
    interrupted(frames[0])
    whole(frames[0])
    with pytest.raises(api.WithheldError, match="incomplete"):
        interrupted(replace(frames[1], complete=False))
    np.testing.assert_array_equal(interrupted(frames[2]).people[0].joints, whole(frames[2]).people[0].joints)
