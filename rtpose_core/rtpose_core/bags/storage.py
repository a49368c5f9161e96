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
"""Gives the bytes at an offset, up to a size."""


class DamagedError(Exception):
    """Nothing more can be read from this file. What was listed before is whole."""


DAMAGE_ERRORS = (
    DamagedError, struct.error, McapError, KeyError, ValueError, OverflowError, RuntimeError,
    zstandard.ZstdError, sqlite3.Error, rosbag1.ReaderError,
)  # fmt: skip
"""What the formats' libraries raise on broken bytes."""


class StoredMessage(NamedTuple):
    """A message in a bag. Only its first bytes are in memory."""

    topic: str
    typename: str
    log_ns: int
    """When the recorder received it."""
    head: bytes
    """Its first `HEAD_BYTES` bytes."""
    load: Callable[[], Buffer]
    """Reads all of it from the file."""
    ros1: bool = False
    """Whether it is serialized as in ROS 1, and not as CDR."""
    damaged: bool = False
    """Whether its checksum is wrong. `Bag` lists it only if it is a radar frame, so that later frames keep numbers."""


class Records(NamedTuple):
    """A run of records to walk through: those of a whole file, or those inside one chunk."""

    stream: IO[bytes]
    """It stands at the next record."""
    end: int
    """The position in the stream at which the records end."""
    load: Loader
    """Reads from a position in the stream later, when the stream itself is closed."""


def read_bytes(path: Path, offset: int, size: int) -> Buffer:
    # NumPy asks for huge pages. With plain `bytes`, mapping a frame's 3,000 small pages takes longer than reading it.
    return np.fromfile(path, np.uint8, size, offset=offset).data


def unpacked(data: Buffer, compression: str) -> bytes:
    """The data, decompressed. If it is cut short, this gives as much as is there."""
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
    except OSError as error:  # bz2 raises this on broken data
        raise DamagedError(error) from None
    return plain.getvalue()


def unpacked_chunk(path: Path, offset: int, size: int, compression: str) -> Records:
    """The records in a compressed chunk. They are not kept in memory, but unpacked again when one is loaded."""
    contents = partial(_cached_chunk, path, path.stat().st_mtime_ns, offset, max(size, 0), compression)

    def load(start: int, count: int) -> bytes:
        return contents()[start : start + count]

    return Records(io.BytesIO(contents()), len(contents()), load)


@lru_cache(maxsize=4)
def _cached_chunk(path: Path, _modified_ns: int, offset: int, size: int, compression: str) -> bytes:
    """The time of modification is a part of the cache's key, so that a rewritten file is read again."""
    return unpacked(read_bytes(path, offset, size), compression)
