"""Lists the messages of an MCAP file, and checks them against its checksums."""

import io
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Metadata, Schema
from rosbags.typesys.msg import normalize_msgtype

from rtpose_core.bags.storage import (
    DAMAGE,
    HEAD_BYTES,
    MAX_RECORD_BYTES,
    DamagedError,
    Loader,
    Stored,
    read,
    unpacked_chunk,
)
from rtpose_core.messages.typestore import Buffer

MAGIC = b"\x89MCAP0\r\n"
RECORD = struct.Struct("<BQ")
MESSAGE = struct.Struct("<HIQQ")
CHUNK = struct.Struct("<QQQII")
OWN_NAME = "rtpose"
"""The library in the header of our files, and the name of the record that holds their custom data."""
SMALL_CHUNK_BYTES, SMALL_FILE_BYTES = 2**18, 2**28
"""These are checked as they are listed. The large chunks of a large file are checked when they are loaded."""
MAX_METADATA_BYTES = 2**20


class _Topic(NamedTuple):
    name: str
    typename: str
    ros1: bool


class McapFile:
    """Walks the records instead of trusting the index, which a crash leaves unwritten.

    It seeks past the payloads, where the mcap package's own index-free reader would read gigabytes.
    """

    def __init__(self, path: Path, *, check_all: bool = False) -> None:
        self._path = path
        self._size = path.stat().st_size
        self._check_all = check_all or self._size <= SMALL_FILE_BYTES
        self._schemas: dict[int, str] = {0: ""}
        self._channels: dict[int, _Topic] = {}
        self._finished = False
        self.metadata: dict[str, dict[str, str]] = {}
        """By the name of its record."""
        self.bad_chunks = 0

    def messages(self) -> Iterator[Stored]:
        with self._path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise DamagedError("it is not an MCAP file")
            yield from self._walk(file, self._size, partial(read, self._path), in_chunk=False)
        if not self._finished:
            raise DamagedError("it was never closed")

    def _walk(self, stream: IO[bytes], end: int, loader: Loader, *, in_chunk: bool = True) -> Iterator[Stored]:
        while stream.tell() < end and not self._finished:
            opcode, length = RECORD.unpack(stream.read(RECORD.size))
            start = stream.tell()
            is_chunk = opcode == Opcode.CHUNK and not in_chunk
            if opcode == 0 or (start + length > end and not is_chunk):
                raise DamagedError("it is cut short")
            if length > MAX_RECORD_BYTES:
                raise DamagedError(f"a record has {length:,} bytes; the limit is {MAX_RECORD_BYTES:,}")
            if opcode == Opcode.MESSAGE:
                yield self._message(stream, length, loader)
            elif is_chunk:
                yield from self._chunk(stream, length)
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                self._learn(opcode, stream.read(length))
            elif opcode == Opcode.METADATA and length <= MAX_METADATA_BYTES:
                record = Metadata.read(ReadDataStream(io.BytesIO(stream.read(length))))
                self.metadata[record.name] = record.metadata
            elif opcode in (Opcode.DATA_END, Opcode.FOOTER) and not in_chunk:
                self._finished = True
            stream.seek(start + length)

    def _learn(self, opcode: int, data: bytes) -> None:
        stream = ReadDataStream(io.BytesIO(data))
        if opcode == Opcode.SCHEMA:
            schema = Schema.read(stream)
            self._schemas[schema.id] = normalize_msgtype(schema.name) if "/" in schema.name else schema.name
        else:
            channel = Channel.read(stream)
            is_ros1 = channel.message_encoding == "ros1"
            self._channels[channel.id] = _Topic(channel.topic, self._schemas[channel.schema_id], is_ros1)

    def _message(self, stream: IO[bytes], length: int, loader: Loader) -> Stored:
        channel_id, _, log_ns, _ = MESSAGE.unpack(stream.read(MESSAGE.size))
        if (size := length - MESSAGE.size) < 0:
            raise DamagedError("a message is shorter than its own header")
        topic = self._channels[channel_id]
        load = partial(loader, stream.tell(), size)
        return Stored(topic.name, topic.typename, log_ns, stream.read(min(size, HEAD_BYTES)), load, topic.ros1)

    def _chunk(self, file: IO[bytes], length: int) -> Iterator[Stored]:
        """One that a crash cut short cannot be checked. Its whole messages are kept."""
        is_whole = file.tell() + length <= self._size
        *_, crc, name_bytes = CHUNK.unpack(file.read(CHUNK.size))
        compression = file.read(min(name_bytes, 16)).decode()
        size = min(int.from_bytes(file.read(8), "little"), length, self._size - file.tell())
        start = file.tell()
        can_be_checked = is_whole and crc != 0
        is_right = True
        if compression:
            stream, end, loader = unpacked_chunk(self._path, start, size, compression)
            is_right = not can_be_checked or zlib.crc32(loader(0, end)) == crc
        else:
            stream, end, loader = file, start + size, partial(read, self._path)
            if can_be_checked and (self._check_all or size <= SMALL_CHUNK_BYTES):
                is_right = zlib.crc32(loader(start, size)) == crc
            elif can_be_checked:
                loader = _UncheckedChunk(self._path, start, end, crc).load
        if is_right:
            yield from self._walk(stream, end, loader)
            return
        self.bad_chunks += 1
        try:
            for stored in self._walk(stream, end, loader):
                yield stored._replace(damaged=True)
        except DAMAGE:
            return  # the damage is in its structure, and the next chunk starts afresh


class _UncheckedChunk:
    """It is checked when the first of its messages is loaded."""

    def __init__(self, path: Path, start: int, end: int, crc: int) -> None:
        self._path = path
        self._start = start
        self._end = end
        self._crc = crc
        self._is_checked = False

    def load(self, offset: int, size: int) -> Buffer:
        data = read(self._path, offset, size)
        if not self._is_checked:
            crc = zlib.crc32(read(self._path, self._start, offset - self._start))
            crc = zlib.crc32(data, crc)
            crc = zlib.crc32(read(self._path, offset + size, self._end - offset - size), crc)
            if crc != self._crc:
                raise DamagedError("its checksum is wrong; `rtpose import` copies the bag without what is damaged")
            self._is_checked = True
        return data
