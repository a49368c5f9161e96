"""Compressed camera images as raw ones, for viewers that cannot decode them."""

from typing import Any

import cv2
import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames import Reading
from rtpose_core.sensor_messages import image_message


def decompressed_message(reading: Reading) -> Any:
    data = reading.build(reading.header).data
    pixels = cv2.imdecode(data, cv2.IMREAD_COLOR) if len(data) else None
    if pixels is None:
        raise InputError(f"an image on {reading.topic.name} cannot be decoded")
    return image_message(reading.header, np.asarray(pixels, np.uint8), "bgr8")
