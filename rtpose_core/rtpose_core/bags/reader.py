"""A bag in any of its forms, as lists of messages by topic."""

import struct
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import zstandard
from mcap.exceptions import EndOfFile

from rtpose_core import topics
from rtpose_core.bags.mcap_file import OWN_NAME, McapFile
from rtpose_core.bags.parts import are_one_bag, copies_by_part, part_name, storage_files, storage_suffix
from rtpose_core.bags.ros1_file import Ros1File
from rtpose_core.bags.sqlite_file import SqliteFile
from rtpose_core.bags.storage import BLOCK_BYTES, DAMAGE_ERRORS, HEAD_BYTES, DamagedError, StoredMessage, unpacked
from rtpose_core.errors import InputError, printable
from rtpose_core.files.inputs import read_yaml
from rtpose_core.files.outputs import check_space
from rtpose_core.frames.frames import Header
from rtpose_core.messages.headers import (
    FRAME_ID_LENGTH_OFFSET,
    FRAME_ID_OFFSET,
    header_message,
    offset_after_header,
    serialized_stamp_ns,
)
from rtpose_core.messages.typestore import Buffer, Message, deserialized
from rtpose_core.schema import Foreign, validated

PACKED_SUFFIXES = (".zstd", ".zst")
FRAME_TYPES = (topics.ADC.typename, topics.DETECTIONS.typename)
MAX_MESSAGES = 10**7
STAMPS_NS = range(-(2**31) * 10**9, 2**31 * 10**9)
"""The stamps that a header can hold."""
LOG_TIMES_NS = range(-(2**62), 2**62)
"""The log times whose differences still fit in 64 bits."""
LITTLE_ENDIAN_CDR = b"\0\1"


class _Information(Foreign):
    """The keys that we read of rosbag2's metadata."""

    custom_data: dict[str, Any] | None = None
    relative_file_paths: list[str] | None = None
    message_count: int | None = None


class _MetadataFile(Foreign):
    rosbag2_bagfile_information: _Information


@dataclass
class _Listing:
    """What one file holds."""

    messages: list[StoredMessage] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    damaged_topics: set[str] = field(default_factory=set)
    """The topics that have a message with a wrong checksum."""
    metadata: dict[str, dict[str, str]] = field(default_factory=dict)
    """The metadata records of an MCAP file, by name."""


class MessageHead(NamedTuple):
    """The first fields of a message. `counter` and `complete` mean something only in our own radar frames."""

    header: Header
    counter: int
    complete: bool


