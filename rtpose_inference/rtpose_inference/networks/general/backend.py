"""The few operations that the networks are made of. They are trained with torch, and run on NumPy's arrays.

Importing torch takes longer than all else at the start, and most of a small computer's memory. It also costs more
for each call than one step's small arrays take to compute.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from jaxtyping import Int64


class AnyArray(Protocol):
    """What the networks use of NumPy's arrays and of torch's tensors themselves, where the two agree."""

    def __add__(self, other: Any, /) -> Self: ...
    def __rmul__(self, factor: float, /) -> Self: ...
    def __getitem__(self, index: Any, /) -> Self: ...

    @property
    def reshape(self) -> Callable[..., Self]: ...
    @property
    def sum(self) -> Callable[..., Self]: ...
    @property
    def clip(self) -> Callable[..., Self]: ...


Array = TypeVar("Array", bound=AnyArray)
"""Its first axis has a row for each candidate, and its last the channels."""


class Linear(NamedTuple):
    """Describes a fully connected layer."""

    name: str
    """As in the model's file."""
    inputs: int
    outputs: int
    has_bias: bool = True
    starts_at_zero: bool = False
    needs_float32: bool = False
    """Training may compute the other layers in bfloat16."""


class Backend(ABC, Generic[Array]):
    """It has one network's weights, and the operations in which NumPy and torch differ."""

    @abstractmethod
    def layer(self, linear: Linear) -> Callable[[Array], Array]:
        """The layer that is described, with its weights."""

    @abstractmethod
    def from_numpy(self, values: np.ndarray) -> Array:
        """Whole numbers become real ones."""

    @abstractmethod
    def to_numpy(self, values: Array) -> np.ndarray:
        """No gradient flows back through the result."""

    @abstractmethod
    def float32(self, values: Array) -> Array: ...

    @abstractmethod
    def rows(self, values: Array, numbers: Int64[np.ndarray, " row"]) -> Array: ...

    @abstractmethod
    def normalised(self, values: Array) -> Array:
        """Each row with a mean of 0 and a variance of 1."""

    @abstractmethod
    def silu(self, values: Array) -> Array: ...

    @abstractmethod
    def relu(self, values: Array) -> Array: ...

    @abstractmethod
    def exp(self, values: Array) -> Array: ...
