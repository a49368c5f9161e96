import importlib.util
import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from rtpose_core import topics
from rtpose_core.labels.label_file import read_label_file
from rtpose_core.messages.sensors import image_reading, lens_reading
from rtpose_core.rig.rig import load_rig
from rtpose_dataset.annotation.recording import Recording
from rtpose_driver.recording.to_bag import write_bag
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.simulation import Simulation
from rtpose_inference.evaluation.metrics import Scores
from support.annotation_scenes import tallied
from support.keypoints import Flaws, write_keypoints

LEFT, RIGHT = ("--left-keypoints", "left.json"), ("--right-keypoints", "right.json")
LABELS, FRAMES = Path("walk.labels.jsonl"), 6


@pytest.fixture
def record(rtpose, small_rig):
    """Writes the bag `walk` with no labels, and its keypoints. `changed` edits the other sensors' messages."""

    def recorded(changed=lambda reading: reading):
        rig = load_rig(small_rig)
        rig = rig.model_copy(update={"lidar": load_rig("rtpose").lidar})
        truth, source = (Simulation(rig, SceneOptions(seconds=FRAMES / 10, seed=3)) for _ in range(2))
        source.own_labels = lambda number: None
        source.readings = lambda number: tuple(filter(None, map(changed, truth.readings(number))))
        write_bag(source, Path("walk"))
        for side in topics.SIDES:
            write_keypoints(Path(f"{side}.json"), truth, rig, side, Flaws(noise_px=0.3))
        return truth

    return recorded


def without(*dropped):
    return lambda reading: None if reading.topic in dropped else reading


def test_labels_are_written_beside_the_bag_where_training_finds_them(rtpose, record):
    truth = record()
    assert f"{FRAMES} poses in {FRAMES} frames" in rtpose("annotate", "walk", *LEFT, *RIGHT).err
    source = SourceSpec(location="walk").open()
    scores = Scores.of([tallied({number: source.labels(number) for number in range(FRAMES)}, truth)])
    assert scores.recall == 1
    assert scores.abs_mpjpe_cm < 4


def test_annotating_again_needs_force_and_keeps_corrected_frames(rtpose, record):
    record()
    rtpose("annotate", "walk", *LEFT)
    lines = [json.loads(line) for line in LABELS.read_text().splitlines()]
    lines[1] |= {"origin": "corrected", "status": "rejected"}
    lines[2] |= {"origin": "corrected", "people": []}
    lines[3] |= {"people": []}
    LABELS.write_text("\n".join(map(json.dumps, lines)))
    assert "--force" in rtpose.refuses("annotate", "walk", *LEFT)
    assert "Corrected frames kept: 2" in rtpose("annotate", "walk", *LEFT, *RIGHT, "--force").err
    again = [json.loads(line) for line in LABELS.read_text().splitlines()]
    assert again[1:3] == lines[1:3]
    assert len(again[3]["people"]) == 1

    LABELS.write_text(LABELS.read_text()[:-20])
    assert "holds corrections" in rtpose.refuses("annotate", "walk", *LEFT, "--force")
    LABELS.write_text('{"people": [], "frame": 0}')
    assert "not even --force" in rtpose.refuses("annotate", "walk", *LEFT, "--force")


def test_a_camera_with_no_calibration_is_refused_unless_the_rig_has_it(rtpose, record, small_rig):
    record(without(topics.camera_info("left")))
    assert "left camera of walk has no calibration" in rtpose.refuses("annotate", "walk", *LEFT, *RIGHT)
    rtpose("annotate", "walk", *LEFT, "--rig", small_rig, "--out", "other.jsonl")
    assert len(read_label_file(Path("other.jsonl"), FRAMES)) == FRAMES
    assert not LABELS.exists()


def test_a_rig_files_lens_goes_with_its_pose_and_a_built_in_rigs_does_not(rtpose, record, small_rig):
    camera = load_rig(small_rig).cameras.left
    old = camera.model_copy(update={"focal_px": tuple(1.15 * focal for focal in camera.focal_px)})
    info = topics.camera_info("left")
    truth = record(lambda one: lens_reading("left", one.header.stamp_ns, old) if one.topic == info else one)
    assert "focal_px is" in rtpose("annotate", "walk", *LEFT, "--rig", small_rig).err
    assert Scores.of([tallied(read_label_file(LABELS, FRAMES), truth)]).abs_mpjpe_cm < 4
    assert Recording(SourceSpec(location="walk").open(), load_rig("rtpose")).lenses["left"].focal_px == old.focal_px


def test_images_of_another_size_than_their_calibration_are_refused(rtpose, record):
    def halved(reading):
        small = image_reading("left", reading.header.stamp_ns, lambda: np.zeros((54, 72, 3), np.uint8))
        return small if reading.topic == small.topic else reading

    record(halved)
    assert "are 72 x 54, and its calibration is for 144 x 108" in rtpose.refuses("annotate", "walk", *LEFT)


def test_one_camera_and_no_lidar_is_refused(rtpose, record):
    record(without(topics.LIDAR, topics.image("right")))
    assert "no LiDAR" in rtpose.refuses("annotate", "walk", *LEFT)
    assert "no right camera" in rtpose.refuses("annotate", "walk", *LEFT, *RIGHT)


def test_bad_arguments_are_refused_before_any_work(rtpose, record, monkeypatch):
    record()
    assert "nowhere.json" in rtpose.refuses("annotate", "walk", "--left-keypoints", "nowhere.json")
    assert ".jsonl" in rtpose.refuses("annotate", "walk", *LEFT, "--out", "labels.txt")
    assert "rtpose simulate" in rtpose.refuses("annotate", "sim", *LEFT)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "transformers, from the keypoints extra" in rtpose.refuses("annotate", "walk")


def test_exported_images_are_listed_by_radar_frame(rtpose, record):
    truth = record()
    rtpose("export", "images", "walk", "out")
    images = json.loads(Path("out/right.json").read_text())["images"]
    assert [(image["id"], image["width"], image["height"]) for image in images] == [
        (n, 144, 108) for n in range(FRAMES)
    ]
    (reading,) = (one for one in truth.readings(4) if one.topic == topics.image("right"))
    rgb = np.reshape(reading.build(reading.header).data, (108, 144, 3))
    assert np.abs(cv2.imread(f"out/{images[4]['file_name']}")[..., ::-1] - rgb.astype(int)).mean() < 2

    assert "--force" in rtpose.refuses("export", "images", "walk", "out")
    rtpose("export", "images", "walk", "out", "--force")
    Path("out/results.json").write_text("[]")
    assert "holds more than exported images" in rtpose.refuses("export", "images", "walk", "out", "--force")
    Path("photos").mkdir()
    Path("photos/1.jpg").write_text("not ours")
    assert "holds more than exported images" in rtpose.refuses("export", "images", "walk", "photos", "--force")
