"""The returns in a LiDAR driver's message: any PointCloud2 layout, or Livox's CustomMsg."""

import struct

import numpy as np
from jaxtyping import Float32

from rtpose_core.errors import InputError
from rtpose_core.messages.headers import offset_after_header
from rtpose_core.messages.typestore import Buffer, Message

POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
"""NumPy's type for each `datatype` of a PointField."""

CUSTOM = ("livox_ros_driver2/msg/CustomMsg", "livox_interfaces/msg/CustomMsg", "livox_ros_driver/msg/CustomMsg")
CUSTOM_POINT = np.dtype(
    {"names": ["x", "y", "z", "intensity"], "formats": ["<f4", "<f4", "<f4", "u1"], "offsets": [4, 8, 12, 16]}
)
ROS1_CUSTOM_POINT_BYTES = 19
CDR_CUSTOM_POINT_BYTES = 20
"""CDR pads each point to a multiple of four bytes."""
CUSTOM_LENGTH_OFFSET = 16
"""Between its header and the length of its list of points, a CustomMsg has timebase, point_num, lidar_id and rsvd."""


def returns(records: np.ndarray, origin: object) -> Float32[np.ndarray, "point xyzi"]:
    """The points in an array with named fields. A shot that hit nothing comes as zeros or NaN, and is left out."""
    names = records.dtype.names or ()
    if not {"x", "y", "z"} <= set(names):
        raise InputError(f"{origin} has the fields {', '.join(names) or 'none'}; a cloud needs x, y and z")
    values = np.zeros((4, records.size), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for row, name in enumerate(("x", "y", "z", "intensity")):
            if name in names:
                values[row] = records[name].ravel()
    xyz = values[:3]
    is_hit = np.isfinite(xyz).all(axis=0) & xyz.any(axis=0)
    return values.T[is_hit]


def cloud_records(message: Message, origin: object) -> np.ndarray:
    """A PointCloud2's data as an array with named fields. It needs no sensor_msgs_py, so bags are read without ROS."""
    try:
        byte_order = ">" if message.is_bigendian else "<"
        layout: dict[str, tuple[str, int]] = {}
        for field in message.fields:
            if field.name:
                layout[field.name] = (byte_order + FIELD_TYPES[field.datatype], field.offset)
        if message.height * message.width * max(message.point_step, 1) > len(message.data):
            raise ValueError("it promises more points than it holds")
        row_step = message.row_step if message.height > 1 else 0  # with one row, a wrong row_step does not matter
        point_type = np.dtype(layout)  # type: ignore[call-overload]
        shape = (message.height, message.width)
        return np.ndarray(shape, point_type, message.data, strides=(row_step, message.point_step))
    except (KeyError, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"a cloud on {origin} is damaged: {error}") from None


def custom_records(data: Buffer, origin: object, *, ros1: bool = False) -> np.ndarray:
    """A serialized CustomMsg's points as an array with named fields.

    They are read straight from the bytes. Deserializing a scan into 24,000 Python objects would be too slow.
    """
    point_bytes = ROS1_CUSTOM_POINT_BYTES if ros1 else CDR_CUSTOM_POINT_BYTES
    try:
        length_offset = offset_after_header(data, ros1=ros1) + CUSTOM_LENGTH_OFFSET
        (count,) = struct.unpack_from("<I", data, length_offset)
        return np.ndarray(count, CUSTOM_POINT, data, offset=length_offset + 4, strides=(point_bytes,))
    except (struct.error, ValueError, TypeError) as error:
        raise InputError(f"a CustomMsg on {origin} is damaged: {error}") from None
