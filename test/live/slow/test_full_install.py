"""What needs a full ROS install, with this workspace built and sourced."""

import importlib.util
import json
import os
import re
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rtpose.graph.ros_requirements import missing_for
from rtpose_core import topics
from rtpose_core.bags.writer import atomic_bag
from rtpose_core.frames.frames import POINT_COLUMNS, Header
from rtpose_core.messages.radar_info import info_message
from rtpose_core.messages.sensors import cloud_message, image_message, lidar_message
from rtpose_core.messages.skeletons import skeletons_message
from rtpose_core.messages.transforms import read_transform, tf_message
from rtpose_core.messages.typestore import deserialized
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_core.topics import Topic
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from support.captures import noise_frames, write_capture
from support.live_checks import right_tensors, wait_for_more

LAUNCH = "-c", "import sys; from ros2cli.cli import main; sys.exit(main())", "launch", "rtpose", "bringup.launch.py"
CAMERA = """
import sys, rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("camera")
out = node.create_publisher(Image, "/camera/image_raw", QoSProfile(depth=5, reliability=ReliabilityPolicy[sys.argv[1]]))
def send():
    image = Image(height=108, width=144, step=144, encoding="mono8", data=bytes(144 * 108))
    image.header.stamp = node.get_clock().now().to_msg()
    out.publish(image)
node.create_timer(0.1, send)
rclpy.spin(node)
"""


def needs(node):
    return pytest.mark.skipif(bool(missing_for(node)), reason=f"the {node} node needs a full ROS install")


needs_launch = pytest.mark.skipif(not importlib.util.find_spec("ros2launch"), reason="`ros2 launch` is not installed")


@pytest.fixture
def launch(programs, looping):
    started = []

    def start(*arguments, host=None):
        given = [f"{name}:={value}" for name, value in looping.items()]
        line = *LAUNCH, *given, "rviz:=false", *arguments
        started.append(programs.start(*line, environment={"PYTHONUNBUFFERED": "1"}, host=host, piped=True))
        return started[-1]

    yield start
    for process in started:  # a killed launch would leave its nodes running
        process.send_signal(signal.SIGINT)
        process.wait()


@pytest.fixture
def with_camera(ros, small_rig):
    """Options for a live radar beside a camera's own driver."""
    rig = load_rig(str(small_rig))
    left = rig.cameras.left.model_copy(update={"topic": "/camera/image_raw"})
    rig = rig.model_copy(update={"cameras": rig.cameras.model_copy(update={"left": left})})
    Path("rig.yaml").write_text(rig_text(str(small_rig), rig))
    return "--source", "capture", "--follow", "--rig", "rig.yaml", "--calibration", "none"


def said(process, pattern):
    """Read the process's output up to the first line that matches, and return the match."""
    for line in process.stdout:
        match = re.search(pattern, line)
        if match:
            return match
    pytest.fail(f"it ended without printing {pattern}")


@needs_launch
@pytest.mark.parametrize(("composed", "node"), [("true", "graph"), ("false", "tensor"), ("false", "rig")])
def test_launch_restarts_a_node_that_was_killed(programs, launch, composed, node):
    listener = programs.listener(topics.TENSOR)
    process = launch(f"composed:={composed}")
    pid = int(said(process, rf"\[{node}-\d+\]: process started with pid \[(\d+)\]")[1])
    wait_for_more(programs, listener, topics.TENSOR)
    os.kill(pid, signal.SIGKILL)
    assert said(process, r"was ended by signal 9 \(Killed\), and starts again")
    wait_for_more(programs, listener, topics.TENSOR, 20)


@needs_launch
def test_launch_does_not_let_a_restarted_recorder_replace_its_own_bag(programs, launch):
    process = launch("composed:=false", "record:=bag", "force:=true")
    pid = int(said(process, r"\[recorder-\d+\]: process started with pid \[(\d+)\]")[1])
    programs.until(lambda: sum(file.stat().st_size for file in Path().glob("bag/*.mcap")) > 5e6)
    os.kill(pid, signal.SIGKILL)
    assert said(process, "It is not restarted")
    assert process.wait() == 1
    assert sum(file.stat().st_size for file in Path().glob("bag/*.mcap")) > 5e6


