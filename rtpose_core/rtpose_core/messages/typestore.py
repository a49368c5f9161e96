"""Message classes and CDR without ROS, from rosbags: Jazzy's types, and ours from the one copy of the .msg files.

Nodes publish and receive these as bytes too. That makes one code path for bags and topics, and spares the
copies that rclpy makes of a large array.
"""

import struct
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rtpose_core.errors import InputError
from rtpose_core.messages.topics import TF_STATIC, Topic

DEFINITIONS = Path(__file__).parents[1] / "msg"
RADAR_SCAN = "radar_msgs/msg/RadarScan"
OTHER_PACKAGES = {
    TF_STATIC.typename: "geometry_msgs/TransformStamped[] transforms",
    RADAR_SCAN: "std_msgs/Header header\nradar_msgs/RadarReturn[] returns",
    "radar_msgs/msg/RadarReturn": (
        "float32 range\nfloat32 azimuth\nfloat32 elevation\nfloat32 doppler_velocity\nfloat32 amplitude"
    ),
}
"""The fields of standard types that rosbags may lack."""

Buffer = bytes | memoryview


@cache
def typestore(release: Stores = Stores.ROS2_JAZZY) -> Typestore:
    store = get_typestore(release)
    for path in DEFINITIONS.glob("*.msg"):
        store.register(get_types_from_msg(path.read_text(encoding="utf-8"), f"rtpose_msgs/msg/{path.stem}"))
    for typename, fields in OTHER_PACKAGES.items():
        store.register(get_types_from_msg(fields, typename))
    return store


def make(typename: str, /, **fields: Any) -> Any:
    """Fields that are left out are zero or empty, as in rclpy."""
    store = typestore()
    blanks = {name: _blank(kind) for name, kind in store.fielddefs[typename][1] if name not in fields}
    return store.types[typename](**blanks, **fields)


def _blank(field: Any) -> Any:
    node, detail = field
    if node == Nodetype.NAME:
        return make(detail)
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else np.dtype(detail[0]).type().item()
    (element_node, element), count = detail[0], detail[1] if node == Nodetype.ARRAY else 0
    if element_node == Nodetype.BASE and element[0] != "string":
        return np.zeros(count, element[0])
    return [_blank(detail[0]) for _ in range(count)]


def _from_ros1(typename: str, message: Any) -> Any:
    """The Jazzy form of a ROS 1 message: no sequence numbers, and CameraInfo's matrices in lower case."""

    def value(field: Any, old: Any) -> Any:
        node, detail = field
        if node == Nodetype.NAME:
            return _from_ros1(detail, old)
        return [value(detail[0], item) for item in old] if isinstance(old, list) else old

    fields = typestore().fielddefs[typename][1]
    return make(typename, **{n: value(f, getattr(message, n if hasattr(message, n) else n.upper())) for n, f in fields})


def serialized(message: Any) -> memoryview:
    return typestore().serialize_cdr(message, message.__msgtype__)


def serialized_bytes(message: Any) -> bytes:
    """As rclpy wants it. A frame or an image ends in its data, which is then copied only once."""
    last_field = typestore().fielddefs[message.__msgtype__][1][-1][0]
    data = getattr(message, last_field)
    if not (last_field == "data" and isinstance(data, np.ndarray) and data.dtype == np.uint8):
        return bytes(serialized(message))
    head = serialized(replace(message, data=data[:0]))
    return b"".join([head[:-4], struct.pack("=I", len(data)), np.ascontiguousarray(data).data])


def deserialized(data: Buffer, topic: Topic, *, ros1: bool = False) -> Any:
    """Large arrays are views of `data`. The definitions are our own, since a bag's would be run as code."""
    try:
        if ros1:
            return _from_ros1(topic.typename, typestore(Stores.ROS1_NOETIC).deserialize_ros1(data, topic.typename))
        return typestore().deserialize_cdr(data, topic.typename)
    except (SerdeError, struct.error, ValueError, AssertionError, IndexError) as error:
        raise InputError(f"a message on {topic.name} is not a {topic.typename}: {error}") from None
