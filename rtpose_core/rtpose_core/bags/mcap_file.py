"""Lists the messages of an MCAP file, and checks them against its checksums."""

import io
import struct
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Metadata, Schema
from rosbags.typesys.msg import normalize_msgtype
from zlib_ng.zlib_ng import crc32

from rtpose_core.bags.storage import (
    DAMAGE_ERRORS,
    HEAD_BYTES,
    MAX_RECORD_BYTES,
    DamagedError,
    Records,
    StoredMessage,
    read_bytes,
    unpacked_chunk,
)
from rtpose_core.messages.typestore import Buffer

MAGIC = b"\x89MCAP0\r\n"
RECORD = struct.Struct("<BQ")
"""The start of every record: its opcode and its length."""
MESSAGE = struct.Struct("<HIQQ")
"""The start of a message: its channel, sequence number, log time and publish time."""
CHUNK = struct.Struct("<QQQII")
"""The start of a chunk: its first and last time, unpacked size, CRC, and the length of its compression's name."""
MAX_COMPRESSION_NAME_BYTES = 16
OWN_NAME = "rtpose"
"""The library in the header of our files, and the name of the record that holds their custom data."""
SMALL_CHUNK_BYTES = 2**18
SMALL_FILE_BYTES = 2**28
"""Small chunks and files are checked as they are listed. A large chunk of a large file waits until it is loaded."""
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
        self._schemas: dict[int, str] = {0: ""}  # a channel with no schema refers to the id 0
        self._channels: dict[int, _Topic] = {}
        self._finished = False
        self.metadata: dict[str, dict[str, str]] = {}
        """The metadata records that have been passed, by name."""
        self.bad_chunks = 0
        """How many chunks had a wrong checksum."""

    def messages(self) -> Iterator[StoredMessage]:
        """Yields every whole message. After those, it raises one of `DAMAGE_ERRORS` if the file ends early."""
        with self._path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise DamagedError("it is not an MCAP file")
            yield from self._walk(Records(file, self._size, partial(read_bytes, self._path)), in_chunk=False)
        if not self._finished:
            raise DamagedError("it was never closed")

    def _walk(self, records: Records, *, in_chunk: bool) -> Iterator[StoredMessage]:
        stream = records.stream
        while stream.tell() < records.end and not self._finished:
            opcode, length = RECORD.unpack(stream.read(RECORD.size))
            start = stream.tell()
            is_chunk = opcode == Opcode.CHUNK and not in_chunk
            # No record has the opcode 0, but a crash can leave zeros. A chunk that is cut may hold whole messages.
            if opcode == 0 or (start + length > records.end and not is_chunk):
                raise DamagedError("it is cut short")
            if length > MAX_RECORD_BYTES:
                raise DamagedError(f"a record has {length:,} bytes; the limit is {MAX_RECORD_BYTES:,}")
            if opcode == Opcode.MESSAGE:
                yield self._message(records, length)
            elif is_chunk:
                yield from self._chunk(stream, length)
            elif opcode == Opcode.SCHEMA:
                self._add_schema(Schema.read(_fields(stream, length)))
            elif opcode == Opcode.CHANNEL:
                self._add_channel(Channel.read(_fields(stream, length)))
            elif opcode == Opcode.METADATA and length <= MAX_METADATA_BYTES:
                record = Metadata.read(_fields(stream, length))
                self.metadata[record.name] = record.metadata
            elif opcode in (Opcode.DATA_END, Opcode.FOOTER) and not in_chunk:
                self._finished = True
            stream.seek(start + length)

    def _add_schema(self, schema: Schema) -> None:
        self._schemas[schema.id] = normalize_msgtype(schema.name) if "/" in schema.name else schema.name

    def _add_channel(self, channel: Channel) -> None:
        is_ros1 = channel.message_encoding == "ros1"
        self._channels[channel.id] = _Topic(channel.topic, self._schemas[channel.schema_id], is_ros1)

    def _message(self, records: Records, length: int) -> StoredMessage:
        channel_id, _, log_ns, _ = MESSAGE.unpack(records.stream.read(MESSAGE.size))
        size = length - MESSAGE.size
        if size < 0:
            raise DamagedError("a message is shorter than its own header")
        topic = self._channels[channel_id]
        load = partial(records.load, records.stream.tell(), size)
        head = records.stream.read(min(size, HEAD_BYTES))
        return StoredMessage(topic.name, topic.typename, log_ns, head, load, topic.ros1)

    def _chunk(self, file: IO[bytes], length: int) -> Iterator[StoredMessage]:
        """The messages of a chunk. All of them are marked as damaged if its checksum is wrong."""
        records, crc_is_wrong = self._open_chunk(file, length)
        if not crc_is_wrong:
            yield from self._walk(records, in_chunk=True)
            return
        self.bad_chunks += 1
        try:
            for stored in self._walk(records, in_chunk=True):
                yield stored._replace(damaged=True)
        except DAMAGE_ERRORS:
            return  # the rest of this chunk is lost, but the next one can be read

    def _open_chunk(self, file: IO[bytes], length: int) -> tuple[Records, bool]:
        """The chunk's records, and whether its checksum was found wrong. One that is cut short cannot be checked."""
        is_whole = file.tell() + length <= self._size
        _, _, _, crc, name_bytes = CHUNK.unpack(file.read(CHUNK.size))
        compression = file.read(min(name_bytes, MAX_COMPRESSION_NAME_BYTES)).decode()
        stated_size = int.from_bytes(file.read(8), "little")
        start = file.tell()
        size = min(stated_size, length, self._size - start)
        can_be_checked = is_whole and crc != 0  # a writer that computes no checksum writes 0

        if compression:
            records = unpacked_chunk(self._path, start, size, compression)
            return records, can_be_checked and crc32(records.load(0, records.end)) != crc
        records = Records(file, start + size, partial(read_bytes, self._path))
        if not can_be_checked:
            return records, False
        if self._check_all or size <= SMALL_CHUNK_BYTES:
            return records, crc32(records.load(start, size)) != crc
        return records._replace(load=_UncheckedChunk(self._path, start, records.end, crc).load), False


def crc_of(parts: Iterable[Buffer]) -> int:
    """The CRC-32 of the parts, as if they were joined."""
    crc = 0
    for part in parts:
        crc = crc32(part, crc)
    return crc


def _fields(stream: IO[bytes], length: int) -> ReadDataStream:
    """The next `length` bytes, in the form that the mcap package parses a record from."""
    return ReadDataStream(io.BytesIO(stream.read(length)))


class _UncheckedChunk:
    """A large chunk whose checksum is checked when the first of its messages is loaded."""

    def __init__(self, path: Path, start: int, end: int, crc: int) -> None:
        self._path = path
        self._start = start
        self._end = end
        self._crc = crc
        self._is_checked = False

    def load(self, offset: int, size: int) -> Buffer:
        data = read_bytes(self._path, offset, size)
        if not self._is_checked:
            before = read_bytes(self._path, self._start, offset - self._start)
            after = read_bytes(self._path, offset + size, self._end - offset - size)
            if crc_of([before, data, after]) != self._crc:
                raise DamagedError("its checksum is wrong; `rtpose import` copies the bag without what is damaged")
            self._is_checked = True
        return data
