"""How a layer reaches what it computed for the same candidate some steps ago.

Training has all steps of a clip in one batch. Inference has one step at a time, and remembers the earlier ones. The
results are the same.
"""

from abc import ABC, abstractmethod
from typing import Generic

import numpy as np
from jaxtyping import Float32, Int64

from rtpose_inference.networks.general.backend import Array
from rtpose_inference.networks.general.following import MOST_CANDIDATES

LONGEST_LAG = 16


class Past(ABC, Generic[Array]):
    @abstractmethod
    def with_earlier(self, layer: str, values: Array, lag: int) -> Array:
        """Each row, and after it what this layer had for its ancestor of `lag` steps ago, or zeros if there is none."""


class StreamPast(Past[np.ndarray]):
    """Each layer keeps its values of the last steps in a ring."""

    _ROWS = (LONGEST_LAG + 1) * MOST_CANDIDATES
    """The row after these holds zeros."""

    def __init__(self) -> None:
        self._rings: dict[str, Float32[np.ndarray, "row channel"]] = {}
        self._first_row = 0
        self._ancestors = np.full((MOST_CANDIDATES + 1, LONGEST_LAG + 1), self._ROWS)
        """For each candidate and each lag from 0, a row of the rings. `NO_PARENT` picks the last, which has none."""

    def advance(self, parents: Int64[np.ndarray, " candidate"]) -> None:
        """Begins a step, whose candidates had these rows in the step before."""
        self._first_row = (self._first_row + MOST_CANDIDATES) % self._ROWS
        count = len(parents)
        self._ancestors[:count, 1:] = self._ancestors.take(parents, axis=0)[:, :-1]
        self._ancestors[:count, 0] = np.arange(self._first_row, self._first_row + count)

    def with_earlier(self, layer: str, values: np.ndarray, lag: int) -> np.ndarray:
        count, channels = values.shape
        if layer not in self._rings:
            self._rings[layer] = np.zeros((self._ROWS + 1, channels), np.float32)
        ring = self._rings[layer]
        ring[self._first_row : self._first_row + count] = values
        now_and_then = self._ancestors[:count, : lag + 1 : lag]
        return ring.take(now_and_then, axis=0).reshape(count, 2 * channels)
