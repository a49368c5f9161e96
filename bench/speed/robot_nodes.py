"""The nodes beside a robot's other programs: another driver's points, the lifecycle, and sync, overlay and rig_tf.

A row says why it is skipped where its node needs packages that are not installed.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from bench.measuring import cpu_seconds, peak_mb, print_row
from bench.workspace import RATE_HZ, SHORT_S, Workspace
from rtpose import api
from rtpose.graph.dds import dds_environment
from rtpose.graph.ros_requirements import missing_for
from rtpose_core import topics
from rtpose_core.frames.frames import POINT_COLUMNS, Header
from rtpose_core.graph.node_names import NodeName
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.sensors import cloud_message
from rtpose_core.messages.typestore import Message
from rtpose_core.rig.rig import PAPER_RIG, load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_core.topics import Topic
from support.graph import Graph, Process, Programs
from support.listener import Listener

FRAMES = 50
POINTS_A_FRAME = 50
RADAR_DRIVER = Topic("/radar_driver/points", topics.POINTS.typename)
DRIVER_OF = {
    topics.LIDAR: Topic("/lidar_driver/points", topics.LIDAR.typename),
    topics.image("left"): Topic("/left_driver/image_raw", topics.image("left").typename),
    topics.image("right"): Topic("/right_driver/image_raw", topics.image("right").typename),
}
"""For each topic of the sync node, the topic of the driver that feeds it."""
LAST_MESSAGES_S = 0.5


def measure_robot_nodes(workspace: Workspace) -> None:
    _measure_people_topics(workspace)
    measures: dict[NodeName, Callable[[Workspace], None]] = {
        NodeName.SYNC: _measure_sync_with_our_profile,
        NodeName.OVERLAY: _measure_overlay,
        NodeName.RIG_TF: _measure_rig_tf,
    }
    for node, measure in measures.items():
        missing = missing_for(node)
        if missing:
            print_row(f"the {node} node", f"skipped: it needs {' and '.join(missing)}")
        else:
            measure(workspace)


class _Drivers:
    """Stands for a robot's drivers: it publishes the short bag's strongest points, and any sensors, at their rate."""

    def __init__(self, graph: Graph, workspace: Workspace, *, with_sensors: bool) -> None:
        self._graph = graph
        self._frames: list[dict[Topic, Message]] = []
        for number, points in enumerate(api.points(workspace.source)):
            messages = {RADAR_DRIVER: cloud_message(Header(0), POINT_COLUMNS, points.table[:POINTS_A_FRAME])}
            for reading in workspace.source.readings(number):
                if with_sensors and reading.topic in DRIVER_OF:
                    messages[DRIVER_OF[reading.topic]] = reading.build(reading.header)
            self._frames.append(messages)
        self._publishers = {topic: graph.publisher(topic) for topic in self._frames[0]}

    def wait_until_heard(self) -> None:
        self._graph.until(lambda: all(publisher.is_heard() for publisher in self._publishers.values()))

    def play(self, frames: int) -> None:
        due_s = time.monotonic()
        for messages in islice(cycle(self._frames), frames):
            header = header_message(Header(time.time_ns(), "driver"))
            for topic, message in messages.items():
                self._publishers[topic].send(replace(message, header=header))
            due_s += 1 / RATE_HZ
            time.sleep(max(due_s - time.monotonic(), 0))
        time.sleep(LAST_MESSAGES_S)


def _play_and_print(what: str, drivers: _Drivers, process: Process, listener: Listener, topic: Topic) -> None:
    """What the process costs, and how long after its stamp each message of the topic reaches a subscriber."""
    drivers.wait_until_heard()
    while len(listener.heard[topic]) < RATE_HZ and process.poll() is None:
        drivers.play(RATE_HZ)
    heard_before = len(listener.heard[topic])
    cpu_before_s = cpu_seconds(process)
    drivers.play(FRAMES)
    cpu_ms = 1e3 * (cpu_seconds(process) - cpu_before_s) / FRAMES

    latencies_ms = [(heard.arrived_ns - heard.stamp_ns) / 1e6 for heard in listener.heard[topic][heard_before:]]
    p50, p95 = np.percentile(latencies_ms, [50, 95])
    cost = f"{cpu_ms:.1f} ms of CPU a frame, {peak_mb(process):.0f} MB"
    print_row(what, f"{cost}; {len(latencies_ms)} of {FRAMES}, p50 {p50:.0f} ms, p95 {p95:.0f} ms")


def _measure_people_topics(workspace: Workspace) -> None:
    from lifecycle_msgs.msg import Transition

    mount = ["--height", workspace.source.info.radar.mount.xyz_m[2], "--target-frame", "base_link"]
    with closing(Graph()) as graph:
        listener = graph.listener(topics.PEOPLE, topics.PEOPLE_POSES, topics.PEOPLE_POINTS, topics.SKELETON_MARKERS)
        drivers = _Drivers(graph, workspace, with_sensors=False)
        process = graph.bringup("--source", f"topic://{RADAR_DRIVER.name}", *mount)
        _play_and_print(
            "bringup, from a driver's points to the people topics", drivers, process, listener, topics.PEOPLE
        )

        graph.change_state(f"{topics.NAMESPACE}/pose", Transition.TRANSITION_DEACTIVATE)
        started_s = time.perf_counter()
        graph.change_state(f"{topics.NAMESPACE}/pose", Transition.TRANSITION_ACTIVATE)
        print_row("  activating the pose node", f"at most {1e3 * (time.perf_counter() - started_s):.0f} ms")
        graph.interrupt(process)


def _measure_sync_with_our_profile(workspace: Workspace) -> None:
    """As the manual says, the cameras' drivers get our DDS profile. Only a new process reads a profile."""
    environment = os.environ | dds_environment(processes=4, local=True)
    subprocess.run([sys.executable, "-m", __name__, workspace.folder / "sync"], env=environment, check=True)


