"""Runs the networks with torch, so that they can be trained."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from jaxtyping import Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_inference.networks.general.backend import Backend, Linear
from rtpose_inference.networks.general.following import NO_PARENT
from rtpose_inference.networks.general.past import LONGEST_LAG, Past


class TorchBackend(Backend[Tensor]):
    """Each layer starts with new weights."""

    def __init__(self) -> None:
        self.weights: dict[str, Tensor] = {}
        """By their names in the model's file."""

    def load(self, weights: Mapping[str, Tensor]) -> None:
        with torch.no_grad():
            for name, weight in self.weights.items():
                weight.copy_(weights[name])

    def layer(self, linear: Linear) -> Callable[[Tensor], Tensor]:
        module = nn.Linear(linear.inputs, linear.outputs, bias=linear.has_bias)
        for name, weight in module.named_parameters(linear.name):
            self.weights[name] = weight
            if linear.starts_at_zero:
                nn.init.zeros_(weight)

        def in_float32(values: Tensor) -> Tensor:
            with torch.autocast("cpu", enabled=False):
                return module(values)

        return in_float32 if linear.needs_float32 else module

    def from_numpy(self, values: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(values)
        if tensor.is_floating_point():
            return tensor
        # Casting straight to the type that a layer computes in saves a pass over the images, the largest array.
        return tensor.to(torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32)

    def to_numpy(self, values: Tensor) -> np.ndarray:
        return values.detach().numpy()

    def float32(self, values: Tensor) -> Tensor:
        return values.float()

    def rows(self, values: Tensor, numbers: Int64[np.ndarray, " row"]) -> Tensor:
        return values.index_select(0, torch.from_numpy(numbers))

    def normalised(self, values: Tensor) -> Tensor:
        return functional.layer_norm(values, values.shape[1:])

    def silu(self, values: Tensor) -> Tensor:
        return functional.silu(values)

    def relu(self, values: Tensor) -> Tensor:
        return functional.relu(values)

    def exp(self, values: Tensor) -> Tensor:
        return values.exp()


class BatchPast(Past[Tensor]):
    """The ancestors are other rows of the same batch."""

    def __init__(self, parents: Int64[np.ndarray, " row"]) -> None:
        # One more row, which is its own parent, stands for all the missing ones.
        nobody = len(parents)
        self._ancestors = {1: np.append(np.where(parents == NO_PARENT, nobody, parents), nobody)}
        for lag in range(2, LONGEST_LAG + 1):
            self._ancestors[lag] = self._ancestors[1][self._ancestors[lag - 1]]

    def with_earlier(self, layer: str, values: Tensor, lag: int) -> Tensor:  # noqa: ARG002
        earlier = functional.pad(values, (0, 0, 0, 1)).index_select(0, torch.from_numpy(self._ancestors[lag][:-1]))
        return torch.cat([values, earlier], dim=1)
