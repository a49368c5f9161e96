"""Writes a standard rosbag2 MCAP bag that keeps what it finished, however the writing ends."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from rtpose_core import topics
from rtpose_core.bags.mcap_file import MAGIC, OWN_NAME
from rtpose_core.bags.mcap_writer import McapWriter
from rtpose_core.bags.parts import storage_files
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import Inputs, atomic_output, check_output
from rtpose_core.frames.frames import Header, PointFrame, RigFrame
from rtpose_core.labels.label_file import check_inherits_no_labels
from rtpose_core.messages.radar_frames import frame_message
from rtpose_core.messages.radar_info import info_message
from rtpose_core.messages.skeletons import skeletons_message
from rtpose_core.messages.transforms import tf_message
from rtpose_core.messages.typestore import Buffer, Message, serialized_parts, typestore
from rtpose_core.rig.radar import AnyInfo
from rtpose_core.rig.transforms import Transform
from rtpose_core.topics import Topic

RESERVE_BYTES = 2**24
"""Left free for the index. Closing a bag on a full disk can corrupt its last frame."""


class BagWriter:
    """Writes a bag folder in place, inside a `with` block. `atomic_bag` makes one that appears only when complete."""

    def __init__(
        self, path: Path, custom_data: Mapping[str, str], namespace: str = topics.NAMESPACE, *, direct: bool = False
    ) -> None:
        """`direct` is quicker for gigabytes, but then `flush` keeps nothing."""
        self._path = path
        self._namespace = namespace
        self._writer = Writer(path, version=9, storage_plugin=StoragePlugin.MCAP)
        our_mcap_writer: Any = partial(McapWriter, direct=direct)
        self._writer.STORAGE_PLUGINS = {StoragePlugin.MCAP: our_mcap_writer}
        self._connections: dict[Topic, Connection] = {}
        for key, value in custom_data.items():
            self._writer.set_custom_data(key, value)

    def __enter__(self) -> Self:
        self._writer.open()
        assert isinstance(self._writer.storage, McapWriter)
        self._file: McapWriter = self._writer.storage
        # metadata.yaml has it too, but a crash leaves that unwritten, and a single file has none.
        self._file.add_metadata(OWN_NAME, self._writer.custom_data)
        return self

    def flush(self) -> None:
        """After this, what has been written survives if the process is killed."""
        self._file.flush()

    def __exit__(self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None) -> None:
        # After a failed write the file's end is unknown. Without an index, readers find the last whole message.
        if kind is not None and issubclass(kind, OSError):
            self._writer.abort()
        else:
            self._writer.close()

    def write_serialized(self, topic: Topic, log_ns: int, data: Buffer) -> None:
        self._write_parts(topic, log_ns, [data])

    def write(self, topic: Topic, log_ns: int, message: Message) -> None:
        self._write_parts(topic, log_ns, serialized_parts(message))

    def _write_parts(self, topic: Topic, log_ns: int, parts: list[Buffer]) -> None:
        if shutil.disk_usage(self._path).free < sum(map(len, parts)) + RESERVE_BYTES:
            raise InputError(f"the disk that holds {self._path} is full, so writing stopped")
        if topic not in self._connections:
            name = topic.full_name(self._namespace)
            self._connections[topic] = self._writer.add_connection(
                name, topic.typename, typestore=typestore(), offered_qos_profiles=[_qos(topic)]
            )
        self._writer.write(self._connections[topic], log_ns, parts)  # type: ignore[arg-type]

    def write_transforms(self, stamp_ns: int, transforms: Iterable[Transform]) -> None:
        self.write(topics.TF_STATIC, stamp_ns, tf_message(stamp_ns, transforms))

    def write_info(self, header: Header, info: AnyInfo) -> None:
        self.write(topics.INFO, header.stamp_ns, info_message(header, info))

    def write_rig(self, header: Header, info: AnyInfo, transforms: Iterable[Transform]) -> None:
        """Writes what a bag starts with: the radar's info, and where the sensors are."""
        self.write_info(header, info)
        self.write_transforms(header.stamp_ns, transforms)

    def write_frame(self, frame: RigFrame) -> None:
        """The radar's message goes last, so that one which survives a crash has its labels and readings too."""
        header = frame.radar.header
        if frame.labels is not None:
            self.write(topics.LABELS, header.stamp_ns, skeletons_message(header, frame.labels))
        for reading in frame.readings:
            self.write(reading.topic, reading.log_ns(header), reading.build(reading.header))
        topic = topics.DETECTIONS if isinstance(frame.radar, PointFrame) else topics.ADC
        self.write(topic, header.stamp_ns, frame_message(frame.radar))


def check_bag_output(path: Path, *, force: bool, inputs: Inputs) -> None:
    """`check_output` for a bag. `force` replaces only a bag that rtpose wrote, and only if its folder holds no more."""
    sources = [Path(name) for name in inputs if name]
    sources_and_parts = list(sources)
    for source in sources:
        sources_and_parts += storage_files(source)
    check_output(path, force=force, inputs=sources_and_parts)
    if path.exists():
        _check_is_own_bag(path)
    check_inherits_no_labels(path, sources)


def _check_is_own_bag(path: Path) -> None:
    parts = [path]
    if path.is_dir():
        parts = storage_files(path)
        other_files = set(path.iterdir()) - set(parts)
        if parts:
            other_files.discard(path / "metadata.yaml")
        if other_files:
            raise InputError(f"{path} holds more than a bag, so --force does not replace it")
    if not all(_is_own(part) for part in parts):
        raise InputError(
            f"{path} is not a bag that rtpose wrote, so not even --force replaces it; choose another name, or remove it"
        )


def _is_own(file: Path) -> bool:
    """Whether rtpose wrote this storage file. An empty file counts, since it holds nothing."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        head = stream.read(2**12)
    if not head:
        return True
    if not head.startswith(MAGIC):
        return False
    header_record = head[:40]  # it names the library that wrote the file
    # Earlier versions wrote through rosbags, and began with one of our own message types.
    is_from_earlier_version = b"rosbags-" in header_record and b"rtpose_msgs/msg/" in head
    return OWN_NAME.encode() in header_record or is_from_earlier_version


@contextmanager
def atomic_bag(path: Path, custom_data: Mapping[str, str], *, direct: bool = False) -> Iterator[BagWriter]:
    """A bag that appears only when it is complete: a folder, or one file if the name ends in .mcap.

    `direct` writes it past the page cache. That pays if its messages come about as fast as a disk takes them.
    """
    with atomic_output(path) as scratch:
        is_single_file = scratch.suffix == ".mcap"
        folder = scratch.with_suffix("") if is_single_file else scratch
        with BagWriter(folder, custom_data, direct=direct) as writer:
            yield writer
        if is_single_file:
            storage_files(folder)[0].rename(scratch)


def _qos(topic: Topic) -> Qos:
    """The QoS with which `ros2 bag play` will publish the topic."""
    forever = QosTime(9_223_372_036, 854_775_807)
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=1 if topic.latched else 10,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE,
        deadline=forever,
        lifespan=forever,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=forever,
        avoid_ros_namespace_conventions=False,
    )
