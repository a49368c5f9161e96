"""Runs the live graph for a long time, and fails on a dropped frame or a leak. Then runs the slow fault tests."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from bench.measuring import print_row
from bench.workspace import RATE_HZ
from rtpose.graph.ros_requirements import why_no_ros
from rtpose_core import topics
from support.graph import Process, Programs
from support.listener import Listener
from support.resource_growth import Samples, growth_faults, trends

FAULT_TESTS = Path(__file__).parents[1] / "test" / "live" / "slow"
PEOPLE = 4
SAMPLE_EVERY_S = 2.0
EXPECTED_TOPICS = (topics.LABELS, topics.SKELETONS, topics.SKELETON_MARKERS, topics.POINTS)
"""Each of these must have one message for every frame."""


def resources_used(processes: Sequence[Process]) -> tuple[float, int, int]:
    """Memory in MB, open files and threads, each summed over the processes."""
    memory_mb = 0.0
    open_files = 0
    threads = 0
    for process in processes:
        folder = Path(f"/proc/{process.pid}")
        status = dict(re.findall(r"(\w+):\s*(\d+)", (folder / "status").read_text()))
        memory_mb += int(status["VmRSS"]) / 1e3
        open_files += len(list((folder / "fd").iterdir()))
        threads += int(status["Threads"])
    return memory_mb, open_files, threads


def frame_faults(listener: Listener, frames: int) -> Iterator[str]:
    """A sentence for each sign of a lost frame, in what the listener heard or in the nodes' own counts."""
    for topic in EXPECTED_TOPICS:
        if len(listener.heard[topic]) != frames:
            yield f"{topic.name} had {len(listener.heard[topic])} messages for {frames} frames"
    if listener.stamps_ns(topics.SKELETONS) != listener.stamps_ns(topics.LABELS):
        yield "the skeletons' stamps are not those of the radar's frames"
    for node in listener.statuses:
        if dropped := listener.value(node, "dropped"):
            yield f"{node} counted {dropped:.0f} dropped frames on /diagnostics"


def print_figures(listener: Listener, frames: int, samples: Samples) -> None:
    latencies_ms = [(heard.arrived_ns - heard.stamp_ns) / 1e6 for heard in listener.heard[topics.SKELETONS]]
    p50, p95, worst = np.percentile(latencies_ms, [50, 95, 100])
    latency = f"latency p50 {p50:.0f} ms, p95 {p95:.0f} ms, worst {worst:.0f} ms"
    print_row("frames", f"{len(latencies_ms)} of {frames}; {latency}")
    for trend in trends(samples):
        amounts = f"{trend.first:.0f} after warm-up, {trend.last:.0f} at the end"
        print_row(trend.resource, f"{amounts}, {60 * trend.slope_per_s:+.3f} a minute")


def stop_and_print_warnings(programs: Programs, processes: Sequence[Process]) -> None:
    """The first process plays the frames and ends by itself. The others are then interrupted."""
    player, *others = processes
    printed = programs.ended(player)
    for process in others:
        printed += programs.interrupt(process)
    for line in printed.splitlines():
        if "[WARN]" in line:
            print(line)


def soak(minutes: float, *, split: bool) -> list[str]:
    """Returns a sentence for each fault."""
    frames = round(minutes * 60 * RATE_HZ)
    duration_s = frames / RATE_HZ
    with closing(Programs()) as programs, tempfile.TemporaryDirectory(prefix="rtpose-soak-") as folder:
        listener = programs.listener(*EXPECTED_TOPICS)
        if split:
            processes = list(programs.separately(Path(folder), people=PEOPLE, duration=duration_s).values())
        else:
            processes = [programs.bringup("--people", PEOPLE, "--duration", duration_s)]
        programs.until(lambda: listener.heard[topics.LABELS])

        samples = {}
        started_s = time.monotonic()
        while (elapsed_s := time.monotonic() - started_s) < duration_s - SAMPLE_EVERY_S:
            for process in processes:
                if process.poll() is not None:
                    return [f"a process ended after {elapsed_s:.0f} s: {process.communicate()[1]}"]
            samples[elapsed_s] = resources_used(processes)
            time.sleep(SAMPLE_EVERY_S)

        stop_and_print_warnings(programs, processes)
        time.sleep(1)  # The last messages may still be on their way.
        print_figures(listener, frames, samples)
        return [*frame_faults(listener, frames), *growth_faults(samples)]


def fault_tests_pass() -> bool:
    return subprocess.run([sys.executable, "-m", "pytest", "-v", str(FAULT_TESTS)], check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=30.0, help="at least 0.5; default: 30")
    parser.add_argument("--split", action="store_true", help="give rig, tensor and pose a process each")
    parser.add_argument("--no-faults", action="store_true", help="leave out the fault scenarios")
    options = parser.parse_args()
    if options.minutes < 0.5:
        parser.error("a trend takes at least 0.5 minutes")
    if reason := why_no_ros():
        sys.exit(f"error: the live graph cannot run: {reason}")

    print(f"{options.minutes:g} minutes of {PEOPLE} people at {RATE_HZ} Hz. Leave the machine to it.", flush=True)
    faults = soak(options.minutes, split=options.split)
    for fault in faults:
        print(f"FAILED: {fault}", flush=True)
    if not faults:
        print("No frame was dropped, and memory is flat.", flush=True)
    tests_pass = options.no_faults or fault_tests_pass()
    if faults or not tests_pass:
        sys.exit(1)


if __name__ == "__main__":
    main()
