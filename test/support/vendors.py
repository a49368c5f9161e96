"""Bags as the vendors' drivers and `ros2 bag record` would leave them. The tests use these too."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rtpose_core.frames.frames import Header
from rtpose_core.messages.conversions import flat_bytes, header_message
from rtpose_core.messages.typestore import make

LAYOUTS = ("livox_ros2_driver", "livox_ros_driver2", "CustomMsg")
FIELDS = [
    ("x", "<f4", 7),
    ("y", "<f4", 7),
    ("z", "<f4", 7),
    ("intensity", "<f4", 7),
    ("tag", "u1", 2),
    ("line", "u1", 2),
]
CUSTOM = {
    "CustomPoint": "uint32 offset_time; float32 x; float32 y; float32 z; uint8 reflectivity; uint8 tag; uint8 line",
    "CustomMsg": "std_msgs/Header header; uint64 timebase; uint32 point_num; uint8 lidar_id; "
    "uint8[3] rsvd; CustomPoint[] points",
}
STORE = get_typestore(Stores.ROS2_JAZZY)
for _name, _text in CUSTOM.items():
    STORE.register(get_types_from_msg(_text.replace("; ", "\n"), f"livox_ros_driver2/msg/{_name}"))

Logged = tuple[str, int, Any]
"""A topic, when the message arrived, and the message."""


def livox_message(stamp_ns: int, points: np.ndarray, layout: str, frame_id: str = "livox_frame") -> Any:
    """With a shot that hit nothing at the end."""
    header, points = header_message(Header(stamp_ns, frame_id)), np.vstack([points, np.zeros(4)])
    if layout == "CustomMsg":
        point, message = (STORE.types[f"livox_ros_driver2/msg/{name}"] for name in CUSTOM)
        rows = [point(7, x, y, z, int(intensity), 16, 3) for x, y, z, intensity in points.tolist()]
        return message(header, stamp_ns, len(rows), 192, np.zeros(3, np.uint8), rows)
    fields = FIELDS + [("timestamp", "<f8", 8)] * (layout == "livox_ros_driver2")
    records = np.ones(len(points), [field[:2] for field in fields])
    for (name, _, _), column in zip(fields, points.T, strict=False):
        records[name] = column
    places: Any = records.dtype.fields
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=header,
        height=1,
        width=len(records),
        fields=[
            make("sensor_msgs/msg/PointField", name=n, offset=places[n][1], datatype=t, count=1) for n, _, t in fields
        ],
        point_step=records.itemsize,
        row_step=records.nbytes,
        data=flat_bytes(records),
        is_dense=True,
    )


def jpeg_message(stamp_ns: int, bgr: np.ndarray) -> Any:
    header, data = header_message(Header(stamp_ns, "camera")), cv2.imencode(".jpg", bgr)[1].ravel()
    return make("sensor_msgs/msg/CompressedImage", header=header, format="bgr8; jpeg compressed bgr8", data=data)


def write_vendor_bag(path: Path, messages: Iterable[Logged]) -> Path:
    connections = {}
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        for topic, log_ns, message in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=STORE)
            writer.write(connections[topic], log_ns, STORE.serialize_cdr(message, message.__msgtype__))
    return path
