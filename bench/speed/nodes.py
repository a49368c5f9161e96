"""The CPU time and memory of every node, while a short bag plays and while one ten times as long does."""

import shutil
import signal
import time
from collections.abc import Mapping
from contextlib import closing

from bench.measuring import Run, cpu_seconds, peak_mb
from bench.skipping import skip_without_ros
from bench.speed.robot_nodes import measure_robot_nodes
from bench.speed.scaling import print_growth
from bench.workspace import LONG_S, SHORT_S, Workspace
from support.graph import Process, Programs


def measure(workspace: Workspace) -> None:
    skip_without_ros()
    print(f"CPU time and memory while the bags of {SHORT_S} and {LONG_S} s play:")
    print_growth("bringup", _cost_in_one_process(workspace, SHORT_S), _cost_in_one_process(workspace, LONG_S))
    small = _cost_of_each_node(workspace, SHORT_S)
    large = _cost_of_each_node(workspace, LONG_S)
    for node in small:
        print_growth(f"the {node} node", small[node], large[node])
    print("Beside a robot's other programs:")
    measure_robot_nodes(workspace)


def _cost_in_one_process(workspace: Workspace, seconds: int) -> Run:
    with closing(Programs()) as programs:
        process = programs.bringup("--source", workspace.bag(seconds))
        return _costs(programs, {"bringup": process})["bringup"]


def _cost_of_each_node(workspace: Workspace, seconds: int) -> dict[str, Run]:
    bag = workspace.bag(seconds)
    recording = workspace.folder / "recorded again"
    with closing(Programs()) as programs:
        processes = programs.separately(workspace.folder, source=str(bag), record=str(recording), rate=0.5)
        costs = _costs(programs, processes)
    shutil.rmtree(recording, ignore_errors=True)
    return costs


def _costs(programs: Programs, processes: Mapping[str, Process]) -> dict[str, Run]:
    """What each process has used by the time that the first one, which plays the bag, ends."""
    player = next(iter(processes.values()))
    costs = {}
    while player.poll() is None:
        for name, process in processes.items():
            memory_mb = peak_mb(process)
            if memory_mb > 0:
                costs[name] = Run(cpu_seconds(process), memory_mb, printed="")
        time.sleep(0.1)
    for process in processes.values():
        process.send_signal(signal.SIGINT)
        programs.ended(process)
    return costs
