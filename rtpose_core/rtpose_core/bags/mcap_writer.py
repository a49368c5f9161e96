"""Writes one MCAP file, with checksums, for rosbags' bag writer.

rosbags' own writes no checksums, cannot be flushed, and copies each frame five times.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from rosbags.interfaces import Connection
from zlib_ng.zlib_ng import crc32, crc32_combine

from rtpose_core.bags.mcap_file import CHUNK, MAGIC, MESSAGE, OWN_NAME, RECORD, crc_of
from rtpose_core.files.direct_file import DirectFile
from rtpose_core.messages.typestore import Buffer

CHUNK_BYTES = 2**16
"""A larger message gets a chunk of its own, so that a reader checks it without reading anything else."""


class McapWriter:
    """A storage plugin for `rosbags.rosbag2.Writer`, which dictates the methods and their arguments.

    Only `add_metadata` and `flush` are our own.
    """

    def __init__(self, folder: Path, _compression: object, *, direct: bool = False) -> None:
        """`direct` writes through a `DirectFile`, which cannot be flushed."""
        self.path = folder / f"{folder.name}_0.mcap"
        """`ros2 bag reindex` finds only files that end in a number."""
        self._file = DirectFile(self.path) if direct else self.path.open("xb")
        self._crc = 0
        """The running checksum of the section that is being written: first the data, then the summary."""
        self._schemas: dict[str, records.Schema] = {}
        self._channels: list[records.Channel] = []
        self._chunk_indexes: list[bytes] = []
        self._metadata_indexes: list[bytes] = []
        self._counts = Counter[int]()
        self._first_ns = 2**63 - 1
        self._last_ns = 0
        self._start_chunk()
        self._write_to_file(MAGIC + _encoded(records.Header(profile="ros2", library=OWN_NAME)))

    def _start_chunk(self) -> None:
        self._chunk_parts: list[Buffer] = []
        self._chunk_bytes = 0
        self._chunk_messages: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """By channel, each message's time and its offset in the chunk."""

    def _write_to_file(self, data: bytes) -> None:
        self._file.write(data)
        self._crc = crc32(data, self._crc)

    def _add_to_chunk(self, data: Buffer) -> None:
        self._chunk_parts.append(data)
        self._chunk_bytes += len(data)

    def add_metadata(self, name: str, values: Mapping[str, str]) -> None:
        data = _encoded(records.Metadata(name=name, metadata=dict(values)))
        index = records.MetadataIndex(offset=self._file.tell(), length=len(data), name=name)
        self._metadata_indexes.append(_encoded(index))
        self._write_to_file(data)

    def add_msgtype(self, connection: Connection) -> None:
        definition = connection.msgdef.data.encode()
        schema = records.Schema(id=len(self._schemas) + 1, name=connection.msgtype, encoding="ros2msg", data=definition)
        self._schemas[connection.msgtype] = schema
        self._add_to_chunk(_encoded(schema))

    def add_connection(self, connection: Connection, offered_qos_profiles: str) -> None:
        channel = records.Channel(
            id=connection.id,
            topic=connection.topic,
            message_encoding="cdr",
            metadata={"offered_qos_profiles": offered_qos_profiles},
            schema_id=self._schemas[connection.msgtype].id,
        )
        self._channels.append(channel)
        self._add_to_chunk(_encoded(channel))

    def write(self, connection: Connection, timestamp: int, parts: Sequence[Buffer]) -> None:
        """The message comes in parts, so that a large array in it need not be copied. rosbags only hands it on."""
        size = sum(map(len, parts))
        if size > CHUNK_BYTES:
            self._write_chunk()
        else:  # it waits for its chunk to fill, and meanwhile the caller may change the arrays that it came from
            parts = [b"".join(parts)]
        self._chunk_messages[connection.id].append((timestamp, self._chunk_bytes))
        self._add_to_chunk(RECORD.pack(Opcode.MESSAGE, MESSAGE.size + size))
        self._add_to_chunk(MESSAGE.pack(connection.id, 0, timestamp, timestamp))
        for part in parts:
            self._add_to_chunk(part)
        self._counts[connection.id] += 1
        self._first_ns = min(self._first_ns, timestamp)
        self._last_ns = max(self._last_ns, timestamp)
        if self._chunk_bytes > CHUNK_BYTES:
            self._write_chunk()

    def flush(self) -> None:
        """Hands all messages to the operating system, which keeps them if this process is killed."""
        self._write_chunk()
        self._file.flush()

    def _write_chunk(self) -> None:
        if not self._chunk_messages:
            return
        times_ns = []
        for messages in self._chunk_messages.values():
            times_ns += [time_ns for time_ns, _offset in messages]
        size = self._chunk_bytes
        crc = crc_of(self._chunk_parts)
        # The compression's name is empty, so the size of the records follows at once.
        head = CHUNK.pack(min(times_ns), max(times_ns), size, crc, 0) + struct.pack("<Q", size)
        start = self._file.tell()
        self._write_to_file(RECORD.pack(Opcode.CHUNK, len(head) + size) + head)
        self._file.writelines(self._chunk_parts)
        self._crc = crc32_combine(self._crc, crc, size)
        end = self._file.tell()

        index_offsets = {}
        for channel_id, messages in self._chunk_messages.items():
            index_offsets[channel_id] = self._file.tell()
            self._write_to_file(_encoded(records.MessageIndex(channel_id=channel_id, records=messages)))
        index = records.ChunkIndex(
            message_start_time=min(times_ns),
            message_end_time=max(times_ns),
            chunk_start_offset=start,
            chunk_length=end - start,
            message_index_offsets=index_offsets,
            message_index_length=self._file.tell() - end,
            compression="",
            compressed_size=size,
            uncompressed_size=size,
        )
        self._chunk_indexes.append(_encoded(index))
        self._start_chunk()

    def close(self, _version: int, metadata: str) -> None:
        with self._file:
            self._write_chunk()
            self.add_metadata("rosbag2", {"serialized_metadata": metadata})
            self._write_to_file(_encoded(records.DataEnd(data_section_crc=self._crc)))
            self._write_summary()

    def _write_summary(self) -> None:
        statistics = records.Statistics(
            message_count=self._counts.total(),
            schema_count=len(self._schemas),
            channel_count=len(self._channels),
            attachment_count=0,
            metadata_count=len(self._metadata_indexes),
            chunk_count=len(self._chunk_indexes),
            message_start_time=min(self._first_ns, self._last_ns),
            message_end_time=self._last_ns,
            channel_message_counts=dict(self._counts),
        )
        groups = {
            Opcode.SCHEMA: b"".join(map(_encoded, self._schemas.values())),
            Opcode.CHANNEL: b"".join(map(_encoded, self._channels)),
            Opcode.CHUNK_INDEX: b"".join(self._chunk_indexes),
            Opcode.METADATA_INDEX: b"".join(self._metadata_indexes),
            Opcode.STATISTICS: _encoded(statistics),
        }
        self._crc = 0
        summary_start = self._file.tell()
        offsets = []
        for opcode, data in groups.items():
            if data:
                start = self._file.tell()
                offsets.append(records.SummaryOffset(group_opcode=opcode, group_start=start, group_length=len(data)))
                self._write_to_file(data)
        footer = records.Footer(summary_start=summary_start, summary_offset_start=self._file.tell(), summary_crc=0)
        self._write_to_file(b"".join(map(_encoded, offsets)))
        # The footer ends with the summary's checksum, in four bytes. That checksum covers the rest of the footer.
        self._write_to_file(_encoded(footer)[:-4])
        self._write_to_file(struct.pack("<I", self._crc) + MAGIC)

    def abort(self) -> None:
        """Closes the file as it is, with no index."""
        self._file.close()


def _encoded(record: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    record.write(builder)
    return builder.end()
