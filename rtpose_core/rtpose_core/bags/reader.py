"""A bag in any of its forms, as lists of messages by topic."""

import struct
import tempfile
import weakref
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import zstandard
from mcap.exceptions import EndOfFile
from pydantic import BaseModel

from rtpose_core.bags import ros1_file, sqlite_file
from rtpose_core.bags.mcap_file import OWN_NAME, McapFile
from rtpose_core.bags.parts import are_one_bag, copies_by_part, part_name, storage_suffix
from rtpose_core.bags.parts import storage_files as storage_files
from rtpose_core.bags.storage import BLOCK_BYTES, DAMAGE, HEAD_BYTES, DamagedError, Stored, unpacked
from rtpose_core.errors import InputError, printable
from rtpose_core.files.outputs import check_space
from rtpose_core.frames.frames import Header
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import header_message, serialized_stamp_ns, word_after_header
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import Buffer, deserialized
from rtpose_core.schema import read_yaml, validated

PACKED_SUFFIXES = (".zstd", ".zst")
FRAME_TYPES = (topics.ADC.typename, topics.DETECTIONS.typename)
MAX_MESSAGES = 10**7
STAMPS_NS = range(-(2**31) * 10**9, 2**31 * 10**9)
"""What a header can hold."""
LOG_TIMES_NS = range(-(2**62), 2**62)
LITTLE_ENDIAN_CDR = b"\0\1"


class _Information(BaseModel):
    custom_data: dict[str, Any] | None = None
    relative_file_paths: list[str] | None = None
    message_count: int | None = None


class _Metadata(BaseModel):
    rosbag2_bagfile_information: _Information


@dataclass
class _Listing:
    """What one file holds."""

    messages: list[Stored] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    metadata: dict[str, dict[str, str]] = field(default_factory=dict)


