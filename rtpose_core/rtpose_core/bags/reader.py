"""A bag in any of its forms, as lists of messages by topic."""

import re
import shutil
import struct
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

import zstandard
from rosbags import rosbag1
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rtpose_core.bags import storage
from rtpose_core.bags.storage import DAMAGE, HEAD_BYTES, ZSTD_MAGIC, Stored, unzstd
from rtpose_core.errors import InputError
from rtpose_core.frames import Header
from rtpose_core.messages import serialized_stamp_ns, word_after_header
from rtpose_core.schema import read_yaml
from rtpose_core.topics import Topic
from rtpose_core.typestore import deserialized, from_ros1

STORAGE_FILE = re.compile(r".*\.(mcap|db3|bag)(\.zstd)?")
MAX_METADATA_BYTES = 2**24


def storage_files(path: Path) -> list[Path]:
    """The file itself, or a folder's storage files with `_10` after `_9`. Empty if this is no bag."""
    files = [file for file in (path.iterdir() if path.is_dir() else [path]) if STORAGE_FILE.fullmatch(file.name)]
    return sorted(
        (file for file in files if file.is_file()),
        key=lambda file: [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)],
    )


class Bag:
    """Everything that survives is listed, and `damage` says what did not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, list[Stored]] = defaultdict(list)
        self.damage: list[str] = []
        self._resources = ExitStack()
        weakref.finalize(self, self._resources.close)
        metadata = self._metadata()
        self.custom_data: dict[str, str] = metadata.get("custom_data") or {}

        files = storage_files(path)
        if listed := {Path(str(name)).name for name in metadata.get("relative_file_paths") or ()}:
            files = [file for file in files if file.name in listed]
            self.damage += [f"{name} is missing" for name in sorted(listed - {file.name for file in files})]
        elif len({re.sub(r"_\d+$", "", file.name.split(".")[0]) for file in files}) > 1:
            raise InputError(f"{path} holds several bags ({files[0].name}, {files[-1].name}); name one of them")
        for file in files:
            try:
                for stored in self._messages(file):
                    self.topics[stored.topic].append(_uncompressed(stored))
            except DAMAGE as error:
                reason = "it is cut short" if isinstance(error, struct.error) else error
                self.damage.append(f"{file.name} ends early: {reason}")
        self.topics = dict(self.topics)
        if self.damage and not self.topics:
            raise InputError(f"{path} has no readable message: {self.damage[0]}")
        if (promised := metadata.get("message_count", self.message_count)) != self.message_count:
            self.damage.append(f"metadata.yaml promises {promised} messages, and {self.message_count} are there")

    @property
    def message_count(self) -> int:
        return sum(map(len, self.topics.values()))

    def _metadata(self) -> dict[str, Any]:
        file = self.path / "metadata.yaml"
        if not self.path.is_dir():
            return {}
        try:
            return dict(read_yaml(file, MAX_METADATA_BYTES)["rosbag2_bagfile_information"])
        except (FileNotFoundError, InputError, KeyError, TypeError, ValueError):
            self.damage.append("metadata.yaml is missing or unreadable, as after a crash")
            return {}

    def _messages(self, file: Path) -> Iterator[Stored]:
        if file.suffix == ".zstd":
            packed, file = file, Path(self._resources.enter_context(tempfile.TemporaryDirectory())) / file.stem
            with zstandard.open(packed, "rb") as source, file.open("wb") as target:
                shutil.copyfileobj(source, target)
        if file.suffix == ".bag":
            return storage.ros1_messages(self._resources.enter_context(rosbag1.Reader(file)))
        return storage.mcap_messages(file) if file.suffix == ".mcap" else storage.sqlite_messages(file)

    def decoded(self, stored: Stored) -> Any:
        try:
            if stored.ros1_definition is None:
                return deserialized(stored.load(), Topic(f"{stored.topic} of {self.path}", stored.typename))
            types = _ros1_types(stored.typename, stored.ros1_definition)
            return from_ros1(stored.typename, types.deserialize_ros1(stored.load(), stored.typename))
        except (*DAMAGE, SerdeError, TypesysError, AttributeError) as error:
            raise InputError(f"{self.path}: a message on {stored.topic} is damaged: {error}") from None

    def header(self, stored: Stored) -> tuple[Header, int, bool]:
        """The header that a message starts with, without loading the rest; then a RadarAdc's `frame` and `complete`."""
        try:
            (length,) = struct.unpack_from("<I", stored.head, 12)
            frame_id = stored.head[16 : 16 + length].rstrip(b"\0").decode()
        except (struct.error, ValueError):
            raise InputError(f"{self.path}: a message on {stored.topic} has no readable header") from None
        end = word_after_header(stored.head, ros1=bool(stored.ros1_definition))
        frame = int.from_bytes(stored.head[end : end + 8], "little")
        return Header(serialized_stamp_ns(stored.head), frame_id), frame, stored.head[end + 8 : end + 9] != b"\0"


def _uncompressed(stored: Stored) -> Stored:
    """rosbag2 can compress each message by itself. CDR never starts with zstd's magic number."""
    if stored.ros1_definition or not stored.head.startswith(ZSTD_MAGIC):
        return stored
    return stored._replace(head=unzstd(stored.load())[:HEAD_BYTES], load=lambda: unzstd(stored.load()))


@lru_cache(maxsize=32)
def _ros1_types(typename: str, definition: str) -> Typestore:
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, typename))
    return store