def _measure_sync(workspace: Workspace) -> None:
    rig = load_rig(PAPER_RIG)
    fields = rig.model_dump()
    fields["lidar"]["topic"] = DRIVER_OF[topics.LIDAR].name
    for side in topics.SIDES:
        fields["cameras"][side]["topic"] = DRIVER_OF[topics.image(side)].name
    rig_file = workspace.folder / "driven.yaml"
    rig_file.write_text(rig_text(PAPER_RIG, rig.model_validate(fields)))

    with closing(Graph()) as graph:
        listener = graph.listener(*DRIVER_OF)
        drivers = _Drivers(graph, workspace, with_sensors=True)
        source = ["--source", f"topic://{RADAR_DRIVER.name}", "--rig", rig_file]
        processes = [graph.bringup(*source, "--nodes", nodes) for nodes in ("sync", "rig,tensor,pose")]
        what = "the sync node, with the LiDAR and both cameras"
        _play_and_print(what, drivers, processes[0], listener, topics.image("right"))
        for process in processes:
            graph.interrupt(process)


def _measure_overlay(workspace: Workspace) -> None:
    with closing(Programs()) as programs:
        listener = programs.listener(*map(topics.overlay, topics.SIDES))
        heard = listener.heard[topics.overlay("right")]
        source = ["--source", workspace.bag(SHORT_S), "--loop"]
        processes = [programs.bringup(*source, "--nodes", nodes) for nodes in ("overlay", "rig,tensor,pose")]
        overlay = processes[0]
        programs.until(lambda: len(heard) >= RATE_HZ)

        started_s = time.monotonic()
        heard_before = len(heard)
        cpu_before_s = cpu_seconds(overlay)
        programs.until(lambda: len(heard) >= heard_before + FRAMES)
        rate_hz = FRAMES / (time.monotonic() - started_s)
        cpu_ms = 1e3 * (cpu_seconds(overlay) - cpu_before_s) / FRAMES
        cost = f"{cpu_ms:.1f} ms of CPU a frame, {peak_mb(overlay):.0f} MB; {rate_hz:.1f} Hz"
        print_row("the overlay node, with both cameras", cost)
        for process in processes:
            programs.interrupt(process)


def _measure_rig_tf(workspace: Workspace) -> None:
    """It publishes once, so what counts is how soon it does, and what it costs to keep it running."""
    with closing(Programs()) as programs:
        listener = programs.listener(topics.TF_STATIC, topics.RIG_DESCRIPTION)
        source = ["-p", f"source:={workspace.bag(SHORT_S)}", "-p", "loop:=true"]
        rig = programs.start("-m", "rtpose_driver.nodes.rig", "--ros-args", *source)
        programs.until(lambda: listener.heard[topics.RIG_DESCRIPTION])

        started_s = time.monotonic()
        process = programs.start("-m", "rtpose_driver.nodes.rig_tf")
        programs.until(lambda: listener.heard[topics.TF_STATIC])
        first_s = time.monotonic() - started_s
        cpu_before_s = cpu_seconds(process)
        idle_s = FRAMES / RATE_HZ
        time.sleep(idle_s)
        share = (cpu_seconds(process) - cpu_before_s) / idle_s
        print_row("the rig_tf node", f"TF after {first_s:.1f} s; then {share:.1%} of a core, {peak_mb(process):.0f} MB")
        programs.interrupt(process)
        programs.interrupt(rig)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    _measure_sync(Workspace(folder))
