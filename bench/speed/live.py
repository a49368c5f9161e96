"""The live graph, as a plain subscriber in another process sees it."""

import json
import shutil
import signal
import time
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from bench.measuring import peak_mb, print_row, run_rtpose
from bench.skipping import SkippedError, skip_without_ros
from bench.workspace import RATE_HZ, Workspace
from rtpose_core import topics
from rtpose_core.messages.headers import read_header
from support.graph import Graph, Process, Programs
from support.hosts import Network, why_no_hosts

DURATION_S = 30
SLOW_SCENE = ("--people", 4, "--seconds", 1, "--rate", 0.2)
"""Bandwidth is measured on a slow playback, so that every message arrives, and is then scaled to the radar's rate."""
SIZED_TOPICS = (
    topics.ADC, topics.TENSOR, topics.SPARSE_TENSOR, topics.image("left"), topics.LIDAR, topics.HEATMAP,
    topics.POINTS, topics.SKELETONS, topics.SKELETON_MARKERS, topics.camera_info("left"), topics.STAMP,
)  # fmt: skip
SIZED_MESSAGES = 10
SETTLING_FRAMES = 2
FRAMES_BETWEEN_HOSTS = 20


def measure_one_process(workspace: Workspace) -> None:
    skip_without_ros()
    _watch_one_process(workspace, "1 person", "--people", 1)
    bag = workspace.folder / "recording"
    _watch_one_process(workspace, "1 person, recording", "--people", 1, "--record", bag)

    facts = json.loads(run_rtpose("info", bag, "--json").printed)
    radar = f"{facts['radar_frames']} radar frames, {facts['radar_dropped']} dropped"
    others = ", ".join(str(sensor["messages"]) for sensor in facts["sensors"].values())
    print_row("  in the bag", f"{radar}; others: {others}")
    shutil.rmtree(bag)

    _measure_message_sizes()
    _measure_traffic_between_hosts()


def measure_separate_processes(workspace: Workspace) -> None:
    """What it costs to give the rig, tensor and pose nodes a process each."""
    skip_without_ros()
    together_ms = _watch_one_process(workspace, "4 people", "--people", 4)
    with closing(Graph()) as graph:
        nodes = graph.separately(workspace.folder, people=4, seed=workspace.seed, duration=DURATION_S)
        apart_ms = watch("three processes, 4 people", graph, list(nodes.values()))
    print_row("  p95, three processes less one", f"{apart_ms - together_ms:+.0f} ms")


def _watch_one_process(workspace: Workspace, what: str, *options: object) -> float:
    with closing(Graph()) as graph:
        process = graph.bringup("--seed", workspace.seed, "--duration", DURATION_S, *options)
        return watch(f"one process, {what}", graph, [process])


def watch(what: str, graph: Graph, processes: Sequence[Process]) -> float:
    """Listens until the first process ends, and prints a row.

    Returns the 95th percentile of the latency in ms, from a frame's stamp to the arrival of its skeletons.
    """
    graph.listen(topics.SKELETONS, topics.LABELS)
    memory_mb = 0.0
    while processes[0].poll() is None:
        memory_mb = max(memory_mb, sum(peak_mb(process) for process in processes))
        time.sleep(0.5)
    for process in processes:
        process.send_signal(signal.SIGINT)
        graph.ended(process)

    arrivals_ns = np.array(graph.arrivals_ns[topics.SKELETONS])
    stamps_ns = [read_header(message).stamp_ns for message in graph.heard[topics.SKELETONS]]
    p50, p95 = np.percentile(arrivals_ns - stamps_ns, [50, 95]) / 1e6
    rate_hz = 1e9 * (len(arrivals_ns) - 1) / np.ptp(arrivals_ns)
    delivered = f"{len(stamps_ns)} of {len(graph.heard[topics.LABELS])} at {rate_hz:.2f} Hz"
    print_row(what, f"{delivered}, p50 {p50:.0f} ms, p95 {p95:.0f} ms, {memory_mb:.0f} MB")
    return float(p95)


def _mbit_per_s(bytes_a_frame: float) -> float:
    return 8 * bytes_a_frame * RATE_HZ / 1e6


def _measure_message_sizes() -> None:
    with closing(Programs()) as programs:
        listener = programs.listener(*SIZED_TOPICS)
        programs.bringup(*SLOW_SCENE)
        programs.until(lambda: all(len(listener.heard[topic]) >= SIZED_MESSAGES for topic in SIZED_TOPICS))
    for topic in SIZED_TOPICS:
        sizes = np.array([heard.size for heard in listener.heard[topic][:SIZED_MESSAGES]])
        size = f"{sizes.mean() / 1e3:,.1f} kB a message, at most {sizes.max() / 1e3:,.1f}"
        print_row(f"  {topic.name}", f"{size}; {_mbit_per_s(sizes.mean()):,.2f} Mbit/s")


def _measure_traffic_between_hosts() -> None:
    if reason := why_no_hosts():
        raise SkippedError(reason)
    with closing(Network()) as network, closing(Programs()) as programs:
        hosts = {node: network.host() for node in ("rig", "tensor", "pose")}
        listener = programs.listener(topics.SKELETONS, host=hosts["pose"])
        for node, host in hosts.items():
            programs.bringup(*SLOW_SCENE, "--nodes", node, host=host)
        programs.until(lambda: len(listener.heard[topics.SKELETONS]) >= SETTLING_FRAMES)
        bytes_before = {node: host.sent_bytes() for node, host in hosts.items()}
        programs.until(lambda: len(listener.heard[topics.SKELETONS]) >= SETTLING_FRAMES + FRAMES_BETWEEN_HOSTS)
        for node, host in hosts.items():
            bytes_a_frame = (host.sent_bytes() - bytes_before[node]) / FRAMES_BETWEEN_HOSTS
            print_row(f"three hosts, on the wire from {node}", f"{_mbit_per_s(bytes_a_frame):,.1f} Mbit/s")
