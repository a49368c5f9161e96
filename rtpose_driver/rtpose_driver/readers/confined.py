"""Runs a reader in a process of its own, with limited time and memory.

On a damaged file, SciPy's and HDF5's readers can crash, loop for ever or ask for all memory.
In a separate process, that does not harm the program.
"""

import os
import resource
import runpy
import subprocess
import sys
from pathlib import Path

MAX_MEMORY_BYTES = 2**30
MAX_CPU_S = 20


def run_confined(script: str, *arguments: str | Path, data: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    """Run a Python file under the limits, with `data` on its standard input. It must import nothing of rtpose."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread's buffer would count toward the limit
    command = [sys.executable, "-P", __file__, script, *map(str, arguments)]
    return subprocess.run(command, input=data, capture_output=True, env=environment, check=False)


def failure_reason(process: "subprocess.CompletedProcess[bytes]") -> str:
    """The text of the exception that ended the process. A process that was killed by a signal leaves none."""
    if process.returncode > 0:
        last_line = process.stderr.decode(errors="replace").strip().split("\n")[-1]
        _, _, reason = last_line.partition(": ")
        if reason:
            return reason
    return "it is damaged"


def _limit_this_process() -> None:
    limits = {resource.RLIMIT_CPU: MAX_CPU_S, resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":  # macOS refuses to limit memory
        limits[resource.RLIMIT_DATA] = MAX_MEMORY_BYTES
    for kind, limit in limits.items():
        _, hard_limit = resource.getrlimit(kind)
        soft_limit = limit if hard_limit == resource.RLIM_INFINITY else min(limit, hard_limit)
        resource.setrlimit(kind, (soft_limit, hard_limit))


if __name__ == "__main__":
    _limit_this_process()
    del sys.argv[0]  # the script then sees its own name and arguments
    runpy.run_path(sys.argv[0], run_name="__main__")
