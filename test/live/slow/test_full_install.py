"""What needs a full ROS install, with this workspace built and sourced."""

import importlib.util
import os
import re
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from rtpose.graph.ros_requirements import missing_for
from rtpose_core.bags.writer import whole_bag
from rtpose_core.messages import topics
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from support.captures import noise_frames, write_capture
from support.live_checks import more, right_tensors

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
    return next(found for line in process.stdout if (found := re.search(pattern, line)))


@needs_launch
@pytest.mark.parametrize(("composed", "node"), [("true", "graph"), ("false", "tensor"), ("false", "rig")])
def test_launch_restarts_a_node_that_was_killed(programs, launch, composed, node):
    listener, process = programs.listener(topics.TENSOR), launch(f"composed:={composed}")
    pid = int(said(process, rf"\[{node}-\d+\]: process started with pid \[(\d+)\]")[1])
    more(programs, listener, topics.TENSOR)
    os.kill(pid, signal.SIGKILL)
    assert said(process, r"was ended by signal 9 \(Killed\), and starts again")
    more(programs, listener, topics.TENSOR, 20)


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
    more(programs, listener, topics.TENSOR)
    assert right_tensors(listener, looping)


@needs("overlay")
def test_the_overlay_goes_on_drawing_when_a_bag_loops(programs, small_rig):
    """Labels stand in for skeletons. The last images have none, and fill the synchronizer's queue with late stamps."""
    source = SourceSpec(rig=str(small_rig), scene=SceneOptions(seconds=3)).open()
    with whole_bag(Path("bag"), {}) as writer:
        writer.write_rig(source.adc(0).header, source.info, source.transforms)
        for number, frame in enumerate(map(source.frame, range(len(source)))):
            writer.write_frame(replace(frame, labels=frame.labels if number < 8 else None))
    listener = programs.listener(topics.overlay("left"))
    programs.start("-m", "rtpose_viz.nodes.overlay", "--ros-args", "-p", "source:=bag", "-r", "skeletons:=labels")
    programs.start("-m", "rtpose_driver.nodes.rig", "--ros-args", "-p", "source:=bag", "-p", "loop:=true")
    more(programs, listener, topics.overlay("left"), 24)
    assert set(listener.stamps_ns(topics.overlay("left"))) == set(source.stamps_ns[:8].tolist())


@needs("sync")
def test_the_sync_node_follows_a_driver_that_returns_with_another_qos_and_survives_a_kill(programs, with_camera):
    options = *with_camera, "--nodes", "sync"
    listener, sync, camera = programs.listener(), programs.bringup(*options), programs.start("-c", CAMERA, "RELIABLE")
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
    more(programs, listener, topics.TENSOR)
    assert listener.value("sync: left", "received") == 0
