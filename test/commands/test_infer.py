import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from rosbags.highlevel import AnyReader

from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from support.captures import write_capture


@pytest.fixture(scope="module")
def scene():
    return SourceSpec(calibration="none", scene=SceneOptions(seconds=0.6, people=2, seed=11)).open()


@pytest.fixture(scope="module")
def infer(scene, tmp_path_factory):
    capture = write_capture(tmp_path_factory.mktemp("capture"), [frame.samples for frame in scene.complete_frames()])
    return "infer", capture, "--rig", "rtpose", "--calibration", "none", "--model", "demo", "--out"


def test_a_capture_gives_a_line_a_frame_with_both_people(rtpose, infer, scene):
    assert "only seen simulation" in rtpose(*infer, "out.jsonl").err
    lines = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [line["frame"] for line in lines] == list(range(6))
    assert np.diff([line["stamp"] for line in lines]) == pytest.approx(0.1)
    assert sorted(person["id"] for person in lines[-1]["people"]) == [0, 1]
    assert all(len(person["velocity"]) == 3 and "sigma" not in person for person in lines[-1]["people"])
    found = np.array([person["joints"] for person in lines[-1]["people"]])
    for truth in scene.labels(5).people:
        assert np.linalg.norm(found - truth.joints, axis=-1).mean(axis=1).min() < 0.25


@pytest.mark.parametrize("name", ["out", "out.mcap"])
def test_a_bag_holds_skeletons_people_markers_and_transforms(rtpose, infer, name):
    rtpose(*infer, name)
    with AnyReader([Path(name)]) as reader:
        counts = {connection.topic: connection.msgcount for connection in reader.connections}
        *_, (connection, _, data) = (row for row in reader.messages() if row[0].topic == "/rtpose/people")
        people = reader.deserialize(data, connection.msgtype).people
    assert counts == {"/tf_static": 1, "/rtpose/skeletons": 6, "/rtpose/people": 6, "/rtpose/skeletons/markers": 6}
    assert len(people) == 2
    assert all(0 < np.hypot(person.velocity.x, person.velocity.y) < 3 for person in people)


def test_videos_have_a_picture_for_each_frame(rtpose, infer):
    rtpose(*infer, "out.gif")
    rtpose(*infer, "out.mp4")
    with Image.open("out.gif") as gif:
        assert gif.n_frames == cv2.VideoCapture("out.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 6


def test_an_unknown_suffix_or_device_is_refused(rtpose, infer):
    assert ".jsonl" in rtpose.refuses(*infer, "out.txt")
    assert "cuda:99 is not available" in rtpose.refuses("infer", "sim", "--device", "cuda:99", "--out", "out.jsonl")
