"""Fast DDS leaves its shared memory behind when its process is killed: 135 MB each time, until /dev/shm is full."""

import contextlib
import re
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

LOCK = re.compile(r"(/dev/shm/fast(?:rtps|dds)_[0-9a-f]+)_el")


@cache
def remove_segments_after_exit() -> "subprocess.Popen[bytes] | None":
    """A shell waits on a pipe, which closes however this process ends. Other programs' segments are left alone."""
    if not (files := list(_own_files())):
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; rm -f "$@"', "rtpose-shm-cleaner", *files],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _own_files() -> Iterator[str]:
    """A segment's owner holds its lock. Peers open that file too, for a moment."""
    for descriptor in Path("/proc/self/fd").glob("*"):
        with contextlib.suppress(OSError):
            found = LOCK.fullmatch(str(descriptor.readlink()))
            if found and "lock:" in Path("/proc/self/fdinfo", descriptor.name).read_text():
                yield from (found[1], found[0])
