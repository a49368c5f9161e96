"""The README and the longer guides, as a new user would type them, with emulated devices. They run in this venv."""

import json
import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import rtpose as api
from install import paper_rig
from rtpose.graph.dds import LAUNCH_FOLDER, PROFILE_VARIABLE
from rtpose.graph.ros_requirements import why_no_ros
from rtpose_core import topics
from rtpose_core.compute.background import running_in_background
from rtpose_core.messages.odometry import odometry_message
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.rig_text import rig_text
from support import rigs
from support.browser import CHROMIUM, NO_BROWSER, announced, chromium, new_page
from support.graph import Graph
from support.keypoints import write_keypoints
from support.live_points import DRIVER
from support.manual import DOCS, README, Reader, blocks
from support.point_files import radar_cloud
from support.robot_bags import odometry_sample

needs_browser = pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)


@pytest.fixture
def graph(rtpose, tmp_path):
    if reason := why_no_ros():
        pytest.skip(reason)
    with closing(Graph()) as graph:
        graph.listen(topics.SKELETONS)
        yield graph
    shutil.rmtree(tmp_path)  # pytest would keep gigabytes


def watch_somebody(graph, process):
    """Opens the live view, waits until the graph has found someone, and presses Ctrl-C."""
    with chromium() as browser:
        new_page(browser).goto(announced(process))
        graph.until(lambda: any(message.skeletons for message in graph.heard[topics.SKELETONS]))
    graph.interrupt(process)


@needs_browser
def test_the_readme(rtpose, graph):
    reader = Reader(README, rtpose, graph, {"--seconds 3": "--seconds 1"})
    reader.take("make demo")  # check_checkout.py runs it
    reader.take("make test")  # CI runs it
    reader.take("source .venv/bin/activate")

    assert reader.run("--version").out.startswith("rtpose 0.")
    subprocess.run(reader.take("mkdir"), check=True)
    reader.run("simulate")
    reader.run("infer")
    assert b"ftyp" in Path("out/walk.mp4").read_bytes()[:16]
    assert "MPJPE" in reader.run("evaluate").out
    watch_somebody(graph, reader.start("bringup"))
    assert reader.remaining == []


def label_as_the_guide_says(reader, walk, truth, name):
    """The true joints, as the cameras see them and with some noise, stand in for the user's keypoint tool."""
    reader.run("import")
    reader.take("rtpose annotate")  # its 2D models would find nobody in simulated pictures
    reader.run("export images")
    numbers = paper_rig.WALKS[name]
    for side in ("left", "right"):
        file = write_keypoints(Path(f"{side}.json"), walk, truth, side)
        results = [result for result in json.loads(file.read_text()) if result["image_id"] in numbers]
        file.write_text(json.dumps([result | {"image_id": result["image_id"] - numbers[0]} for result in results]))
    reader.run("annotate")

    labelled = api.open_source(name)
    errors_m = [
        np.linalg.norm(labelled.labels(index).people[0].joints - walk.labels(number).people[0].joints, axis=1)
        for index, number in enumerate(numbers)
    ]
    assert np.mean(errors_m) < 0.06


@needs_browser
def test_the_papers_rig_to_a_trained_model(rtpose, graph):
    guide = DOCS / "your-rig.md"
    reader = Reader(guide, rtpose, graph, {"--out run": "--out run --steps 20"})
    reader.run("doctor")
    reader.run("rig")
    measured = paper_rig.smaller(load_rig("rig0.yaml"))
    Path("rig0.yaml").write_text(rig_text("rig0.yaml", measured))
    truth = rigs.knocked(measured, np.random.default_rng(7))

    reader.take("ros2 bag record")
    walk = paper_rig.record(truth)

    for step in ("calibrate channels", "import", "calibrate lidar", "calibrate camera", "calibrate clock"):
        reader.run(step)
    for sensor in ("lidar", "left", "right"):
        cm, degrees = rigs.pose_errors(load_rig("rig.yaml"), truth, sensor)
        assert cm < 4, sensor
        assert degrees < 1, sensor

    labelling = "\n".join(reader.remaining[:4])
    label_as_the_guide_says(reader, walk, truth, "first")
    review = reader.start("review")
    with chromium() as browser:
        assert new_page(browser).goto(announced(review)).ok
    graph.interrupt(review)
    reader.remaining[:0] = labelling.replace("first", "second").splitlines()  # the guide says to repeat it
    label_as_the_guide_says(reader, walk, truth, "second")

    reader.run("train")
    assert "MPJPE" in reader.run("evaluate").out
    assert "MPJPE" in reader.run("evaluate").out
    watch_somebody(graph, reader.start("bringup"))
    assert reader.remaining == []


def driving_robot(graph):
    """Publishes a radar driver's points and the wheels' odometry, of a robot that drives toward a walker."""
    speed_mps = 0.3
    scene = api.open_source("sim", height=0.8, drive=(speed_mps, 0, 0), seconds=2, seed=3)
    tables = [points.table for points in api.points(scene)]
    radar = graph.publisher(DRIVER)
    wheels = graph.publisher(topics.ODOMETRY)

    def drive(stop):
        start_ns = time.time_ns()
        while not stop.is_set():
            stamp_ns = start_ns + radar.sent * 10**8
            wheels.send(odometry_message(odometry_sample(stamp_ns, (speed_mps, 0, 0))))
            radar.send(radar_cloud(stamp_ns, tables[radar.sent % len(tables)]))
            stop.wait(0.1 + (stamp_ns - time.time_ns()) / 1e9)

    return running_in_background(drive)


def test_a_robot(rtpose, graph):
    """PyPI has no `ros2` command, so rclpy makes each of its requests, with the names and values of the guide."""
    from lifecycle_msgs.msg import Transition

    guide = DOCS / "robot.md"
    reader = Reader(guide, rtpose, graph, {})
    Path("robot.yaml").write_text(*blocks(guide, "yaml"))
    on_loopback = {PROFILE_VARIABLE: str(LAUNCH_FOLDER / "fastdds_local.xml")}
    with driving_robot(graph):
        process = reader.start("bringup", **on_loopback)

        *_, name, typename, _ = reader.take("ros2 topic echo")
        poses = topics.Topic(name, typename)
        graph.listen(poses)
        graph.until(lambda: sum(len(message.poses) for message in graph.heard[poses]) >= 10)
        assert {message.header.frame_id for message in graph.heard[poses]} == {"base_link"}
        pelvis_heights_m = [pose.position.z for message in graph.heard[poses] for pose in message.poses]
        assert 0.7 < np.median(pelvis_heights_m) < 1.2

        *_, node, name, value = reader.take("ros2 param set")
        assert graph.set_parameter(node, name, float(value))
        for _ in range(2):
            *_, node, transition = reader.take("ros2 lifecycle set")
            assert graph.change_state(node, getattr(Transition, f"TRANSITION_{transition.upper()}"))
        graph.interrupt(process)

    assert "odometry" not in reader.run("infer").err
    lines = [json.loads(line) for line in Path("people.jsonl").read_text().splitlines()]
    assert {line["frame_id"] for line in lines} == {"base_link"}
    assert sum(len(line["people"]) for line in lines) >= 10
    assert reader.remaining == []
