"""Time and memory, of calls and of processes."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")

RTPOSE = ("-c", "from rtpose.cli.main import main; main()")


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    printed: str


def row(what: str, figure: str) -> None:
    print(f"{what:<62}{figure}", flush=True)


def median_ms(work: Callable[[T], object], inputs: Iterable[T]) -> float:
    """The first input only warms up."""
    times = []
    for item in inputs:
        started = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - started)
    return 1e3 * statistics.median(times[1:])


def peak_mb(process: "subprocess.Popen[str]") -> float:
    """So far. The figure that the kernel gives after exit would count this large parent too."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) / 1e3 if found else 0.0


def cpu_seconds(process: "subprocess.Popen[str]") -> float:
    """So far."""
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def command(*arguments: object, environment: Mapping[str, str] | None = None, check: bool = True) -> Run:
    started, peak = time.perf_counter(), 0.0
    line = [sys.executable, *RTPOSE, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:  # a pipe would fill up, and stop the command
        with subprocess.Popen(line, env=environment, stdout=log, stderr=log, text=True) as process:
            while process.poll() is None:
                peak = max(peak, peak_mb(process))
                time.sleep(0.01)
        log.seek(0)
        printed = log.read()
    if check and process.returncode:
        sys.exit(printed)
    return Run(time.perf_counter() - started, peak, printed)