class Bag:
    """Everything that survives is listed, and `damage` says what did not."""

    def __init__(self, path: Path, *, check_all: bool = False) -> None:
        """`check_all` reads a large MCAP file whole for its checksums. Else a frame is checked when it is loaded."""
        self.path = path
        self.topics: dict[str, list[Stored]] = defaultdict(list)
        self.damage: list[str] = []
        self.message_count = 0
        self._check_all = check_all
        self._resources = ExitStack()
        weakref.finalize(self, self._resources.close)
        metadata = self._metadata()
        self.custom_data: dict[str, str] = metadata.custom_data or {}

        parts = copies_by_part(storage_files(path))
        if listed := {part_name(Path(name).name) for name in metadata.relative_file_paths or ()}:
            parts = {name: copies for name, copies in parts.items() if name in listed}
            self.damage += [f"{name} is missing" for name in sorted(listed - set(parts))]
        elif not are_one_bag(names := list(parts)):
            raise InputError(f"{path} holds several bags ({names[0]}, {names[-1]}); name one of them")
        for copies in parts.values():
            self._add(self._best_copy(copies))
        self.topics = dict(self.topics)
        if self.damage and not self.topics:
            raise InputError(f"{path} has no readable message: {self.damage[-1]}")
        if (promised := metadata.message_count) not in (None, self.message_count):
            self.damage.append(f"metadata.yaml promises {promised} messages, and {self.message_count} are there")

    def _metadata(self) -> _Information:
        file = self.path / "metadata.yaml"
        if not self.path.is_dir():
            return _Information()
        try:
            return validated(_Metadata, read_yaml(file), file).rosbag2_bagfile_information
        except (FileNotFoundError, InputError):
            if any(storage_suffix(part) != ".bag" for part in storage_files(self.path)):  # ROS 1 writes none
                self.damage.append("metadata.yaml is missing or unreadable, as after a crash")
            return _Information()

    def _best_copy(self, copies: list[Path]) -> _Listing:
        """Packing or unpacking may have been interrupted, so a damaged copy is held against the others."""
        best = self._listing(copies[0])
        for file in copies[1:]:
            if best.damage:
                best = max(best, self._listing(file), key=lambda one: (len(one.messages), not one.damage))
        return best

    def _listing(self, file: Path) -> _Listing:
        listing = _Listing()
        mcap: McapFile | None = None
        hit: set[str] = set()
        try:
            plain = self._unpacked(file) if file.suffix in PACKED_SUFFIXES else file
            if storage_suffix(file) == ".mcap":
                mcap = McapFile(plain, check_all=self._check_all)
                messages = mcap.messages()
            elif storage_suffix(file) == ".db3":
                messages = sqlite_file.messages(plain, self._scratch_file)
            else:
                messages = ros1_file.messages(plain)
            for stored in messages:
                if stored.damaged:
                    hit.add(stored.topic)
                if not stored.damaged or (stored.typename in FRAME_TYPES and stored.log_ns in LOG_TIMES_NS):
                    self._check_limits(stored, len(listing.messages))
                    listing.messages.append(_uncompressed(stored))
        except DAMAGE as error:
            listing.damage.append(f"{file.name} ends early: {_reason(error)}")
        if mcap:
            listing.metadata = mcap.metadata
            if mcap.bad_chunks:
                listing.damage.append(
                    f"{file.name} has a wrong checksum in {mcap.bad_chunks} of its chunks, "
                    f"so messages of {', '.join(sorted(hit)) or 'unknown topics'} are left out"
                )
        return listing

    def _scratch_file(self, name: str) -> Path:
        return Path(self._resources.enter_context(tempfile.TemporaryDirectory())) / name

    def _unpacked(self, packed: Path) -> Path:
        file = self._scratch_file(packed.stem)
        with zstandard.open(packed, "rb") as source, file.open("wb") as target:
            while block := source.read(BLOCK_BYTES):
                check_space(file.parent, 16 * BLOCK_BYTES)
                target.write(block)
        return file

    def _check_limits(self, stored: Stored, listed: int) -> None:
        if stored.log_ns not in LOG_TIMES_NS:
            raise DamagedError("a message has an impossible time")
        if self.message_count + listed == MAX_MESSAGES:
            raise InputError(f"{self.path} has more than the limit of {MAX_MESSAGES:,} messages; filter or split it")

    def _add(self, listing: _Listing) -> None:
        for stored in listing.messages:
            self.topics[stored.topic].append(stored)
        self.message_count += len(listing.messages)
        self.damage += listing.damage
        self.custom_data = self.custom_data or self._inner_custom_data(listing.metadata)

    def _inner_custom_data(self, records: dict[str, dict[str, str]]) -> dict[str, str]:
        """Ours is written first. Other files have it only in the copy of metadata.yaml that they end with."""
        if OWN_NAME in records or not (text := records.get("rosbag2", {}).get("serialized_metadata")):
            return records.get(OWN_NAME, {})
        file = self._scratch_file("metadata.yaml")
        file.write_text(text, encoding="utf-8")
        try:
            return validated(_Information, read_yaml(file), file).custom_data or {}
        except InputError:
            self.damage.append("the metadata inside it is unreadable")
            return {}

    def loaded(self, stored: Stored) -> Buffer:
        try:
            return stored.load()
        except DAMAGE as error:
            raise InputError(f"{self.path}: a message on {stored.topic} is damaged: {_reason(error)}") from None

    def decoded(self, stored: Stored) -> Any:
        topic = Topic(f"{stored.topic} of {self.path}", stored.typename)
        message = deserialized(self.loaded(stored), topic, ros1=stored.ros1)
        return replace(message, complete=False) if stored.damaged else message

    def restamped(self, stored: Stored, header: Header) -> Any:
        return replace(self.decoded(stored), header=header_message(header))

    def header(self, stored: Stored) -> tuple[Header, int, bool]:
        """The header that a message starts with, without loading the rest; then a RadarAdc's `frame` and `complete`."""
        unreadable = f"{self.path}: a message on {stored.topic} has no readable header"
        try:
            (length,) = struct.unpack_from("<I", stored.head, 12)
            header = Header(serialized_stamp_ns(stored.head), stored.head[16 : 16 + length].rstrip(b"\0").decode())
        except (struct.error, ValueError):
            raise InputError(unreadable) from None
        if header.stamp_ns not in STAMPS_NS or not (stored.ros1 or stored.head.startswith(LITTLE_ENDIAN_CDR)):
            raise InputError(unreadable)
        end = word_after_header(stored.head, ros1=stored.ros1)
        complete = stored.head[end + 8 : end + 9] != b"\0" and not stored.damaged
        return header, int.from_bytes(stored.head[end : end + 8], "little"), complete


def _reason(error: Exception) -> str:
    if isinstance(error, KeyError):
        return "a record belongs to no known topic"
    return "it is cut short" if isinstance(error, struct.error | EndOfFile) else printable(str(error))


def _uncompressed(stored: Stored) -> Stored:
    """rosbag2 can compress each message by itself. CDR never starts with zstd's magic number."""
    if stored.ros1 or not stored.head.startswith(zstandard.FRAME_HEADER):
        return stored

    def load() -> bytes:
        return unpacked(stored.load(), "zstd")

    return stored._replace(head=load()[:HEAD_BYTES], load=load)
