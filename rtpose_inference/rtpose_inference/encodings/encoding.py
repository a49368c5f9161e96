"""How each kind of network takes its frames. Training, inference and export all build their input here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float32
from torch import Tensor

from rtpose_core.frames.frames import KEPT_POINTS, POINT_COLUMNS, Entries
from rtpose_inference.models.config import ModelConfig
from rtpose_inference.models.history import LAG_TOLERANCE_S, History
from rtpose_inference.models.pillar_input import Bags, pillar_bags
from rtpose_inference.pillars import PillarStem, Summed

ONNX_SOURCE = "the tensors on `grid` from the frames of `radar` (see the radar/tensor topic, or rtpose.tensors)"
ONNX_AGES = f"Lag i is the frame whose age is nearest to {{lags}}[i], if within {LAG_TOLERANCE_S} s."


class PillarsAndPoints(NamedTuple):
    pillars: Bags | Summed
    points: Float32[Tensor, "batch lag row 5"]
    mirrored: Float32[Tensor, " batch"]


NetworkInput = Float32[Tensor, "batch doppler z y x"] | Float32[Tensor, "batch lag 256 5"] | Bags | PillarsAndPoints


class Encoding(ABC):
    is_large = False
    """Whether the network takes a whole dense tensor. It then wants every core, and gigabytes for each sample."""
    suits_bfloat16 = True
    """Points do not, since it would round their coordinates to centimetres."""
    onnx_description: str

    def __init__(self, config: ModelConfig, channels: int) -> None:
        self._config = config
        self._shape = (channels, *config.grid.shape)

    @abstractmethod
    def batch(self, histories: Sequence[History], device: torch.device | str = "cpu") -> NetworkInput: ...

    @abstractmethod
    def to_onnx(self, source: Any, network: torch.nn.Module) -> dict[str, Tensor]:
        """A batch of one, as the named inputs of the exported graph."""

    def from_onnx(self, inputs: Sequence[Tensor], network: torch.nn.Module) -> Any:  # noqa: ARG002
        """The first step of the exported graph."""
        return inputs[0]


class VolumeEncoding(Encoding):
    is_large = True
    onnx_description = f"`tensor`, float32 (1, Doppler, z, y, x): the values of one of {ONNX_SOURCE}, times its scale."

    def batch(self, histories: Sequence[History], device: torch.device | str = "cpu") -> Tensor:
        contents = [history.tensors[0] for history in histories]
        values: Any = [content.filled(self._shape) if isinstance(content, Entries) else content for content in contents]
        stacked = torch.stack(values) if torch.is_tensor(values[0]) else torch.from_numpy(np.stack(values)).to(device)
        volumes = stacked.to(torch.float32, memory_format=torch.channels_last_3d)
        for volume, history in zip(volumes, histories, strict=True):
            volume.mul_(float(np.float32(history.scale)))
        return volumes

    def to_onnx(self, source: Tensor, network: torch.nn.Module) -> dict[str, Tensor]:  # noqa: ARG002
        return {"tensor": source.contiguous()}


class PointEncoding(Encoding):
    suits_bfloat16 = False
    onnx_description = (
        f"`points`, float32 (1, lag, 256, 5): the `points` of {ONNX_SOURCE}. Columns: {', '.join(POINT_COLUMNS)}; "
        f"strongest first, then rows of zeros. {ONNX_AGES.format(lags='lags_s')} "
        "For one that is missing, repeat the next newer."
    )

    def batch(self, histories: Sequence[History], device: torch.device | str = "cpu") -> Tensor:
        filled = []
        for history in histories:
            lags = np.arange(len(history.has_frame))
            next_newer = np.maximum.accumulate(np.where(history.has_frame, lags, 0))
            filled.append(history.points[next_newer])
        return _all_rows(_points_tensor(filled, device))

    def to_onnx(self, source: Tensor, network: torch.nn.Module) -> dict[str, Tensor]:  # noqa: ARG002
        return {"points": source}


class PillarEncoding(Encoding):
    onnx_description = (
        f"Every value that is not zero in {ONNX_SOURCE}, in any order. `values`, float32 (entry), times the tensor's "
        f"scale; `index`, int64 (entry, 5): its lag, Doppler, z, y and x. {ONNX_AGES.format(lags='lags_s')} "
        "Leave out one that is missing."
    )

    def batch(self, histories: Sequence[History], device: torch.device | str = "cpu") -> Bags:
        assert self._config.pillars
        entries: Any = [history.tensors for history in histories]
        scales = np.array([history.scale for history in histories], np.float32)
        return Bags(
            *(part.to(device) for part in pillar_bags(entries, self._shape, self._config.pillars.cells, scales))
        )

    def to_onnx(self, source: Bags, network: torch.nn.Module) -> dict[str, Tensor]:
        """Entries in any order, since a sorted list of bags would need a loop in ONNX."""
        return {"values": source.value, "index": _stem(network).indices(source)}

    def from_onnx(self, inputs: Sequence[Tensor], network: torch.nn.Module) -> Summed:
        values, index = inputs
        return _stem(network).scattered(index, values)


class MemoryEncoding(Encoding):
    """Pillars of the last moments for finding people, and points of the last seconds for posing them."""

    suits_bfloat16 = False
    onnx_description = (
        f"{PillarEncoding.onnx_description} `points`, float32 (1, lag, 256, 5): the same tensors' `points`. Columns: "
        f"{', '.join(POINT_COLUMNS)}. {ONNX_AGES.format(lags='point_lags_s')} One that is missing is all zeros."
    )

    def __init__(self, config: ModelConfig, channels: int) -> None:
        super().__init__(config, channels)
        self._pillars = PillarEncoding(config, channels)

    def batch(self, histories: Sequence[History], device: torch.device | str = "cpu") -> PillarsAndPoints:
        points = _points_tensor([history.points for history in histories], device)
        mirrored = points.new_tensor([history.mirrored for history in histories])
        return PillarsAndPoints(self._pillars.batch(histories, device), points, mirrored)

    def to_onnx(self, source: Any, network: torch.nn.Module) -> dict[str, Tensor]:
        return self._pillars.to_onnx(source.pillars, network) | {"points": _all_rows(source.points)}

    def from_onnx(self, inputs: Sequence[Tensor], network: torch.nn.Module) -> PillarsAndPoints:
        return PillarsAndPoints(self._pillars.from_onnx(inputs[:2], network), inputs[2], torch.zeros(1))


def encoding_of(config: ModelConfig, channels: int) -> Encoding:
    """The one place that asks what kind of input a network takes."""
    if config.pillars:
        kind = MemoryEncoding if config.network.point_lags_s else PillarEncoding
        return kind(config, channels)
    return PointEncoding(config, channels) if config.network.point_lags_s else VolumeEncoding(config, channels)


def _points_tensor(points: Sequence[np.ndarray], device: torch.device | str) -> Float32[Tensor, "batch lag row 5"]:
    return torch.from_numpy(np.stack(points)).to(device, torch.float32)


def _all_rows(points: Float32[Tensor, "batch lag row 5"]) -> Float32[Tensor, "batch lag 256 5"]:
    return torch.nn.functional.pad(points, (0, 0, 0, KEPT_POINTS - points.shape[2]))


def _stem(network: torch.nn.Module) -> PillarStem:
    return next(layer for layer in network.modules() if isinstance(layer, PillarStem))
