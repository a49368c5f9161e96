"""Message classes and their serialization (CDR), from rosbags: Jazzy's types, and ours from their .msg files.

Nodes also publish and receive messages as bytes. So bags and topics share one code path, and rclpy makes no
extra copies of a large array.
"""

import struct
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import Typesdict
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rtpose_core.errors import InputError
from rtpose_core.topics import TF_STATIC, Topic

DEFINITIONS = Path(__file__).parents[1] / "msg"
RADAR_SCAN = "radar_msgs/msg/RadarScan"
OTHER_PACKAGES = {
    TF_STATIC.typename: "geometry_msgs/TransformStamped[] transforms",
    RADAR_SCAN: "std_msgs/Header header\nradar_msgs/RadarReturn[] returns",
    "radar_msgs/msg/RadarReturn": (
        "float32 range\nfloat32 azimuth\nfloat32 elevation\nfloat32 doppler_velocity\nfloat32 amplitude"
    ),
    "vision_msgs/msg/Detection3DArray": "std_msgs/Header header\nvision_msgs/Detection3D[] detections",
    "vision_msgs/msg/Detection3D": (
        "std_msgs/Header header\nvision_msgs/ObjectHypothesisWithPose[] results\n"
        "vision_msgs/BoundingBox3D bbox\nstring id"
    ),
    "vision_msgs/msg/ObjectHypothesisWithPose": (
        "vision_msgs/ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
    "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "hri_msgs/msg/IdsList": "std_msgs/Header header\nstring[] ids",
}
"""The fields of standard types that rosbags may lack."""

Buffer = bytes | memoryview

Message: TypeAlias = Any
"""A ROS message. Its class is generated at run time, so a type checker cannot know its fields."""

FieldType = tuple[Nodetype, Any]
"""How rosbags describes a field: its kind, and details whose form depends on the kind.

    BASE        (name of a number type or "string", greatest length)
    NAME        the name of another message type
    ARRAY       (type of an element, length)
    SEQUENCE    (type of an element, greatest length)
"""


@cache
def typestore(release: Stores = Stores.ROS2_JAZZY) -> Typestore:
    """The message types of a ROS release, with ours added."""
    store = get_typestore(release)
    types: Typesdict = {}
    for path in DEFINITIONS.glob("*.msg"):
        types |= get_types_from_msg(path.read_text(encoding="utf-8"), f"rtpose_msgs/msg/{path.stem}")
    for typename, fields in OTHER_PACKAGES.items():
        types |= get_types_from_msg(fields, typename)
    store.register(types)
    return store


def make(typename: str, /, **fields: object) -> Message:
    """A message of this type. Fields that are left out are zero or empty, as in rclpy."""
    defaults = {name: _default(field_type) for name, field_type in _fields_of(typename) if name not in fields}
    message_class: Callable[..., Message] = typestore().types[typename]
    return message_class(**defaults, **fields)


def _fields_of(typename: str) -> list[tuple[str, Any]]:
    """The name and the `FieldType` of each field."""
    _constants, fields = typestore().fielddefs[typename]
    return fields


def _default(field_type: FieldType) -> object:
    kind, details = field_type
    if kind == Nodetype.NAME:
        return make(details)
    if kind == Nodetype.BASE:
        base_name = details[0]
        if base_name == "string":
            return ""
        return np.dtype(base_name).type(0).item()

    element_type, length = details
    if kind == Nodetype.SEQUENCE:
        length = 0
    element_kind, element_details = element_type
    if element_kind == Nodetype.BASE and element_details[0] != "string":
        return np.zeros(length, element_details[0])
    return [_default(element_type) for _ in range(length)]


def serialized(message: Message) -> memoryview:
    return typestore().serialize_cdr(message, message.__msgtype__)


def serialized_bytes(message: Message) -> bytes:
    """The same as `bytes(serialized(message))`, which is what rclpy publishes, but quicker for a frame or an image."""
    return b"".join(serialized_parts(message))


def serialized_parts(message: Message) -> list[Buffer]:
    """`serialized(message)`, in pieces. A frame or an image ends with a large array of bytes, which is not copied."""
    last_field, _ = _fields_of(message.__msgtype__)[-1]
    data = getattr(message, last_field)
    ends_with_bytes = last_field == "data" and isinstance(data, np.ndarray) and data.dtype == np.uint8
    if not ends_with_bytes:
        return [serialized(message)]
    # Without its data, the message ends with the array's length, in four bytes.
    without_data = serialized(replace(message, data=data[:0]))
    return [without_data[:-4], struct.pack("=I", len(data)), np.ascontiguousarray(data).data]


def deserialized(data: Buffer, topic: Topic, *, ros1: bool = False) -> Message:
    """The message in these bytes. Its large arrays are views of `data`.

    The definitions are always our own, since rosbags would compile those of a bag and run them as code.
    """
    try:
        if ros1:
            message = typestore(Stores.ROS1_NOETIC).deserialize_ros1(data, topic.typename)
            return _message_from_ros1(topic.typename, message)
        return typestore().deserialize_cdr(data, topic.typename)
    except (SerdeError, struct.error, ValueError, AssertionError, IndexError) as error:
        raise InputError(f"a message on {topic.name} is not a {topic.typename}: {error}") from None


def _message_from_ros1(typename: str, old: Message) -> Message:
    """The Jazzy form of a ROS 1 message. Fields that Jazzy lacks, such as a header's `seq`, are left out."""
    fields = {}
    for name, field_type in _fields_of(typename):
        # ROS 1 names the matrices of CameraInfo in capitals.
        old_name = name if hasattr(old, name) else name.upper()
        fields[name] = _value_from_ros1(field_type, getattr(old, old_name))
    return make(typename, **fields)


def _value_from_ros1(field_type: FieldType, old: object) -> object:
    kind, details = field_type
    if kind == Nodetype.NAME:
        return _message_from_ros1(details, old)
    if isinstance(old, list):
        element_type = details[0]
        return [_value_from_ros1(element_type, element) for element in old]
    return old
