"""The interface of an encoding."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from rtpose_inference.encodings.history import LAG_TOLERANCE_S, History
from rtpose_inference.pose_network import NetworkInput, PoseNetwork

ONNX_SOURCE = "the tensors on `grid` from the frames of `radar` (see the radar/tensor topic, or rtpose.tensors)"
"""A phrase for `Encoding.onnx_description`."""


def onnx_lag_rule(metadata_key: str) -> str:
    """A sentence for `Encoding.onnx_description`. The key names the lags in the exported file's metadata."""
    return f"Lag i is the frame whose age is nearest to {metadata_key}[i], if within {LAG_TOLERANCE_S} s."


class Encoding(ABC):
    """Turns recent frames into the input of one kind of network."""

    is_large = False
    """Whether the network takes a whole dense tensor. It then needs every core, and gigabytes for each sample."""
    suits_bfloat16 = True
    """False for points, since bfloat16 would round their coordinates to centimetres."""
    onnx_description: str
    """Tells the user of an exported file how to build its inputs."""
    onnx_entry_inputs: tuple[str, ...] = ()
    """The ONNX inputs that have a row for each entry, so that their length changes from frame to frame."""

    @abstractmethod
    def batch(self, histories: Sequence[History], device: torch.device | str = "cpu") -> NetworkInput:
        """The network's input, with one sample for each history."""

    @abstractmethod
    def to_onnx(self, source: NetworkInput, network: PoseNetwork) -> dict[str, Tensor]:
        """A batch of one, as the named inputs of the exported graph."""

    def from_onnx(self, inputs: Sequence[Tensor], network: PoseNetwork) -> NetworkInput:  # noqa: ARG002
        """The first step of the exported graph, which turns its inputs back into the network's."""
        return inputs[0]
