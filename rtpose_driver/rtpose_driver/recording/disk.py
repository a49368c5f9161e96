"""How fast a disk can be written."""

import os
import shutil
import tempfile
import time
from pathlib import Path

PROBE_BYTES = 2**26
BLOCK_BYTES = 2**20


def write_speed(folder: Path) -> float:
    """Bytes a second, measured by writing a temporary file in the folder and waiting until it is on the disk."""
    block = os.urandom(BLOCK_BYTES)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe_bytes = min(PROBE_BYTES, shutil.disk_usage(folder).free // 2)
        started_s = time.monotonic()
        written = 0
        for _ in range(probe_bytes // BLOCK_BYTES):
            written += probe.write(block)
        os.fsync(probe.fileno())
        return written / (time.monotonic() - started_s)
