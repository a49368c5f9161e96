import json
import signal
from pathlib import Path

import numpy as np
import pytest

from rtpose_core import topics
from rtpose_core.messages.headers import read_header
from rtpose_core.messages.rig_description import read_rig_description
from rtpose_core.messages.skeletons import read_labels
from rtpose_core.rig.transforms import SENSOR_FRAMES
from rtpose_inference.evaluation.metrics import Scores, Tally
from support.captures import reflector_capture

SEEN = (
    topics.INFO, topics.POINTS, topics.HEATMAP, topics.LIDAR, topics.SKELETONS, topics.SKELETON_MARKERS, topics.LABELS,
    topics.LABEL_MARKERS, topics.image("left"), topics.camera_info("right"), topics.DIAGNOSTICS,
    topics.RIG_DESCRIPTION, topics.COLOURED_POINTS,
)  # fmt: skip
SLOWLY = 0.4
"""These tests are not about speed, and must pass on a busy machine."""


def assert_skeletons_follow_the_labels(heard):
    truth = {read_header(message): read_labels(message, "labels") for message in heard[topics.LABELS]}
    tally = Tally()
    for message in heard[topics.SKELETONS]:
        assert message.header.frame_id == "radar"
        tally.add(read_labels(message, "skeletons").people, truth[read_header(message)])
    scores = Scores.of([tally])
    assert scores.recall > 0.7
    assert scores.abs_mpjpe_cm < 20


def test_one_process_publishes_every_topic_and_stops_cleanly_on_ctrl_c(graph):
    graph.listen(*SEEN)
    process = graph.bringup("--seconds", 1, "--rate", SLOWLY, "--report", "report.json")
    graph.until(lambda: all(graph.heard[topic] for topic in SEEN) and len(graph.heard[topics.SKELETONS]) >= 9)
    process.send_signal(signal.SIGINT)
    graph.ended(process)

    heard = graph.heard
    report = json.loads(Path("report.json").read_text())
    assert_skeletons_follow_the_labels(heard)
    assert report["frames_in"] == report["frames_out"] + report["dropped"] >= 9
    assert 0 < report["latency_ms"]["p50"] <= report["latency_ms"]["p95"]
    stamps = {read_header(message).stamp_ns for message in heard[topics.LABELS]}
    for topic in (topics.POINTS, topics.COLOURED_POINTS, topics.HEATMAP, topics.LIDAR, topics.image("left")):
        assert read_header(heard[topic][-1]).stamp_ns in stamps
    assert (heard[topics.INFO][0].simulated, heard[topics.INFO][0].loops) == (True, 64)
    transforms = read_rig_description(heard[topics.RIG_DESCRIPTION][0]).transforms
    assert {transform.child for transform in transforms} == {"radar", *SENSOR_FRAMES.values()}
    # This frame is from the middle of the scene. Where the scene loops, the walker jumps and is briefly seen twice.
    assert [marker.type for marker in heard[topics.SKELETON_MARKERS][5].markers[1:]] == [5, 7, 9]
    assert {message.status[0].name for message in heard[topics.DIAGNOSTICS]} == {
        f"/rtpose/{name}" for name in ("rig", "tensor", "pose")
    }


def test_separate_processes_estimate_and_record_as_launch_starts_them(graph, rtpose):
    graph.listen(topics.SKELETONS, topics.LABELS)
    nodes = graph.separately(Path(), seconds=1, duration=1 / SLOWLY, rate=SLOWLY, record="bag", record_estimates=True)
    assert list(nodes) == ["rig", "tensor", "pose", "recorder"]
    graph.ended(nodes.pop("rig"))
    for process in nodes.values():
        process.send_signal(signal.SIGINT)
    for process in nodes.values():
        graph.ended(process)
    last = read_header(graph.heard[topics.LABELS][-1])
    graph.until(lambda: last in map(read_header, graph.heard[topics.SKELETONS][:]))

    assert_skeletons_follow_the_labels(graph.heard)
    facts = json.loads(rtpose("info", "bag", "--json").out)
    assert facts["radar_frames"] == facts["labels"]["complete"] >= len(graph.heard[topics.LABELS]) >= 5
    assert (facts["radar_dropped"], len(facts["sensors"])) == (0, 5)
    estimates = [facts["topics"][topic.full_name()]["messages"] for topic in topics.ESTIMATES]
    assert estimates == [len(graph.heard[topics.SKELETONS])] * len(topics.ESTIMATES)
    for sensor in facts["sensors"].values():
        assert (sensor["messages"], sensor["worst_skew_ms"]) == (facts["radar_frames"], 0)


def test_the_real_reflector_gets_points_and_a_tensor_but_no_skeletons(graph, data):
    graph.listen(topics.POINTS, topics.TENSOR, topics.SKELETONS)
    capture = reflector_capture(Path("capture"), data)
    Path("grid.yaml").write_text(
        "z: {start_m: -1, step_m: 0.5, count: 5}\n"
        "y: {start_m: -2, step_m: 0.2, count: 21}\n"
        "x: {start_m: 4.11, step_m: 0.1, count: 40}\n"
    )
    calibration = data / "rtpose" / "calibrateResults_high.mat"
    process = graph.bringup("--source", capture, "--calibration", calibration, "--grid", "grid.yaml", "--loop")
    graph.until(lambda: graph.heard[topics.POINTS] and graph.heard[topics.TENSOR])
    process.terminate()
    assert "no skeletons, because general needs its own grid" in graph.ended(process)

    assert not graph.heard[topics.SKELETONS]
    strongest = np.frombuffer(graph.heard[topics.POINTS][0].data, np.float32)[:4]
    assert strongest == pytest.approx([6.11, 0, 0, 0], abs=0.02)
    tensor = graph.heard[topics.TENSOR][0]
    axes = tensor.velocity_mps, tensor.z_m, tensor.y_m, tensor.x_m
    peak = np.unravel_index(np.frombuffer(tensor.data, np.float16).argmax(), [len(axis) for axis in axes])
    assert [axis[index] for axis, index in zip(axes, peak, strict=True)] == pytest.approx([0, 0, 0, 6.11], abs=0.01)


def test_a_model_for_another_radar_is_refused_before_anything_is_recorded(graph, small_bag):
    printed = graph.ended(graph.bringup("--source", small_bag, "--model", "demo", "--record", "bag"), 1)
    assert "chirp.samples is 128, not 256" in printed
    assert not Path("bag").exists()