class Bag:
    """A bag that is open for reading: a folder or one file, in MCAP, sqlite3 or ROS 1 format.

    Every message that survives is listed in `topics`, and is loaded only when it is asked for.
    """

    def __init__(self, path: Path, *, check_all: bool = False) -> None:
        """With `check_all`, even a large MCAP file is checked at once. Otherwise a frame is checked when it loads."""
        self.path = path
        self.topics: dict[str, list[StoredMessage]] = {}
        """The messages in file order, by the full name of their topic."""
        self.damage: list[str] = []
        """What is lost or wrong, in words."""
        self.message_count = 0
        self._check_all = check_all
        self._scratch_folders = ExitStack()
        weakref.finalize(self, self._scratch_folders.close)

        information = self._read_metadata_file()
        self.custom_data: dict[str, str] = information.custom_data or {}
        for copies in self._parts(information):
            self._add(self._best_copy(copies))
        if self.damage and not self.topics:
            raise InputError(f"{path} has no readable message: {self.damage[-1]}")
        promised = information.message_count
        if promised is not None and promised != self.message_count:
            self.damage.append(f"metadata.yaml promises {promised} messages, and {self.message_count} are there")

    def _read_metadata_file(self) -> _Information:
        if not self.path.is_dir():
            return _Information()
        file = self.path / "metadata.yaml"
        try:
            return validated(_MetadataFile, read_yaml(file), file).rosbag2_bagfile_information
        except (FileNotFoundError, InputError):
            if any(storage_suffix(part) != ".bag" for part in storage_files(self.path)):  # ROS 1 writes none
                self.damage.append("metadata.yaml is missing or unreadable, as after a crash")
            return _Information()

    def _parts(self, information: _Information) -> list[list[Path]]:
        """For each part of the bag, in order, the files that are copies of it."""
        parts = copies_by_part(storage_files(self.path))
        listed = {part_name(Path(name).name) for name in information.relative_file_paths or ()}
        if listed:
            self.damage += [f"{name} is missing" for name in sorted(listed - set(parts))]
            return [copies for name, copies in parts.items() if name in listed]
        names = list(parts)
        if not are_one_bag(names):
            raise InputError(f"{self.path} holds several bags ({names[0]}, {names[-1]}); name one of them")
        return list(parts.values())

    def _best_copy(self, copies: list[Path]) -> _Listing:
        """The first whole copy, or else the one with most messages. Packing or unpacking may have been interrupted."""
        best = self._list_file(copies[0])
        for file in copies[1:]:
            if not best.damage:
                break
            other = self._list_file(file)
            has_more = len(other.messages) > len(best.messages)
            has_as_many_and_is_whole = len(other.messages) == len(best.messages) and not other.damage
            if has_more or has_as_many_and_is_whole:
                best = other
        return best

    def _list_file(self, file: Path) -> _Listing:
        listing = _Listing()
        storage = None
        try:
            storage = self._open_storage(file)
            self._collect(storage.messages(), listing)
        except DAMAGE_ERRORS as error:
            listing.damage.append(f"{file.name} ends early: {_reason(error)}")
        if isinstance(storage, McapFile):
            listing.metadata = storage.metadata
            if storage.bad_chunks:
                names = ", ".join(sorted(listing.damaged_topics)) or "unknown topics"
                listing.damage.append(
                    f"{file.name} has a wrong checksum in {storage.bad_chunks} of its chunks, "
                    f"so messages of {names} are left out"
                )
        return listing

    def _open_storage(self, file: Path) -> McapFile | SqliteFile | Ros1File:
        plain = self._unpacked(file) if file.suffix in PACKED_SUFFIXES else file
        suffix = storage_suffix(file)
        if suffix == ".mcap":
            return McapFile(plain, check_all=self._check_all)
        if suffix == ".db3":
            return SqliteFile(plain, self._scratch_file)
        return Ros1File(plain)

    def _collect(self, messages: Iterable[StoredMessage], listing: _Listing) -> None:
        for stored in messages:
            has_possible_time = stored.log_ns in LOG_TIMES_NS
            if stored.damaged:
                listing.damaged_topics.add(stored.topic)
                # A damaged radar frame is listed as incomplete, so that the frames after it keep their numbers.
                if stored.typename not in FRAME_TYPES or not has_possible_time:
                    continue
            if not has_possible_time:
                raise DamagedError("a message has an impossible time")
            if self.message_count + len(listing.messages) == MAX_MESSAGES:
                raise InputError(
                    f"{self.path} has more than the limit of {MAX_MESSAGES:,} messages; filter or split it"
                )
            listing.messages.append(_uncompressed(stored))

    def _scratch_file(self, name: str) -> Path:
        """A temporary path that lasts as long as this object."""
        folder = self._scratch_folders.enter_context(tempfile.TemporaryDirectory())
        return Path(folder) / name

    def _unpacked(self, packed: Path) -> Path:
        file = self._scratch_file(packed.stem)
        with zstandard.open(packed, "rb") as source, file.open("wb") as target:
            while block := source.read(BLOCK_BYTES):
                check_space(file.parent, 16 * BLOCK_BYTES)
                target.write(block)
        return file

    def _add(self, listing: _Listing) -> None:
        for stored in listing.messages:
            self.topics.setdefault(stored.topic, []).append(stored)
        self.message_count += len(listing.messages)
        self.damage += listing.damage
        if not self.custom_data:
            self.custom_data = self._custom_data_in(listing.metadata)

    def _custom_data_in(self, records: dict[str, dict[str, str]]) -> dict[str, str]:
        """The custom data in an MCAP file's metadata records.

        Our files have a record of their own for it. Others have it only in the copy of metadata.yaml at their end.
        """
        if OWN_NAME in records:
            return records[OWN_NAME]
        text = records.get("rosbag2", {}).get("serialized_metadata")
        if not text:
            return {}
        file = self._scratch_file("metadata.yaml")
        file.write_text(text, encoding="utf-8")
        try:
            return validated(_Information, read_yaml(file), file).custom_data or {}
        except InputError:
            self.damage.append("the metadata inside it is unreadable")
            return {}

    def loaded(self, stored: StoredMessage) -> Buffer:
        """The message's serialized bytes."""
        try:
            return stored.load()
        except DAMAGE_ERRORS as error:
            raise InputError(f"{self.path}: a message on {stored.topic} is damaged: {_reason(error)}") from None

    def decoded(self, stored: StoredMessage) -> Message:
        """The message itself. A radar frame with a wrong checksum comes marked as incomplete."""
        topic = topics.Topic(f"{stored.topic} of {self.path}", stored.typename)
        message = deserialized(self.loaded(stored), topic, ros1=stored.ros1)
        return replace(message, complete=False) if stored.damaged else message

    def restamped(self, stored: StoredMessage, header: Header) -> Message:
        """The message, with another header."""
        return replace(self.decoded(stored), header=header_message(header))

    def header(self, stored: StoredMessage) -> MessageHead:
        """The first fields of a message that starts with a header. Nothing is loaded for them."""
        header = _header_of(stored)
        if header is None:
            raise InputError(f"{self.path}: a message on {stored.topic} has no readable header")
        # In our radar frames, the header is followed by a counter of eight bytes and a flag of one.
        after_header = stored.head[offset_after_header(stored.head, ros1=stored.ros1) :]
        counter = int.from_bytes(after_header[:8], "little")
        complete = after_header[8:9] != b"\0" and not stored.damaged
        return MessageHead(header, counter, complete)


def _header_of(stored: StoredMessage) -> Header | None:
    """None if the message's first bytes cannot be a little-endian header."""
    if not (stored.ros1 or stored.head.startswith(LITTLE_ENDIAN_CDR)):
        return None
    try:
        stamp_ns = serialized_stamp_ns(stored.head)
        (length,) = struct.unpack_from("<I", stored.head, FRAME_ID_LENGTH_OFFSET)
        frame_id = stored.head[FRAME_ID_OFFSET : FRAME_ID_OFFSET + length].rstrip(b"\0").decode()
    except (struct.error, ValueError):
        return None
    return Header(stamp_ns, frame_id) if stamp_ns in STAMPS_NS else None


def _reason(error: Exception) -> str:
    """One of `DAMAGE_ERRORS`, in words for the user."""
    if isinstance(error, KeyError):
        return "a record belongs to no known topic"
    if isinstance(error, struct.error | EndOfFile):
        return "it is cut short"
    return printable(str(error))


def _uncompressed(stored: StoredMessage) -> StoredMessage:
    """The message, set to unpack itself on loading if rosbag2 compressed it by itself."""
    # CDR never starts with zstd's magic number.
    if stored.ros1 or not stored.head.startswith(zstandard.FRAME_HEADER):
        return stored

    def load() -> bytes:
        return unpacked(stored.load(), "zstd")

    return stored._replace(head=load()[:HEAD_BYTES], load=load)
