"""Labelling and calibrating a rig whose radar gives points, recorded under its drivers' own topics."""

from pathlib import Path

import numpy as np
import pytest

from rtpose_core.frames.frames import Header
from rtpose_core.labels.label_file import read_label_file
from rtpose_core.messages.sensors import cloud_message
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.rig import Cameras, load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.radar_options import rig_at
from rtpose_driver.sources.simulation import Simulation
from rtpose_inference.evaluation.metrics import Scores
from support import rigs
from support.annotation_scenes import tallied
from support.keypoints import Flaws, write_keypoints
from support.vendors import write_vendor_bag

TRUNK = [Joint.PELVIS, Joint.THORAX, Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER]
LEFT = "--left-keypoints", "left.json"


def record(scene, radar_late_ns=0):
    """The bag `drivers`. Its radar gives four noisy points of the trunk, on two topics."""
    rng = np.random.default_rng(0)
    messages = list(rigs.other_sensors(scene, range(len(scene)), 0, "livox_ros2_driver"))
    for number in range(len(scene)):
        xyz_m = scene.own_labels(number).people[0].joints[TRUNK] + rng.normal(0, 0.04, (len(TRUNK), 3))
        table = np.column_stack([xyz_m, np.full(len(TRUNK), 0.5), np.full(len(TRUNK), 15)])
        stamp_ns = rigs.EPOCH_NS + number * rigs.PERIOD_NS + radar_late_ns
        cloud = cloud_message(Header(stamp_ns, "ti_mmwave"), ("x", "y", "z", "velocity", "intensity"), table)
        messages += [(topic, stamp_ns + rigs.PERIOD_NS, cloud) for topic in ("/front/points", "/back/points")]
    write_vendor_bag(Path("drivers"), sorted(messages, key=lambda message: message[1]))


def test_a_bag_of_points_is_annotated_under_its_drivers_topics_and_under_ours(rtpose, small_rig):
    rig = load_rig(small_rig)
    rig = rig.model_copy(update={"lidar": load_rig("rtpose").lidar, "cameras": Cameras(left=rig.cameras.left)})
    scene = Simulation(rig, SceneOptions(seconds=0.6, seed=3))
    record(scene)
    write_keypoints(Path("left.json"), scene, rig, "left", Flaws(noise_px=0.3))
    too_high = rig.radar.mount.model_copy(update={"xyz_m": (0.0, 0.0, 2.0)})
    Path("rig.yaml").write_text(rig_text(small_rig, rig_at(rig, too_high)))
    topic = "--points-topic", "/front/points"
    options = *topic, "--rig", "rig.yaml", "--height", rig.radar.mount.xyz_m[2]

    assert "--height" in rtpose.refuses("annotate", "drivers", *LEFT, *topic)
    rtpose("annotate", "drivers", *LEFT, *options)
    rtpose("export", "images", "drivers", "pictures", *options)
    assert len(list(Path("pictures/left").iterdir())) == len(scene)
    rtpose("import", "drivers", "ours", *options)
    rtpose("annotate", "ours", *LEFT)
    for name in ("drivers", "ours"):
        scores = Scores.of([tallied(read_label_file(Path(f"{name}.labels.jsonl"), len(scene)), scene)])
        assert scores.recall == 1
        assert scores.abs_mpjpe_cm < 5
    assert "needs its raw ADC" in rtpose.refuses("calibrate", "channels", "ours", "--out", "new.yaml")


def test_a_walker_gives_the_clock_and_the_lidars_place_from_a_few_points(rtpose):
    nominal = load_rig("rtpose").model_copy(update={"cameras": Cameras()})
    truth = rigs.knocked(nominal, np.random.default_rng(7))
    record(rigs.walk(truth, 4, 20), radar_late_ns=40_000_000)
    Path("rig.yaml").write_text(rig_text("rtpose", nominal))
    options = "drivers", "--points-topic", "/front/points", "--rig", "rig.yaml"

    rtpose("calibrate", "clock", *options, "--out", "timed.yaml", "--height", 1.2)
    timed = load_rig("timed.yaml")
    assert timed.lidar.offset_s == pytest.approx(0.04, abs=0.02)
    assert timed.radar.mount.xyz_m[2] == 1.2

    rtpose("calibrate", "lidar", *options, "--out", "placed.yaml")
    cm, degrees = rigs.pose_errors(load_rig("placed.yaml"), truth, "lidar")
    assert cm < 8
    assert degrees < 1
