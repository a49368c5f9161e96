"""Fast DDS leaves its shared memory behind when its process is killed: 135 MB each time, until /dev/shm is full."""

import contextlib
import re
import subprocess
from functools import cache
from pathlib import Path

LOCK_FILE = re.compile(r"(?P<segment>/dev/shm/fast(?:rtps|dds)_[0-9a-f]+)_el")


@cache
def remove_segments_after_exit() -> "subprocess.Popen[bytes] | None":
    """Start a shell that removes this process's segments when it ends, even by `kill -9`.

    The shell waits to read from a pipe, which the kernel closes when this process is gone. The cache keeps the pipe
    open until then. The segments of other programs are left alone.
    """
    files = _own_files()
    if not files:
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; rm -f "$@"', "rtpose-shm-cleaner", *files],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _own_files() -> list[str]:
    """This process's segments and their lock files. Other processes open a lock file too, but do not hold its lock."""
    files = []
    for descriptor in Path("/proc/self/fd").glob("*"):
        with contextlib.suppress(OSError):  # another thread may have closed the file meanwhile
            path = str(descriptor.readlink())
            match = LOCK_FILE.fullmatch(path)
            if match and "lock:" in Path("/proc/self/fdinfo", descriptor.name).read_text():
                files += [match["segment"], path]
    return files
