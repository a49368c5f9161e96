"""The encoding for HRRadarPose with a memory head."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float32
from torch import Tensor

from rtpose_core.frames.frames import POINT_COLUMNS
from rtpose_core.frames.grid import Grid
from rtpose_inference.encodings.encoding import Encoding, onnx_lag_rule
from rtpose_inference.encodings.history import History
from rtpose_inference.encodings.pillars import PillarEncoding
from rtpose_inference.encodings.points import stacked_points, with_all_rows
from rtpose_inference.pillars import EmbeddingInput, PillarSums
from rtpose_inference.pose_network import NetworkInput, PoseNetwork
from rtpose_inference.settings import Pillars


class PillarsAndPoints(NamedTuple):
    """The pillars of the last moments are for finding people, and the points of the last seconds for posing them."""

    pillars: EmbeddingInput | PillarSums
    points: Float32[Tensor, "batch lag row 5"]
    """A missing frame is all zeros."""
    mirrored: Float32[Tensor, " batch"]
    """1 for a sample that augmentation has mirrored, and otherwise 0."""


class MemoryEncoding(Encoding):
    """Gives `PillarsAndPoints`."""

    suits_bfloat16 = False
    onnx_description = (
        f"{PillarEncoding.onnx_description} `points`, float32 (1, lag, 256, 5): the same tensors' `points`. Columns: "
        f"{', '.join(POINT_COLUMNS)}. {onnx_lag_rule('point_lags_s')} One that is missing is all zeros."
    )
    onnx_entry_inputs = PillarEncoding.onnx_entry_inputs

    def __init__(self, pillars: Pillars, grid: Grid, channels: int) -> None:
        self._pillar_encoding = PillarEncoding(pillars, grid, channels)

    def batch(self, histories: Sequence[History], device: torch.device | str = "cpu") -> PillarsAndPoints:
        points = stacked_points([history.points for history in histories], device)
        mirrored = points.new_tensor([history.mirrored for history in histories])
        return PillarsAndPoints(self._pillar_encoding.batch(histories, device), points, mirrored)

    def to_onnx(self, source: NetworkInput, network: PoseNetwork) -> dict[str, Tensor]:
        assert isinstance(source, PillarsAndPoints)
        return self._pillar_encoding.to_onnx(source.pillars, network) | {"points": with_all_rows(source.points)}

    def from_onnx(self, inputs: Sequence[Tensor], network: PoseNetwork) -> PillarsAndPoints:
        *pillar_inputs, points = inputs
        sums = self._pillar_encoding.from_onnx(pillar_inputs, network)
        return PillarsAndPoints(sums, points, mirrored=torch.zeros(1))
