"""What the storage formats share: a message that is listed but not loaded, damage, and unpacking within a limit."""

import bz2
import io
import sqlite3
import struct
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, NamedTuple

import lz4.frame
import numpy as np
import zstandard
from mcap.exceptions import McapError
from rosbags import rosbag1

from rtpose_core.messages.typestore import Buffer

MAX_RECORD_BYTES = 2**29
BLOCK_BYTES = 2**20
HEAD_BYTES = 320
"""Enough for a header with a long frame id, and the frame counter after it."""

UNPACKERS: dict[str, Callable[[IO[bytes]], IO[bytes]]] = {
    "zstd": lambda packed: zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True),
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}

Loader = Callable[[int, int], Buffer]
"""From an offset and a size."""


class DamagedError(Exception):
    """Nothing more can be read from this file. What was listed before is whole."""


DAMAGE = (
    DamagedError, struct.error, McapError, KeyError, ValueError, OverflowError, RuntimeError,
    zstandard.ZstdError, sqlite3.Error, rosbag1.ReaderError,
)  # fmt: skip
"""What the formats' libraries raise on broken bytes."""


class Stored(NamedTuple):
    topic: str
    typename: str
    log_ns: int
    head: bytes
    load: Callable[[], Buffer]
    ros1: bool = False
    damaged: bool = False
    """Its checksum is wrong. Only radar frames are listed all the same, so that the others keep their numbers."""


def read(path: Path, offset: int, size: int) -> Buffer:
    # NumPy asks for huge pages. Faulting in a frame's 3,000 small ones takes longer than reading it.
    return np.fromfile(path, np.uint8, size, offset=offset).data


def unpacked(data: Buffer, compression: str) -> bytes:
    """As much as is there, if it is cut short."""
    if compression not in UNPACKERS:
        raise DamagedError(f"its chunks have the unknown compression {compression!r}")
    plain = io.BytesIO()
    try:
        with UNPACKERS[compression](io.BytesIO(data)) as stream:
            while block := stream.read(BLOCK_BYTES):
                if plain.tell() + len(block) > MAX_RECORD_BYTES:
                    raise DamagedError(f"a record unpacks to more than the limit of {MAX_RECORD_BYTES:,} bytes")
                plain.write(block)
    except EOFError:
        pass
    except OSError as error:  # bz2's word for broken data
        raise DamagedError(error) from None
    return plain.getvalue()


def unpacked_chunk(path: Path, offset: int, size: int, compression: str) -> tuple[IO[bytes], int, Loader]:
    """Its records, their length, and a loader that unpacks them again when they are needed."""
    chunk = partial(_chunk, path, path.stat().st_mtime_ns, offset, max(size, 0), compression)
    return io.BytesIO(chunk()), len(chunk()), lambda start, count: chunk()[start : start + count]


@lru_cache(maxsize=4)
def _chunk(path: Path, _modified_ns: int, offset: int, size: int, compression: str) -> bytes:
    return unpacked(read(path, offset, size), compression)
