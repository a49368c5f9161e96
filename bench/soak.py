"""The live graph for a long time, with no dropped frame and flat memory; then the slow fault scenarios."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.stats import theilslopes

from rtpose.graph.ros_requirements import why_no_ros
from rtpose_core.messages import topics
from support.graph import Process, Programs
from support.listener import Listener
from support.measuring import row

FAULTS = Path(__file__).parents[1] / "test" / "live" / "slow"
PEOPLE, RATE_HZ, SAMPLE_EVERY_S = 4, 10, 2.0
WARM_UP_S, WARM_UP_SHARE = 120.0, 0.3
ALLOWED_GROWTH = {"memory, MB": 10.0, "open files": 2.0, "threads": 2.0}
"""Along the trend, over all the time after the warm-up."""
OUTPUTS = topics.SKELETONS, topics.SKELETON_MARKERS, topics.POINTS


def usage(processes: Sequence[Process]) -> list[float]:
    """In the order of `ALLOWED_GROWTH`."""
    total = np.zeros(3)
    for process in processes:
        folder = Path(f"/proc/{process.pid}")
        status = dict(re.findall(r"(\w+):\s*(\d+)", (folder / "status").read_text()))
        total += int(status["VmRSS"]) / 1e3, len(list((folder / "fd").iterdir())), int(status["Threads"])
    return total.tolist()


def growth_faults(samples: Mapping[float, Sequence[float]]) -> Iterator[str]:
    """The median slope, since an allocator's steps and spikes are no leak."""
    times_s, values = np.array(list(samples)), np.array(list(samples.values()))
    judged = times_s >= min(WARM_UP_S, WARM_UP_SHARE * times_s[-1])
    for (what, allowed), column in zip(ALLOWED_GROWTH.items(), values[judged].T, strict=True):
        slope = theilslopes(column, times_s[judged]).slope
        row(what, f"{column[0]:.0f} after warm-up, {column[-1]:.0f} at the end, {60 * slope:+.3f} a minute")
        if (grown := slope * np.ptp(times_s[judged])) > allowed:
            yield f"{what} grew by {grown:.1f}, where {allowed:g} is allowed"


def frame_faults(listener: Listener, frames: int) -> Iterator[str]:
    """Counted from outside, as well as by the nodes."""
    skeletons = listener.heard[topics.SKELETONS]
    p50, p95, worst = np.percentile([(h.arrived_ns - h.stamp_ns) / 1e6 for h in skeletons], [50, 95, 100])
    row("frames", f"{len(skeletons)} of {frames}; latency p50 {p50:.0f} ms, p95 {p95:.0f} ms, worst {worst:.0f} ms")
    for topic in (topics.LABELS, *OUTPUTS):
        if len(listener.heard[topic]) != frames:
            yield f"{topic.name} had {len(listener.heard[topic])} messages for {frames} frames"
    if listener.stamps_ns(topics.SKELETONS) != listener.stamps_ns(topics.LABELS):
        yield "the skeletons' stamps are not those of the radar's frames"
    for node in listener.statuses:
        if dropped := listener.value(node, "dropped"):
            yield f"{node} counted {dropped:.0f} dropped frames on /diagnostics"


def soak(minutes: float, *, split: bool) -> list[str]:
    frames = round(minutes * 60 * RATE_HZ)
    duration_s, samples = frames / RATE_HZ, {}
    with closing(Programs()) as programs, tempfile.TemporaryDirectory(prefix="rtpose-soak-") as folder:
        listener = programs.listener(topics.LABELS, *OUTPUTS)
        if split:
            processes = list(programs.separately(Path(folder), people=PEOPLE, duration=duration_s).values())
        else:
            processes = [programs.bringup("--people", PEOPLE, "--duration", duration_s)]
        programs.until(lambda: listener.heard[topics.LABELS])
        started_s = time.monotonic()
        while (now_s := time.monotonic() - started_s) < duration_s - SAMPLE_EVERY_S:
            for process in processes:
                if process.poll() is not None:
                    return [f"a process ended after {now_s:.0f} s: {process.communicate()[1]}"]
            samples[now_s] = usage(processes)
            time.sleep(SAMPLE_EVERY_S)
        for line in (programs.ended(processes[0]) + "".join(map(programs.interrupt, processes[1:]))).splitlines():
            if "[WARN]" in line:
                print(line)
        time.sleep(1)
        return [*frame_faults(listener, frames), *growth_faults(samples)]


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
    print("\n".join(f"FAILED: {fault}" for fault in faults) or "No frame was dropped, and memory is flat.", flush=True)
    scenarios = [sys.executable, "-m", "pytest", "-v", str(FAULTS)]
    failed = not options.no_faults and subprocess.run(scenarios, check=False).returncode
    sys.exit(1 if faults or failed else 0)


if __name__ == "__main__":
    main()