@needs_launch
def test_launch_starts_only_this_hosts_nodes(network, programs, launch, looping):
    listener = programs.listener(topics.TENSOR, host=network.host())
    launch("nodes:=rig", "composed:=false", host=network.host())
    launch("nodes:=tensor", "source:=a-bag-that-only-the-rig-has", host=network.host())
    wait_for_more(programs, listener, topics.TENSOR)
    assert right_tensors(listener, looping)


@needs("rig_tf")
def test_rig_tf_publishes_the_frames_of_whichever_rig_runs(programs, small_bag):
    listener = programs.listener(topics.TF_STATIC)
    heard = listener.heard[topics.TF_STATIC]
    programs.start("-m", "rtpose_driver.nodes.rig_tf")
    for rigs_before, height_m in enumerate([1.5, 2.0]):
        values = {"source": str(small_bag), "height": height_m, "radar_frame": "front_radar", "loop": True}
        Path("params.yaml").write_text(json.dumps({"/**": {"ros__parameters": values}}))
        rig = programs.start("-m", "rtpose_driver.nodes.rig", "--ros-args", "--params-file", "params.yaml")
        programs.until(lambda count=rigs_before: len(heard) > count)
        programs.interrupt(rig)

        message = deserialized(heard[-1].data, topics.TF_STATIC)
        poses = {transform.child: transform.matrix for transform in map(read_transform, message.transforms)}
        assert poses["front_radar"][2, 3] == height_m
        for transform in SourceSpec(location=str(small_bag), height_m=height_m).open().transforms:
            name = "front_radar" if transform.child == "radar" else transform.child
            np.testing.assert_allclose(poses[name], transform.matrix, atol=1e-9)


@needs("rig_tf")
@pytest.mark.parametrize("publish_tf", [True, False])
def test_bringup_publishes_the_rigs_frames_unless_told_not_to(programs, playing, small_bag, publish_tf):
    Path("params.yaml").write_text(json.dumps({"/**": {"ros__parameters": {"publish_tf": publish_tf}}}))
    listener = programs.listener(topics.TF_STATIC, topics.TENSOR)
    programs.bringup(*playing, "--params", "params.yaml")
    wait_for_more(programs, listener, topics.TENSOR)

    messages = [deserialized(heard.data, topics.TF_STATIC) for heard in listener.heard[topics.TF_STATIC]]
    published = {stamped.child_frame_id for message in messages for stamped in message.transforms}
    of_the_rig = {transform.child for transform in SourceSpec(location=str(small_bag)).open().transforms}
    assert published == (of_the_rig if publish_tf else set())


@needs("overlay")
def test_the_overlay_takes_the_cameras_places_from_tf_when_a_bag_player_stands_in_for_the_rig(graph, small_bag):
    source = SourceSpec(location=str(small_bag)).open()
    frame = source.frame(0)
    messages = {reading.topic: reading.build(reading.header) for reading in frame.readings}
    messages[topics.SKELETONS] = skeletons_message(frame.radar.header, frame.labels)
    messages[topics.INFO] = info_message(frame.radar.header, source.info)
    messages[topics.TF_STATIC] = tf_message(0, source.transforms)
    publishers = {topic: graph.publisher(topic) for topic in messages}
    graph.listen(topics.overlay("left"))
    graph.start("-m", "rtpose_viz.nodes.overlay")

    def has_drawn_after_playing_the_frame():
        for topic, message in messages.items():
            publishers[topic].send(message)
        return graph.heard[topics.overlay("left")]

    graph.until(has_drawn_after_playing_the_frame)
    drawn_bgr = np.array(graph.heard[topics.overlay("left")][0].data).reshape(-1, 3)
    original_rgb = messages[topics.image("left")].data.reshape(-1, 3)
    changed_share = (drawn_bgr != original_rgb[:, ::-1]).any(axis=1).mean()
    assert 0 < changed_share < 0.2


