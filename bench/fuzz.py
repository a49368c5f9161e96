"""`python -m bench.fuzz [SECONDS_EACH [TARGET...]]` feeds damaged files to every parser. It needs Linux.

A file must be read or refused. Any other exception, a crash or a numerical warning is a failure, and so is taking more
time or memory than the limits below.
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

from bench.measuring import print_row
from fuzz.targets import TARGETS, Fuzzer

DEFAULT_SECONDS_EACH = 20.0
EXTRA_MEMORY_BYTES = 2**29
"""The limit beyond what the undamaged files take. Memory counts once it is asked for, even if it is never touched."""
CPU_S_FOR_A_FILE = 5
WALL_S_FOR_A_FILE = 60
STDERR_DESCRIPTOR = 2


def limit_memory() -> None:
    used_kb = int(re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    resource.setrlimit(resource.RLIMIT_DATA, (used_kb * 1024 + EXTRA_MEMORY_BYTES, resource.RLIM_INFINITY))


def silence_native_libraries() -> None:
    """Image decoders write their complaints straight to the descriptor. Python's own stderr stays visible."""
    sys.stderr = os.fdopen(os.dup(STDERR_DESCRIPTOR), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), STDERR_DESCRIPTOR)


def fuzz(name: str, seconds: float, folder: Path) -> None:
    """Fuzzes one target. A failure ends the process with a traceback, and leaves the damaged file in the folder."""
    silence_native_libraries()
    faulthandler.enable()
    for timeout_signal in (signal.SIGPROF, signal.SIGALRM):
        faulthandler.register(timeout_signal, chain=True)
    warnings.simplefilter("error", RuntimeWarning)

    target = TARGETS[name]
    fuzzer = Fuzzer(target, folder)
    with redirect_stderr(io.StringIO()):
        for example in fuzzer.examples:
            target.read(example)
    limit_memory()

    tried = 0
    refused = 0
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        signal.setitimer(signal.ITIMER_PROF, CPU_S_FOR_A_FILE)
        signal.alarm(WALL_S_FOR_A_FILE)
        with redirect_stderr(io.StringIO()):
            refusal = fuzzer.refusal(secrets.randbits(64))
        tried += 1
        if refusal is not None:
            refused += 1
    print_row(name, f"{tried:>8,} files, {refused:>8,} refused")


def passes(name: str, seconds: float) -> bool:
    """Fuzzes one target in a process of its own, so that a crash does not stop the other targets."""
    folder = Path(tempfile.mkdtemp(prefix=f"rtpose-fuzz-{name}-"))
    process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, seconds, folder))
    process.start()
    process.join()
    if process.exitcode != 0:
        print_row(name, f"FAILED with exit code {process.exitcode}; the damaged file is in {folder}")
        return False
    shutil.rmtree(folder)
    return True


def main() -> None:
    arguments = sys.argv[1:]
    seconds_each = float(arguments[0]) if arguments else DEFAULT_SECONDS_EACH
    names = arguments[1:] or list(TARGETS)
    unknown = [name for name in names if name not in TARGETS]
    if unknown:
        sys.exit(f"error: {', '.join(unknown)} is not among the targets: {', '.join(TARGETS)}")
    failed = [name for name in names if not passes(name, seconds_each)]
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
