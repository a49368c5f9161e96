"""The live graph, as a plain subscriber in another process sees it."""

import json
import shutil
import signal
import time
from contextlib import closing

import numpy as np

from bench.workspace import Workspace
from rtpose.graph.ros_requirements import why_no_ros
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import read_header
from support.graph import Graph, Process, Programs
from support.hosts import Network, why_no_hosts
from support.measuring import command, peak_mb, row

DURATION_S = 30
CARRIED = (
    topics.ADC, topics.TENSOR, topics.SPARSE_TENSOR, topics.image("left"), topics.LIDAR, topics.HEATMAP,
    topics.POINTS, topics.SKELETONS, topics.SKELETON_MARKERS, topics.camera_info("left"), topics.STAMP,
)  # fmt: skip


def graph(space: Workspace) -> None:
    if reason := why_no_ros():
        print(f"Skipped: {reason}.")
        return
    bag = space.folder / "recording"
    for what, extra in (("1 person", []), ("1 person, recording", ["--record", bag])):
        with closing(Graph()) as ros:
            process = ros.bringup("--people", 1, "--seed", space.seed, "--duration", DURATION_S, *extra)
            _watch(f"one process, {what}", ros, [process])
    facts = json.loads(command("info", bag, "--json").printed)
    counts = ", ".join(str(sensor["messages"]) for sensor in facts["sensors"].values())
    row("  in the bag", f"{facts['radar_frames']} radar frames, {facts['radar_dropped']} dropped; others: {counts}")
    shutil.rmtree(bag)
    bandwidth()


def processes(space: Workspace) -> None:
    """What it costs to give the rig, tensor and pose nodes a process each."""
    if reason := why_no_ros():
        print(f"Skipped: {reason}.")
        return
    with closing(Graph()) as ros:
        process = ros.bringup("--people", 4, "--seed", space.seed, "--duration", DURATION_S)
        together_ms = _watch("one process, 4 people", ros, [process])
    with closing(Graph()) as ros:
        nodes = ros.separately(space.folder, people=4, seed=space.seed, duration=DURATION_S)
        apart_ms = _watch("three processes, 4 people", ros, list(nodes.values()))
    row("  p95, three processes less one", f"{apart_ms - together_ms:+.0f} ms")


def bandwidth() -> None:
    """Played slowly, so that all of it arrives, and scaled to 10 Hz."""
    with closing(Programs()) as programs:
        listener = programs.listener(*CARRIED)
        programs.bringup("--people", 4, "--seconds", 1, "--rate", 0.2)
        programs.until(lambda: all(len(listener.heard[topic]) >= 10 for topic in CARRIED))
    for topic in CARRIED:
        sizes_kb = np.array([heard.size for heard in listener.heard[topic][:10]]) / 1e3
        mean_kb = sizes_kb.mean()
        row(
            f"  {topic.name}",
            f"{mean_kb:,.1f} kB a message, at most {max(sizes_kb):,.1f}; {mean_kb * 0.08:,.2f} Mbit/s",
        )
    if reason := why_no_hosts():
        print(f"Skipped: {reason}.")
        return
    with closing(Network()) as network, closing(Programs()) as programs:
        hosts = {node: network.host() for node in ("rig", "tensor", "pose")}
        listener = programs.listener(topics.SKELETONS, host=hosts["pose"])
        for node, host in hosts.items():
            programs.bringup("--people", 4, "--seconds", 1, "--rate", 0.2, "--nodes", node, host=host)
        programs.until(lambda: len(listener.heard[topics.SKELETONS]) >= 2)
        before = [host.sent_bytes() for host in hosts.values()]
        programs.until(lambda: len(listener.heard[topics.SKELETONS]) >= 22)
        for (node, host), sent in zip(hosts.items(), before, strict=True):
            row(f"three hosts, on the wire from {node}", f"{(host.sent_bytes() - sent) / 20 * 80 / 1e6:,.1f} Mbit/s")


def _watch(what: str, ros: Graph, processes: list[Process]) -> float:
    """Until the first process ends. Returns the p95, in ms, from a frame's stamp to the arrival of its skeletons."""
    ros.listen(topics.SKELETONS, topics.LABELS)
    memory_mb = 0.0
    while processes[0].poll() is None:
        memory_mb = max(memory_mb, sum(map(peak_mb, processes)))
        time.sleep(0.5)
    for process in processes:
        process.send_signal(signal.SIGINT)
        ros.ended(process)
    arrivals_ns, played = np.array(ros.arrivals_ns[topics.SKELETONS]), len(ros.heard[topics.LABELS])
    stamps_ns = [read_header(message).stamp_ns for message in ros.heard[topics.SKELETONS]]
    p50, p95 = np.percentile(arrivals_ns - stamps_ns, [50, 95]) / 1e6
    rate_hz = 1e9 * (len(arrivals_ns) - 1) / np.ptp(arrivals_ns)
    row(
        what,
        f"{len(stamps_ns)} of {played} at {rate_hz:.2f} Hz, p50 {p50:.0f} ms, p95 {p95:.0f} ms, {memory_mb:.0f} MB",
    )
    return float(p95)
