"""The pixels of raw and compressed camera messages."""

import io
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import UInt8
from PIL import Image

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.messages.sensors import image_message
from rtpose_core.messages.typestore import Message
from rtpose_core.rig.lens import MAX_SIDE_PX

RAW = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
COMPRESSED_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")


class Encoding(NamedTuple):
    """How the pixels of a raw image are stored."""

    pixel_bytes: int
    to_bgr: int | None
    """OpenCV's code for the conversion, or None if the pixels are BGR already."""


ENCODINGS = {
    "bgr8": Encoding(3, None),
    "8UC3": Encoding(3, None),
    "rgb8": Encoding(3, cv2.COLOR_RGB2BGR),
    "bgra8": Encoding(4, cv2.COLOR_BGRA2BGR),
    "rgba8": Encoding(4, cv2.COLOR_RGBA2BGR),
    "mono8": Encoding(1, cv2.COLOR_GRAY2BGR),
    "8UC1": Encoding(1, cv2.COLOR_GRAY2BGR),
    # OpenCV names a Bayer pattern from its second row and column, and ROS from its first.
    "bayer_rggb8": Encoding(1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": Encoding(1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": Encoding(1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": Encoding(1, cv2.COLOR_BayerGB2BGR),
    "yuv422": Encoding(2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": Encoding(2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": Encoding(2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": Encoding(2, cv2.COLOR_YUV2BGR_YUY2),
}


def pixels(message: Message, origin: object) -> UInt8[np.ndarray, "row column bgr"]:
    """The picture in an Image or a CompressedImage."""
    try:
        if message.__msgtype__ == COMPRESSED:
            picture = _compressed_pixels(message, origin)
        else:
            picture = _raw_pixels(message, origin)
    except (cv2.error, ValueError, OSError, Image.DecompressionBombError, Image.DecompressionBombWarning):
        picture = None
    if picture is None:
        raise InputError(f"an image on {origin} cannot be decoded")
    return np.asarray(picture, np.uint8)


def decompressed_message(header: Header, message: Message, origin: object) -> Message:
    """A CompressedImage as a raw Image, for viewers that cannot decode it."""
    return image_message(header, pixels(message, origin), "bgr8")


def _compressed_pixels(message: Message, origin: object) -> np.ndarray | None:
    # A few bytes can unpack to gigabytes, so the size is checked first. Pillow reads it without decoding.
    width, height = Image.open(io.BytesIO(message.data), formats=COMPRESSED_FORMATS).size
    _check_size(width, height, origin)
    return cv2.imdecode(message.data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)


def _raw_pixels(message: Message, origin: object) -> np.ndarray:
    if message.encoding not in ENCODINGS:
        raise InputError(f"{origin} has the encoding {message.encoding!r}, not one of: {', '.join(ENCODINGS)}")
    _check_size(message.width, message.height, origin)
    encoding = ENCODINGS[message.encoding]
    padded_rows = message.data.reshape(message.height, message.step)
    rows = padded_rows[:, : message.width * encoding.pixel_bytes]
    picture = rows.reshape(message.height, message.width, encoding.pixel_bytes)
    if encoding.to_bgr is None:
        return picture
    return cv2.cvtColor(picture, encoding.to_bgr)


def _check_size(width: int, height: int, origin: object) -> None:
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
        raise InputError(f"an image on {origin} is {width} x {height}; each side must be 1 to {MAX_SIDE_PX} pixels")