@needs("overlay")
def test_the_overlay_goes_on_drawing_when_a_bag_loops(programs, small_rig):
    """Labels stand in for skeletons. The last images have none, and fill the synchronizer's queue with late stamps."""
    source = SourceSpec(rig=str(small_rig), scene=SceneOptions(seconds=3)).open()
    with atomic_bag(Path("bag"), {}) as writer:
        writer.write_rig(source.adc(0).header, source.info, source.transforms)
        for number, frame in enumerate(map(source.frame, range(len(source)))):
            writer.write_frame(replace(frame, labels=frame.labels if number < 8 else None))
    listener = programs.listener(topics.overlay("left"))
    programs.start("-m", "rtpose_viz.nodes.overlay", "--ros-args", "-r", "skeletons:=labels")
    programs.start("-m", "rtpose_driver.nodes.rig", "--ros-args", "-p", "source:=bag", "-p", "loop:=true")
    wait_for_more(programs, listener, topics.overlay("left"), 24)
    assert set(listener.stamps_ns(topics.overlay("left"))) == set(source.stamps_ns[:8].tolist())


@needs("sync")
def test_the_sync_node_follows_a_driver_that_returns_with_another_qos_and_survives_a_kill(programs, with_camera):
    """The sync node is given none of the rig's files."""
    listener = programs.listener()
    programs.bringup(*with_camera, "--nodes", "rig")
    sync = programs.bringup("--nodes", "sync")
    camera = programs.start("-c", CAMERA, "RELIABLE")
    programs.until(lambda: listener.value("sync: left", "received"))
    programs.kill(camera)
    programs.until(lambda: listener.warned("sync: left", "/camera/image_raw has been silent"))
    before = listener.value("sync: left", "received")
    programs.start("-c", CAMERA, "BEST_EFFORT")
    programs.until(lambda: listener.value("sync: left", "received") > before + 5)
    assert "/camera/image_raw has a QoS mismatch in RELIABILITY" in programs.kill(sync)
    listener.statuses.clear()
    programs.again(sync)
    programs.until(lambda: listener.value("sync: left", "received"))


@needs("sync")
def test_a_silent_camera_is_named_and_the_radar_does_not_wait_for_it(programs, looping, with_camera):
    listener = programs.listener(topics.TENSOR)
    programs.bringup(*with_camera, "--grid", looping["grid"])
    programs.until(lambda: listener.warned("sync: left", "nobody publishes it"))
    write_capture(Path("written"), noise_frames(10)).rename("capture")
    wait_for_more(programs, listener, topics.TENSOR)
    assert listener.value("sync: left", "received") == 0


@needs("sync")
@pytest.mark.parametrize("shares", [["rig,tensor,pose,sync,recorder"], ["rig,tensor,pose", "sync", "recorder"]])
def test_a_lidar_and_a_camera_are_recorded_with_the_radar_in_one_process_or_several(graph, rtpose, small_rig, shares):
    text = small_rig.read_text().replace("topic: null", "topic: /livox/lidar")
    Path("rig.yaml").write_text(text.replace("  left:\n", "  left:\n    topic: /camera/image_raw\n"))
    radar = graph.publisher(Topic("/radar_driver/points", topics.POINTS.typename))
    lidar = graph.publisher(Topic("/livox/lidar", topics.LIDAR.typename))
    camera = graph.publisher(Topic("/camera/image_raw", topics.image("left").typename))
    graph.listen(topics.LIDAR, topics.camera_info("left"))
    options = "--source", "topic://radar_driver/points", "--rig", "rig.yaml", "--record", "bag"
    processes = [graph.bringup(*options, "--nodes", share) for share in shares]
    graph.until(lambda: radar.is_heard() and lidar.is_heard() and camera.is_heard())

    frames = 15
    for _ in range(frames):
        header = Header(time.time_ns(), "the_drivers_own")
        radar.send(cloud_message(header, POINT_COLUMNS, np.array([[3.0, 0.2, 0.3, 1, 20]])))
        lidar.send(lidar_message(header, np.array([[3.0, 0, 0, 10], [0, 0, 0, 0]])))
        camera.send(image_message(header, np.zeros((108, 144, 3), np.uint8), "rgb8"))
        time.sleep(0.1)
    graph.until(lambda: len(graph.heard[topics.LIDAR]) == len(graph.heard[topics.camera_info("left")]) == frames)
    for process in processes:
        graph.interrupt(process)

    cloud = graph.heard[topics.LIDAR][0]
    assert (cloud.header.frame_id, cloud.width) == ("lidar", 1)
    recorded = json.loads(rtpose("info", "bag", "--json").out)["sensors"]
    assert [sensor["messages"] for sensor in recorded.values()] == [frames] * 3
