"""A tensor seen from above, as a picture."""

import math

import cv2
import numpy as np
from jaxtyping import UInt8

from rtpose_core.frames.frames import RadarTensor

SPAN_DB = 50.0
LONG_SIDE_PX = 400


def strength_from_above(tensor: RadarTensor) -> UInt8[np.ndarray, "y x"]:
    """The strongest value over Doppler and height, in decibels: 255 is the peak, and 0 is `SPAN_DB` under it."""
    # Positive floats sort as their bits do, and NumPy compares integers a hundred times faster than float16.
    bits = tensor.values.view(np.uint16)
    _, _, y_count, x_count = bits.shape
    strength = bits.reshape(-1, y_count, x_count).max(axis=0).view(np.float16).astype(np.float32)
    peak = strength.max()
    if peak > 0:
        strength /= peak
    with np.errstate(divide="ignore"):
        level = 1 + 20 * np.log10(strength) / SPAN_DB
    return (255 * level.clip(0, 1)).astype(np.uint8)


def top_view(tensor: RadarTensor) -> UInt8[np.ndarray, "height width bgr"]:
    """`strength_from_above` in colour. Forward is up; left is left."""
    upright = strength_from_above(tensor).T[::-1, ::-1]  # x rises towards the top, and y towards the left

    depth_m, width_m, _ = tensor.grid.extent_m
    long_side_m = max(depth_m, width_m)
    size_px = (math.ceil(width_m / long_side_m * LONG_SIDE_PX), math.ceil(depth_m / long_side_m * LONG_SIDE_PX))
    return np.asarray(cv2.applyColorMap(cv2.resize(upright, size_px), cv2.COLORMAP_INFERNO), np.uint8)
