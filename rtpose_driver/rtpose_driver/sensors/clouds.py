"""The returns in a LiDAR driver's message: any PointCloud2 layout, or Livox's CustomMsg."""

import struct
from typing import Any

import numpy as np
from jaxtyping import Float32

from rtpose_core.errors import InputError
from rtpose_core.messages.conversions import word_after_header
from rtpose_core.messages.typestore import Buffer

POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
CUSTOM = ("livox_ros_driver2/msg/CustomMsg", "livox_interfaces/msg/CustomMsg", "livox_ros_driver/msg/CustomMsg")
FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))
CUSTOM_POINT = np.dtype(
    {"names": ["x", "y", "z", "intensity"], "formats": ["<f4"] * 3 + ["u1"], "offsets": [4, 8, 12, 16]}
)
CUSTOM_POINT_BYTES = 19


def returns(records: np.ndarray, origin: object) -> Float32[np.ndarray, "point xyzi"]:
    """From named fields. A shot that hit nothing comes as zeros or NaN, and is left out."""
    names = records.dtype.names or ()
    if not {"x", "y", "z"} <= set(names):
        raise InputError(f"{origin} has the fields {', '.join(names) or 'none'}; a cloud needs x, y and z")
    points = np.zeros((4, records.size), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for row, name in zip(points, ("x", "y", "z", "intensity"), strict=True):
            row[:] = records[name].ravel() if name in names else 0
    return points.T[np.isfinite(points[:3]).all(axis=0) & points[:3].any(axis=0)]


def cloud_records(message: Any, origin: object) -> np.ndarray:
    """For bags, which are read where there is no sensor_msgs_py."""
    try:
        order = ">" if message.is_bigendian else "<"
        fields: Any = {f.name: (order + FIELD_TYPES[f.datatype], f.offset) for f in message.fields if f.name}
        strides = message.row_step if message.height > 1 else 0, message.point_step
        if message.height * message.width * max(message.point_step, 1) > len(message.data):
            raise ValueError("it promises more points than it holds")
        return np.ndarray((message.height, message.width), np.dtype(fields), message.data, strides=strides)
    except (KeyError, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"a cloud on {origin} is damaged: {error}") from None


def custom_records(data: Buffer, origin: object, *, ros1: bool = False) -> np.ndarray:
    """Straight from the serialized bytes: as 24,000 Python objects, a scan would take longer to read than to make."""
    try:
        timebase = word_after_header(data, ros1=ros1)
        (count,) = struct.unpack_from("<I", data, timebase + 16)
        return np.ndarray(count, CUSTOM_POINT, data, timebase + 20, (CUSTOM_POINT_BYTES + (not ros1),))
    except (struct.error, ValueError, TypeError) as error:
        raise InputError(f"a CustomMsg on {origin} is damaged: {error}") from None
