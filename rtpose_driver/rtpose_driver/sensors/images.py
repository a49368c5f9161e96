"""The pixels of raw and compressed camera messages."""

import io
from typing import Any

import cv2
import numpy as np
from jaxtyping import UInt8
from PIL import Image

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.messages.sensors import image_message
from rtpose_core.rig.lens import MAX_SIDE_PX

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
# OpenCV names a Bayer pattern from its second row and column, and ROS from its first.
ENCODINGS = {
    "bgr8": (3, None), "8UC3": (3, None), "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR), "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR), "8UC1": (1, cv2.COLOR_GRAY2BGR),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR), "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR), "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY), "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2), "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
}  # fmt: skip
"""Bytes a pixel, and the conversion to BGR."""


def pixels(message: Any, origin: object) -> UInt8[np.ndarray, "row column bgr"]:
    try:
        if message.__msgtype__ == COMPRESSED:
            # A few bytes can promise gigabytes. Pillow reads the size alone.
            _check_size(*Image.open(io.BytesIO(message.data), formats=FORMATS).size, origin)
            picture = cv2.imdecode(message.data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        elif message.encoding in ENCODINGS:
            _check_size(message.width, message.height, origin)
            size, conversion = ENCODINGS[message.encoding]
            rows = message.data.reshape(message.height, message.step)[:, : message.width * size]
            picture = rows.reshape(message.height, message.width, size)
            picture = picture if conversion is None else cv2.cvtColor(picture, conversion)
        else:
            raise InputError(f"{origin} has the encoding {message.encoding!r}, not one of: {', '.join(ENCODINGS)}")
    except (cv2.error, ValueError, OSError, Image.DecompressionBombError, Image.DecompressionBombWarning):
        picture = None
    if picture is None:
        raise InputError(f"an image on {origin} cannot be decoded")
    return np.asarray(picture, np.uint8)


def _check_size(width: int, height: int, origin: object) -> None:
    if not 0 < min(width, height) <= max(width, height) <= MAX_SIDE_PX:
        raise InputError(f"an image on {origin} is {width} x {height}; each side must be 1 to {MAX_SIDE_PX} pixels")


def decompressed_message(header: Header, message: Any, origin: object) -> Any:
    """For viewers that cannot decode."""
    return image_message(header, pixels(message, origin), "bgr8")
