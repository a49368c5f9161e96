"""The encoding for networks that read the whole tensor of the newest frame."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float32
from torch import Tensor

from rtpose_core.frames.frames import Entries
from rtpose_core.frames.grid import Grid
from rtpose_inference.encodings.encoding import ONNX_SOURCE, Encoding
from rtpose_inference.encodings.history import History
from rtpose_inference.pose_network import NetworkInput, PoseNetwork


class VolumeEncoding(Encoding):
    """Gives echo strengths in a channels-last array. A sparse tensor is filled up with zeros."""

    is_large = True
    onnx_description = f"`tensor`, float32 (1, Doppler, z, y, x): the values of one of {ONNX_SOURCE}, times its scale."

    def __init__(self, grid: Grid, channels: int) -> None:
        self._shape = (channels, *grid.shape)

    def batch(
        self, histories: Sequence[History], device: torch.device | str = "cpu"
    ) -> Float32[Tensor, "batch doppler z y x"]:
        values = [self._newest_values(history) for history in histories]
        if isinstance(values[0], Tensor):  # they were made on a GPU, and have stayed there
            stacked = torch.stack([torch.as_tensor(volume) for volume in values])
        else:
            stacked = torch.from_numpy(np.stack(values)).to(device)
        volumes = stacked.to(torch.float32, memory_format=torch.channels_last_3d)
        for volume, history in zip(volumes, histories, strict=True):
            volume.mul_(float(np.float32(history.scale)))
        return volumes

    def _newest_values(self, history: History) -> np.ndarray | Tensor:
        content = history.tensors[0]
        assert content is not None
        return content.filled(self._shape) if isinstance(content, Entries) else content

    def to_onnx(self, source: NetworkInput, network: PoseNetwork) -> dict[str, Tensor]:  # noqa: ARG002
        assert isinstance(source, Tensor)
        return {"tensor": source.contiguous()}
