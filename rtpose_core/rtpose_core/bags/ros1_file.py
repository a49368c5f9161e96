"""Lists the messages of a ROS 1 bag, by walking through its records.

The reader of rosbags 0.11.9 cannot do this job. It needs the index at the file's end, so it gives no message at all of
a bag that was cut or never closed. It also loads every message to list it: for 20 radar frames that takes 190 ms and
38 MB, against 1 ms and 0.02 MB here.
"""

import io
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO, cast

from rosbags.rosbag1.reader import Header, RecordType, normalize, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from rtpose_core.bags.storage import (
    HEAD_BYTES,
    MAX_RECORD_BYTES,
    DamagedError,
    Records,
    StoredMessage,
    read_bytes,
    unpacked_chunk,
)

MAGIC = b"#ROSBAG V2.0\n"
MAX_HEADER_BYTES = 2**20
SIZE = struct.Struct("<I")
"""A record is a header and then data, and each of the two starts with its size."""


class Ros1File:
    """One `.bag` file, whole or not."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connections: dict[int, tuple[str, str]] = {}
        """The topic and the message type of each connection that has been passed."""

    def messages(self) -> Iterator[StoredMessage]:
        """Yields every whole message. After those, it raises one of `DAMAGE_ERRORS` if the file ends early."""
        file_bytes = self._path.stat().st_size
        with self._path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise DamagedError("it is not a ROS 1 bag of version 2.0")
            bag_header = _read_header(file)
            if bag_header.get("encryptor"):
                raise DamagedError("it is encrypted")
            file.seek(len(MAGIC))
            yield from self._walk(Records(file, file_bytes, partial(read_bytes, self._path)), in_chunk=False)
        if not 0 < bag_header.get_uint64("index_pos") <= file_bytes:
            raise DamagedError("it was never closed")

    def _walk(self, records: Records, *, in_chunk: bool) -> Iterator[StoredMessage]:
        stream = records.stream
        while stream.tell() < records.end:
            header = _read_header(stream)
            kind = header.get_uint8("op")
            size = read_uint32(cast(BinaryIO, stream))
            start = stream.tell()
            is_chunk = kind == RecordType.CHUNK and not in_chunk
            if is_chunk and header.get_string("compression") == "none":
                continue  # its records follow directly, also where a crash left its size unwritten
            if size > min(records.end - start, MAX_RECORD_BYTES):
                raise DamagedError("it is cut short")
            if is_chunk:
                chunk = unpacked_chunk(self._path, start, size, header.get_string("compression"))
                yield from self._walk(chunk, in_chunk=True)
            elif kind == RecordType.CONNECTION:
                stream.seek(start - SIZE.size)  # a connection's data has the form of a header
                self._add_connection(header, _read_header(stream))
            elif kind == RecordType.MSGDATA:
                topic, typename = self._connections[header.get_uint32("conn")]
                head = stream.read(min(size, HEAD_BYTES))
                load = partial(records.load, start, size)
                yield StoredMessage(topic, typename, header.get_time("time"), head, load, ros1=True)
            stream.seek(start + size)

    def _add_connection(self, header: Header, data: Header) -> None:
        topic = normalize(header.get_string("topic") or "/")
        typename = normalize_msgtype(data.get_string("type"))
        self._connections[header.get_uint32("conn")] = (topic, typename)


def _read_header(stream: IO[bytes]) -> Header:
    """The size is checked first, since rosbags would allocate whatever a damaged one asks for."""
    (size,) = SIZE.unpack(stream.read(SIZE.size))
    if size > MAX_HEADER_BYTES:
        raise DamagedError("a record has an impossible size")
    stream.seek(-SIZE.size, io.SEEK_CUR)
    return Header.read(cast(BinaryIO, stream))
