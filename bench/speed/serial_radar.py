"""What the live graph costs on one core, from a radar that finds its own points. That is a small computer's job.

An emulated board sends a real recording's points over pseudo-terminals, and another process reads the people.
"""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from bench.measuring import cpu_seconds, peak_mb, print_row
from bench.skipping import skip_without_ros
from bench.speed.points import open_recording
from bench.workspace import Workspace
from rtpose import api
from rtpose_core import topics
from support.graph import Graph
from support.serial_boards import Board, demo_packets, demo_profile

SETTLING_FRAMES = 20
MEASURED_FRAMES = 150


def measure(workspace: Workspace) -> None:
    skip_without_ros()
    source = open_recording()
    radar = source.info.radar
    profile = workspace.folder / "board.cfg"
    profile.write_text(demo_profile(period_ms=1e3 * radar.frame_period_s))
    packets = demo_packets([points.table for points in api.points(source)])

    with closing(Graph()) as graph, closing(Board(workspace.folder, packets, radar.frame_period_s)) as board:
        graph.listen(topics.PEOPLE)
        heard = graph.heard[topics.PEOPLE]
        ports = ["--source", board.location, "--serial-port", board.command_port, "--profile", profile]
        with _on_one_core():
            process = graph.bringup(*ports, "--height", radar.mount.xyz_m[2])
        graph.until(lambda: len(heard) >= SETTLING_FRAMES)

        started_s = time.monotonic()
        cpu_before_s = cpu_seconds(process)
        graph.until(lambda: len(heard) >= SETTLING_FRAMES + MEASURED_FRAMES)
        seconds = time.monotonic() - started_s
        share = (cpu_seconds(process) - cpu_before_s) / seconds
        memory_mb = peak_mb(process)
        graph.interrupt(process)
    cost = f"{share:.1%} of a core, {memory_mb:.0f} MB, people at {MEASURED_FRAMES / seconds:.1f} Hz"
    print_row("rtpose bringup from a serial radar, on one core", cost)


@contextmanager
def _on_one_core() -> Iterator[None]:
    """A process that this thread starts meanwhile stays on that core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
