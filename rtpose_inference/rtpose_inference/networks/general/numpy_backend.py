"""Runs the networks on NumPy's arrays."""

from collections.abc import Callable, Mapping

import numpy as np
from jaxtyping import Float32, Int64

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_inference.networks.general.backend import Backend, Linear

Rows = Float32[np.ndarray, "row channel"]

LEAST_VARIANCE = 1e-5
"""As in torch's layer norm."""
CACHE_LINE_BYTES = 64
INPUTS_AT_ONCE = 8
"""A product adds this many terms to each sum before it stores that again."""


class WrongWeightError(Exception):
    """A layer's weight is missing, or has another shape."""


class NumpyBackend(Backend[np.ndarray]):
    """`weights` have the names and the shapes that torch gives them."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.unused_weights = dict(weights)

    def layer(self, linear: Linear) -> Callable[[Rows], Rows]:
        weight = _aligned(self._taken(f"{linear.name}.weight", (linear.outputs, linear.inputs)).T)
        bias = np.zeros(linear.outputs, np.float32)
        if linear.has_bias:
            bias[:] = self._taken(f"{linear.name}.bias", bias.shape)

        def apply(values: Rows) -> Rows:
            result = np.empty((len(values), len(bias)), np.float32)
            _write_product(values, weight, bias, result)
            return result

        return apply

    def _taken(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        weight = self.unused_weights.pop(name, None)
        if weight is None or weight.shape != shape:
            raise WrongWeightError(name)
        return weight

    def from_numpy(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values, np.float32)

    def to_numpy(self, values: np.ndarray) -> np.ndarray:
        return values

    def float32(self, values: np.ndarray) -> np.ndarray:
        return values

    def rows(self, values: Rows, numbers: Int64[np.ndarray, " row"]) -> Rows:
        return values.take(numbers, axis=0)

    def normalised(self, values: Rows) -> Rows:
        result = np.empty_like(values)
        _write_normalised(values, result)
        return result

    def silu(self, values: np.ndarray) -> np.ndarray:
        half = 0.5 * values  # with tanh, nothing can overflow
        return half + half * np.tanh(half)

    def relu(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(values, 0)

    def exp(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values)


def _aligned(matrix: np.ndarray) -> Float32[np.ndarray, "row column"]:
    """A copy that begins with a cache line. A vector that lies across two lines takes twice as long to load."""
    memory = np.empty(4 * matrix.size + CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE_BYTES
    aligned = memory[start : start + 4 * matrix.size].view(np.float32).reshape(matrix.shape)
    aligned[:] = matrix
    return aligned


@leaf_kernel
def _write_product(
    values: Rows, weight: Float32[np.ndarray, "input output"], bias: Float32[np.ndarray, " output"], result: Rows
) -> None:
    """`values @ weight + bias`. With so few rows BLAS takes twice as long, and its threads would spin between frames.

    Each weight is fetched from memory once, and not at all for the empty cells that make up most of an image.
    """
    inputs, outputs = weight.shape
    for row in range(len(values)):
        for output in range(outputs):
            result[row, output] = bias[output]

    groups = inputs // INPUTS_AT_ONCE
    for group in range(groups):
        first = group * INPUTS_AT_ONCE
        for row in range(len(values)):
            size = np.float32(0)
            for step in range(INPUTS_AT_ONCE):
                size += abs(values[row, first + step])
            if size == 0:
                continue
            for output in range(outputs):
                total = result[row, output]
                for step in range(INPUTS_AT_ONCE):
                    total += values[row, first + step] * weight[first + step, output]
                result[row, output] = total
    for rest in range(groups * INPUTS_AT_ONCE, inputs):
        for row in range(len(values)):
            for output in range(outputs):
                result[row, output] += values[row, rest] * weight[rest, output]


@leaf_kernel
def _write_normalised(values: Rows, result: Rows) -> None:
    rows, channels = values.shape
    for row in range(rows):
        total = 0.0
        squares = 0.0
        for channel in range(channels):
            value = np.float64(values[row, channel])
            total += value
            squares += value * value
        mean = total / channels
        scale = 1 / np.sqrt(squares / channels - mean * mean + LEAST_VARIANCE)
        for channel in range(channels):
            result[row, channel] = (values[row, channel] - mean) * scale
