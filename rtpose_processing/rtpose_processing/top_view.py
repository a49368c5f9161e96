"""A tensor seen from above, as a picture."""

import cv2
import numpy as np
from jaxtyping import UInt8

from rtpose_core.frames.frames import RadarTensor

SPAN_DB = 50.0
LONG_SIDE_PX = 400


def top_view(tensor: RadarTensor) -> UInt8[np.ndarray, "height width bgr"]:
    """The strongest value over Doppler and height, in decibels under the peak. Forward is up; left is left."""
    # Positive floats sort as their bits do, and NumPy compares integers a hundred times faster than float16.
    bits = tensor.values.view(np.uint16)
    strength = bits.reshape(-1, *bits.shape[2:]).max(axis=0).view(np.float16).astype(np.float32)
    with np.errstate(divide="ignore"):
        level = 1 + 20 * np.log10(strength / (strength.max() or 1)) / SPAN_DB
    grey = (255 * level.clip(0, 1)).astype(np.uint8).T[::-1, ::-1]
    extent_m = tensor.grid.extent_m[1::-1]
    width, height = np.ceil(extent_m / extent_m.max() * LONG_SIDE_PX).astype(int).tolist()
    return np.asarray(cv2.applyColorMap(cv2.resize(grey, (width, height)), cv2.COLORMAP_INFERNO), np.uint8)
