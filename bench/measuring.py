"""Measures the time and memory of calls and of processes."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from support.command_line import RTPOSE

Input = TypeVar("Input")

Timer = Callable[[], float]
"""Does some work, and returns how many milliseconds it took for each frame."""

ROUNDS = 5


class Run(NamedTuple):
    """What a command cost, and what it wrote to stdout and stderr."""

    seconds: float
    peak_mb: float
    printed: str


def print_row(what: str, figure: str) -> None:
    print(f"{what:<72} {figure}", flush=True)


def times_ms(work: Callable[[Input], object], inputs: Iterable[Input]) -> list[float]:
    """How long the work takes on each input."""
    times = []
    for item in inputs:
        started_s = time.perf_counter()
        work(item)
        times.append(1e3 * (time.perf_counter() - started_s))
    return times


def median_ms(work: Callable[[Input], object], inputs: Iterable[Input]) -> float:
    """The typical time of a call. The first input only warms up."""
    return statistics.median(times_ms(work, inputs)[1:])


def mean_ms(work: Callable[[Input], object], inputs: Iterable[Input]) -> float:
    return statistics.fmean(times_ms(work, inputs))


def best_in_turns(timers: Sequence[Timer], rounds: int = ROUNDS) -> list[float]:
    """Runs the timers one after another, round after round, and returns the best time of each.

    Taking turns gives all of them the same load and state of the machine. Taking the best leaves out the first, cold
    round, and the calls that page faults or other programs slowed down.
    """
    results: list[list[float]] = [[] for _ in timers]
    for _ in range(rounds):
        for timer, times in zip(timers, results, strict=True):
            times.append(timer())
    return [min(times) for times in results]


def peak_mb(process: subprocess.Popen[str]) -> float:
    """The most memory that a running process has held so far, or 0 if it has just ended.

    The figure that the kernel gives after the exit would count the memory of this large parent process too.
    """
    status = Path(f"/proc/{process.pid}/status").read_text()
    peak_kb = re.search(r"VmHWM:\s*(\d+)", status)
    return int(peak_kb[1]) / 1e3 if peak_kb else 0.0


def cpu_seconds(process: subprocess.Popen[str]) -> float:
    """The CPU time that a running process has used so far."""
    stat = Path(f"/proc/{process.pid}/stat").read_text()
    fields_after_name = stat.rpartition(")")[2].split()
    user_ticks, system_ticks = fields_after_name[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def run_rtpose(*arguments: object, environment: Mapping[str, str] | None = None, check: bool = True) -> Run:
    """Runs a command in a process of its own. With `check`, the benchmark ends if the command fails."""
    command = [sys.executable, *RTPOSE, *map(str, arguments)]
    memory_mb = 0.0
    started_s = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:  # A pipe would fill up, and stop the command.
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log, text=True) as process:
            while process.poll() is None:
                memory_mb = max(memory_mb, peak_mb(process))
                time.sleep(0.01)
        log.seek(0)
        printed = log.read()
    if check and process.returncode != 0:
        sys.exit(printed)
    return Run(time.perf_counter() - started_s, memory_mb, printed)
