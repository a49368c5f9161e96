"""Bags as the vendors' drivers and `ros2 bag record` would leave them."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rtpose_core.frames.frames import Header
from rtpose_core.messages.arrays import flat_bytes
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.typestore import Message, make

LAYOUTS = ("livox_ros2_driver", "livox_ros_driver2", "CustomMsg")
FIELDS = {"x": "<f4", "y": "<f4", "z": "<f4", "intensity": "<f4", "tag": "u1", "line": "u1"}
DATATYPES = {"u1": 2, "<f4": 7, "<f8": 8}
"""PointField's code for each NumPy type."""
CUSTOM_POINT = "livox_ros_driver2/msg/CustomPoint"
CUSTOM_MESSAGE = "livox_ros_driver2/msg/CustomMsg"
DEFINITIONS = {
    CUSTOM_POINT: "uint32 offset_time; float32 x; float32 y; float32 z; uint8 reflectivity; uint8 tag; uint8 line",
    CUSTOM_MESSAGE: (
        "std_msgs/Header header; uint64 timebase; uint32 point_num; uint8 lidar_id; uint8[3] rsvd; CustomPoint[] points"
    ),
}
STORE = get_typestore(Stores.ROS2_JAZZY)
for _typename, _fields in DEFINITIONS.items():
    STORE.register(get_types_from_msg(_fields.replace("; ", "\n"), _typename))

Logged = tuple[str, int, Message]
"""A topic, when the message arrived, and the message."""


def livox_message(stamp_ns: int, points: np.ndarray, layout: str, frame_id: str = "livox_frame") -> Message:
    """The points in one of the `LAYOUTS`, followed by a shot that hit nothing."""
    header = header_message(Header(stamp_ns, frame_id))
    points = np.vstack([points, np.zeros(4)])
    if layout == "CustomMsg":
        rows = [STORE.types[CUSTOM_POINT](7, x, y, z, int(intensity), 16, 3) for x, y, z, intensity in points.tolist()]
        return STORE.types[CUSTOM_MESSAGE](header, stamp_ns, len(rows), 192, np.zeros(3, np.uint8), rows)

    types = FIELDS | {"timestamp": "<f8"} if layout == "livox_ros_driver2" else FIELDS
    records = np.ones(len(points), list(types.items()))
    for name, column in zip(("x", "y", "z", "intensity"), points.T, strict=True):
        records[name] = column
    fields = []
    offset = 0
    for name, number_type in types.items():
        datatype = DATATYPES[number_type]
        fields.append(make("sensor_msgs/msg/PointField", name=name, offset=offset, datatype=datatype, count=1))
        offset += np.dtype(number_type).itemsize
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=header,
        height=1,
        width=len(records),
        fields=fields,
        point_step=records.itemsize,
        row_step=records.nbytes,
        data=flat_bytes(records),
        is_dense=True,
    )


def jpeg_message(stamp_ns: int, bgr: np.ndarray) -> Message:
    header = header_message(Header(stamp_ns, "camera"))
    _, jpeg = cv2.imencode(".jpg", bgr)
    return make(
        "sensor_msgs/msg/CompressedImage", header=header, format="bgr8; jpeg compressed bgr8", data=jpeg.ravel()
    )


def write_vendor_bag(path: Path, messages: Iterable[Logged], store: Typestore = STORE) -> Path:
    connections = {}
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        for topic, log_ns, message in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            writer.write(connections[topic], log_ns, store.serialize_cdr(message, message.__msgtype__))
    return path
