"""How a layer reaches what it computed for the same candidate some steps ago.

Training has all steps of a clip in one batch. Inference has one step at a time, and remembers the earlier ones. The
results are the same.
"""

from abc import ABC, abstractmethod

import numpy as np
import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_inference.networks.general.following import MOST_CANDIDATES, NO_PARENT

LONGEST_LAG = 16


class Past(ABC):
    @abstractmethod
    def earlier(self, layer: nn.Module, values: Float[Tensor, "row channel"], lag: int) -> Float[Tensor, "row channel"]:
        """The values that this layer had for each row's ancestor of `lag` steps ago, or zeros where there is none."""


class BatchPast(Past):
    """The ancestors are other rows of the same batch."""

    def __init__(self, parents: Int64[np.ndarray, " row"]) -> None:
        # One more row, which is its own parent, stands for all the missing ones.
        nobody = len(parents)
        self._ancestors = {1: np.append(np.where(parents == NO_PARENT, nobody, parents), nobody)}
        for lag in range(2, LONGEST_LAG + 1):
            self._ancestors[lag] = self._ancestors[1][self._ancestors[lag - 1]]

    def earlier(self, layer: nn.Module, values: Tensor, lag: int) -> Tensor:  # noqa: ARG002
        return functional.pad(values, (0, 0, 0, 1)).index_select(0, torch.from_numpy(self._ancestors[lag][:-1]))


class StreamPast(Past):
    """Each layer keeps its values of the last steps in a ring."""

    _ROWS = (LONGEST_LAG + 1) * MOST_CANDIDATES
    """The row after these holds zeros."""

    def __init__(self) -> None:
        self._rings: dict[nn.Module, Tensor] = {}
        self._first_row = 0
        self._ancestors = np.empty((0, LONGEST_LAG + 1), np.int64)
        """For each candidate and each lag from 0, a row of the rings."""

    def advance(self, parents: Int64[np.ndarray, " candidate"]) -> None:
        """Begins a step, whose candidates had these rows in the step before."""
        self._first_row = (self._first_row + MOST_CANDIDATES) % self._ROWS
        ancestors = np.full((len(parents), LONGEST_LAG + 1), self._ROWS)
        ancestors[:, 0] = self._first_row + np.arange(len(parents))
        has_parent = parents != NO_PARENT
        ancestors[has_parent, 1:] = self._ancestors[parents[has_parent], :-1]
        self._ancestors = ancestors

    def earlier(self, layer: nn.Module, values: Tensor, lag: int) -> Tensor:
        if layer not in self._rings:
            self._rings[layer] = values.new_zeros(self._ROWS + 1, values.shape[1])
        ring = self._rings[layer]
        ring[self._first_row : self._first_row + len(values)] = values
        return ring.index_select(0, torch.from_numpy(self._ancestors[:, lag]))
