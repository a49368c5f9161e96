"""Lists the messages in one storage file without loading them: MCAP, sqlite3 or ROS 1."""

import io
import sqlite3
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, NamedTuple

import lz4.frame
import numpy as np
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Schema
from rosbags import rosbag1

from rtpose_core.typestore import Buffer

MCAP_MAGIC = b"\x89MCAP0\r\n"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_RECORD_BYTES = 2**30
HEAD_BYTES = 320
"""Enough for a header with a long frame id, and the frame counter after it."""

RECORD = struct.Struct("<BQ")
MESSAGE = struct.Struct("<HIQQ")
CHUNK = struct.Struct("<QQQII")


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
    ros1_definition: str | None = None


def unzstd(data: Buffer) -> bytes:
    with zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True) as stream:
        parts = []
        while part := stream.read(2**24):
            parts.append(part)
            if len(parts) * 2**24 > MAX_RECORD_BYTES:
                raise DamagedError(f"a record unpacks to more than {MAX_RECORD_BYTES:,} bytes")
        return b"".join(parts)


def mcap_messages(path: Path) -> Iterator[Stored]:
    """Walks the records instead of trusting the index, which a crash leaves unwritten.

    It seeks past the payloads, where the mcap package's own index-free reader would read gigabytes.
    """
    schemas: dict[int, str] = {0: ""}
    channels: dict[int, tuple[str, str]] = {}
    finished = False

    def walk(stream: IO[bytes], end: int, loader: Callable[[int, int], Buffer]) -> Iterator[Stored]:
        nonlocal finished
        while stream.tell() < end and not finished:
            opcode, length = RECORD.unpack(stream.read(RECORD.size))
            start = stream.tell()
            if opcode == 0 or length > MAX_RECORD_BYTES or (start + length > end and opcode != Opcode.CHUNK):
                raise DamagedError("it is cut short")
            if opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(io.BytesIO(stream.read(length))))
                schemas[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(io.BytesIO(stream.read(length))))
                channels[channel.id] = channel.topic, schemas[channel.schema_id]
            elif opcode == Opcode.MESSAGE:
                channel_id, _, log_ns, _ = MESSAGE.unpack(stream.read(MESSAGE.size))
                if (size := length - MESSAGE.size) < 0:
                    raise DamagedError("a message is shorter than its own header")
                load = partial(loader, start + MESSAGE.size, size)
                yield Stored(*channels[channel_id], log_ns, stream.read(min(size, HEAD_BYTES)), load)
            elif opcode == Opcode.CHUNK:
                compression = stream.read(min(CHUNK.unpack(stream.read(CHUNK.size))[-1], 16)).decode()
                size = min(int.from_bytes(stream.read(8), "little"), length)
                if compression:
                    chunk = partial(_unpacked, path, path.stat().st_mtime_ns, stream.tell(), size, compression)
                    yield from walk(io.BytesIO(chunk()), len(chunk()), partial(_part, chunk))
                else:
                    yield from walk(stream, min(stream.tell() + size, end), loader)
            finished |= opcode in (Opcode.DATA_END, Opcode.FOOTER)
            stream.seek(start + length)

    with path.open("rb") as file:
        if file.read(len(MCAP_MAGIC)) != MCAP_MAGIC:
            raise DamagedError("it is not an MCAP file")
        yield from walk(file, path.stat().st_size, partial(_read, path))
    if not finished:
        raise DamagedError("it was never closed")


def _read(path: Path, offset: int, size: int) -> Buffer:
    # NumPy asks for huge pages. Faulting in a frame's 3,000 small ones takes longer than reading it.
    return np.fromfile(path, np.uint8, size, offset=offset).data


def _part(chunk: Callable[[], bytes], offset: int, size: int) -> bytes:
    return chunk()[offset : offset + size]


@lru_cache(maxsize=4)
def _unpacked(path: Path, _modified_ns: int, offset: int, size: int, compression: str) -> bytes:
    data = _read(path, offset, size)
    if compression == "zstd":
        return unzstd(data)
    if compression == "lz4":
        return lz4.frame.LZ4FrameDecompressor().decompress(data, MAX_RECORD_BYTES)
    raise DamagedError(f"its chunks have the unknown compression {compression!r}")


def sqlite_messages(path: Path) -> Iterator[Stored]:
    # Read-only. SQLite would still leave -shm and -wal files beside the input, unless told that it cannot change.
    has_log = path.with_name(path.name + "-wal").exists()
    connect = partial(sqlite3.connect, f"{path.resolve().as_uri()}?mode=ro&immutable={int(not has_log)}", uri=True)

    def load(row: int) -> bytes:
        with closing(connect()) as database, database.blobopen("messages", "data", row, readonly=True) as blob:
            return blob.read()

    with closing(connect()) as database:
        query = "SELECT m.id, t.name, t.type, m.timestamp FROM messages m JOIN topics t ON t.id = m.topic_id"
        for row, topic, typename, log_ns in database.execute(query + " ORDER BY m.id"):
            with database.blobopen("messages", "data", row, readonly=True) as blob:
                head = blob.read(HEAD_BYTES)
            yield Stored(topic, typename, log_ns, head, partial(load, row))


def ros1_messages(reader: rosbag1.Reader) -> Iterator[Stored]:
    one_file_position = threading.Lock()

    def load(connection: object, log_ns: int, repeat: int) -> bytes:
        with one_file_position:
            return bytes(list(reader.messages([connection], log_ns, log_ns + 1))[repeat][2])  # type: ignore[list-item]

    last: dict[int, tuple[int, int]] = {}
    for connection, log_ns, data in reader.messages():
        before_ns, repeat = last.get(connection.id, (-1, 0))
        last[connection.id] = log_ns, repeat + 1 if log_ns == before_ns else 0
        loader = partial(load, connection, *last[connection.id])
        yield Stored(connection.topic, connection.msgtype, log_ns, data[:HEAD_BYTES], loader, connection.msgdef.data)
