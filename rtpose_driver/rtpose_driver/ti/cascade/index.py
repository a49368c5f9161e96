"""`<chip>_NNNN_idx.bin`: when each frame was captured, and where it lies in the data file."""

from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_limited
from rtpose_core.rig.radar import Radar
from rtpose_driver.ti.cascade.files import RX_PER_CHIP, block_bytes

MAX_BYTES = 2**26
MAX_STAMP_US = 2**31 * 10**6
MAX_OFFSET = 2**48
HEADER = np.dtype([("tag", "S4"), ("version", "<u4"), ("flags", "<u4"), ("frames", "<u4"), ("bytes", "<u8")])
ENTRY = np.dtype(
    [
        ("tag", "S2"),
        ("version", "<u2"),
        ("flags", "<u4"),
        ("width", "<u2"),  # the 16-bit words in one chirp
        ("height", "<u2"),  # the chirps in one frame
        ("pitch", "<u4", 4),
        ("bytes", "<u4"),
        ("stamp_us", "<u8"),
        ("offset", "<u8"),
    ]
)
WORDS_PER_SAMPLE = 2 * RX_PER_CHIP
"""I and Q of each of a chip's receivers."""


def read_index(path: Path) -> np.ndarray:
    """An array of `ENTRY`, with one for each frame."""
    data = read_limited(path, MAX_BYTES)
    if len(data) < HEADER.itemsize or not data.startswith(b"bckt"):
        raise InputError(f"{path} is corrupt: it does not start with a TI index header")
    frames = int(np.frombuffer(data, HEADER, 1)["frames"][0])
    room = (len(data) - HEADER.itemsize) // ENTRY.itemsize
    if room < frames:
        raise InputError(f"{path} is corrupt: it promises {frames:,} frames and has room for {room:,}")
    entries = np.frombuffer(data, ENTRY, frames, HEADER.itemsize)
    _check_entries(entries, path)
    return entries


def read_index_of_radar(path: Path, radar: Radar) -> np.ndarray:
    """Like `read_index`, but refuses an index whose frames do not have the size that this radar's chirp gives."""
    entries = read_index(path)
    loops, slots, _, samples = radar.frame_shape
    chirps = loops * slots
    # The width and the height have only 16 bits, and wrap around.
    expected = (block_bytes(radar), samples * WORDS_PER_SAMPLE % 2**16, chirps % 2**16)
    for size, width, height in np.unique(entries[["bytes", "width", "height"]]).tolist():
        if (size, width, height) != expected:
            raise InputError(
                f"{path} describes frames of {height} chirps x {width // WORDS_PER_SAMPLE} samples ({size:,} bytes), "
                f"but the chirp gives {chirps} x {samples} ({block_bytes(radar):,}); check --rig or the *.mmwave.json"
            )
    return entries


def _check_entries(entries: np.ndarray, path: Path) -> None:
    stamps_us = entries["stamp_us"]
    offsets = entries["offset"]
    # The last two compare each entry with the one before, so the first entry always passes them.
    faults = {
        "has no tag": entries["tag"] != b"id",
        "has an impossible time or offset": (stamps_us >= MAX_STAMP_US) | (offsets >= MAX_OFFSET),
        "is timed before the one that it follows": np.append(False, stamps_us[1:] < stamps_us[:-1]),
        "does not start where the one before it ends": np.append(False, np.diff(offsets) != entries["bytes"][:-1]),
    }
    for fault, has_fault in faults.items():
        if has_fault.any():
            raise InputError(f"{path} is corrupt: entry {has_fault.argmax()} {fault}")
