"""mmMesh's settings and its preset."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from rtpose_core.frames.frames import KEPT_POINTS
from rtpose_core.frames.grid import Grid
from rtpose_inference.architectures import Changes, ReadsPoints, one_person_changes
from rtpose_inference.settings import Lags, Pillars

if TYPE_CHECKING:
    from rtpose_inference.pose_network import PoseNetwork


class MmMeshSettings(ReadsPoints):
    """The LSTMs take one step for each lag."""

    kind: Literal["mmmesh"] = "mmmesh"
    lags_s: Lags = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
    points: int = Field(default=128, ge=8, le=KEPT_POINTS)
    """How many points it reads of each frame."""
    lstm_layers: int = Field(default=3, ge=1, le=8)

    def build(self, grid: Grid, channels: int) -> "PoseNetwork":  # noqa: ARG002
        from rtpose_inference.networks.mmmesh.network import MmMesh

        return MmMesh(grid, points=self.points, lstm_layers=self.lstm_layers)

    @classmethod
    def preset_changes(cls, grid: Grid, pillars: Pillars | None) -> dict[str, Changes]:
        own = {"network": {"kind": "mmmesh"}, "schedule": {"offset_weight": 1}}
        return {"mmmesh": one_person_changes(grid, pillars) | own}
