"""`<chip>_NNNN_idx.bin`: when each frame was captured, and where it lies in the data file."""

from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.schema import read_limited

MAX_BYTES = 2**26
HEADER = np.dtype([("tag", "S4"), ("version", "<u4"), ("flags", "<u4"), ("frames", "<u4"), ("bytes", "<u8")])
ENTRY = np.dtype([
    ("tag", "S2"), ("version", "<u2"), ("flags", "<u4"), ("width", "<u2"), ("height", "<u2"),
    ("pitch", "<u4", 4), ("bytes", "<u4"), ("stamp_us", "<u8"), ("offset", "<u8"),
])  # fmt: skip


def read_index(path: Path) -> np.ndarray:
    """An array of `ENTRY`."""
    data = read_limited(path, MAX_BYTES)
    if len(data) < HEADER.itemsize or not data.startswith(b"bckt"):
        raise InputError(f"{path} is corrupt: it does not start with a TI index header")
    frames = int(np.frombuffer(data, HEADER, 1)["frames"][0])
    if (room := (len(data) - HEADER.itemsize) // ENTRY.itemsize) < frames:
        raise InputError(f"{path} is corrupt: it promises {frames:,} frames and has room for {room:,}")
    entries = np.frombuffer(data, ENTRY, frames, HEADER.itemsize)
    stamps, offsets = entries["stamp_us"], entries["offset"]
    for fault, wrong in (
        ("has no tag", entries["tag"] != b"id"),
        ("has an impossible time or offset", (stamps >= 2**31 * 10**6) | (offsets >= 2**48)),
        ("is timed before the one that it follows", np.append(False, stamps[1:] < stamps[:-1])),
        ("does not start where the one before it ends", np.append(False, np.diff(offsets) != entries["bytes"][:-1])),
    ):
        if wrong.any():
            raise InputError(f"{path} is corrupt: entry {wrong.argmax()} {fault}")
    return entries
