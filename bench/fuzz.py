"""`python -m bench.fuzz [SECONDS_EACH [TARGET...]]` feeds damaged files to every parser, under caps. For Linux.

A file must be read or refused. Any other exception, a crash, a numerical warning or a cap is a failure.
"""

import faulthandler
import io
import multiprocessing
import os
import re
import resource
import secrets
import shutil
import signal
import sys
import tempfile
import time
import warnings
from contextlib import redirect_stderr
from pathlib import Path

from fuzz.targets import TARGETS, Fuzzer
from support.measuring import row

SECONDS_EACH = 20.0
MEMORY_BYTES = 2**29
"""Beyond what reading the undamaged files takes. Memory counts once it is asked for, even if it is never touched."""
CPU_S, WALL_S = 5, 60
"""For one file."""


def cap_memory() -> None:
    used_kb = int(re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    resource.setrlimit(resource.RLIMIT_DATA, (used_kb * 1024 + MEMORY_BYTES, resource.RLIM_INFINITY))


def fuzz(name: str, seconds: float, folder: Path) -> None:
    # Image decoders complain straight to the descriptor. Only failures are to be seen.
    sys.stderr = os.fdopen(os.dup(2), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    faulthandler.enable()
    for number in (signal.SIGPROF, signal.SIGALRM):
        faulthandler.register(number, chain=True)
    warnings.simplefilter("error", RuntimeWarning)
    fuzzer, refusals = Fuzzer(TARGETS[name], folder), []
    with redirect_stderr(io.StringIO()):
        for example in fuzzer.examples:
            TARGETS[name].read(example)
    cap_memory()
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        signal.setitimer(signal.ITIMER_PROF, CPU_S)
        signal.alarm(WALL_S)
        with redirect_stderr(io.StringIO()):
            refusals.append(fuzzer.refusal(secrets.randbits(64)) is not None)
    row(name, f"{len(refusals):>8,} files, {sum(refusals):>8,} refused")


def passes(name: str, seconds: float) -> bool:
    folder = Path(tempfile.mkdtemp(prefix=f"rtpose-fuzz-{name}-"))
    process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, seconds, folder))
    process.start()
    process.join()
    if process.exitcode:
        row(name, f"FAILED with exit code {process.exitcode}; the damaged file is in {folder}")
    else:
        shutil.rmtree(folder)
    return not process.exitcode


if __name__ == "__main__":
    seconds_each, names = float(sys.argv[1]) if sys.argv[1:] else SECONDS_EACH, sys.argv[2:] or list(TARGETS)
    if unknown := set(names) - set(TARGETS):
        sys.exit(f"error: {', '.join(unknown)} is not among the targets: {', '.join(TARGETS)}")
    sys.exit(bool([name for name in names if not passes(name, seconds_each)]))
