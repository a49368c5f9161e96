"""NumPy arrays as the fields of messages."""

import math

import numpy as np
from jaxtyping import Float, UInt8

from rtpose_core.errors import InputError


def flat_bytes(values: np.ndarray) -> UInt8[np.ndarray, " byte"]:
    """An array as the value of a `uint8[]` field, in C order. A contiguous array is not copied."""
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def read_array(data: UInt8[np.ndarray, " byte"], dtype: type, shape: tuple[int, ...], topic: str) -> np.ndarray:
    """The reverse of `flat_bytes`. The bytes must fill the shape exactly."""
    expected = math.prod(shape) * np.dtype(dtype).itemsize
    if len(data) != expected:
        raise InputError(f"{topic}: a message has {len(data):,} bytes, but its shape {shape} needs {expected:,}")
    return np.frombuffer(data, dtype).reshape(shape)


def is_rigid(matrix: Float[np.ndarray, "4 4"]) -> bool:
    """Whether a matrix that came in a message is a rotation and a shift, with no NaN and no huge number."""
    if not (np.abs(matrix) < 1e9).all():
        return False
    rotation = matrix[:3, :3]
    return bool(np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) and np.linalg.det(rotation) > 0)
