"""Runs a reader in a process of its own, with limited time and memory.

On a damaged file, SciPy's and HDF5's readers can crash, spin or ask for all memory. There that harms nobody.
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
    """`script` is a file that imports nothing of rtpose. It gets `data` on its standard input."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread's buffer would count toward the cap
    command = [sys.executable, "-P", __file__, script, *map(str, arguments)]
    return subprocess.run(command, input=data, capture_output=True, env=environment, check=False)


def failure(process: "subprocess.CompletedProcess[bytes]") -> str:
    """The text of the exception that ended it. A crash leaves none."""
    last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2] if process.returncode > 0 else ""
    return last_line.partition(": ")[2] or "it is damaged"


def _limit_this_process() -> None:
    caps = {resource.RLIMIT_CPU: MAX_CPU_S, resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":  # macOS refuses to cap memory
        caps[resource.RLIMIT_DATA] = MAX_MEMORY_BYTES
    for kind, cap in caps.items():
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (cap if hard == resource.RLIM_INFINITY else min(cap, hard), hard))


if __name__ == "__main__":
    _limit_this_process()
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
