"""mm-Pose's settings and its preset."""

import math
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from jaxtyping import Float64
from pydantic import Field

from rtpose_core.frames.frames import KEPT_POINTS
from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import Metres
from rtpose_inference.architectures import Changes, ReadsPoints, one_person_changes
from rtpose_inference.settings import Pillars, Width

if TYPE_CHECKING:
    from rtpose_inference.pose_network import PoseNetwork

LEAST_SPREAD_M = 0.5

Pose = Annotated[tuple[tuple[Metres, Metres, Metres], ...], Field(min_length=len(Joint), max_length=len(Joint))]
Spread = Annotated[Metres, Field(ge=LEAST_SPREAD_M)]


class MmPoseSettings(ReadsPoints):
    """The defaults are the published sizes."""

    kind: Literal["mm-pose"] = "mm-pose"
    side: int = Field(default=16, ge=2, le=math.isqrt(KEPT_POINTS))
    """The side of each image, in pixels. Each pixel holds one point."""
    convolutions: tuple[Width, ...] = Field(default=(16, 32, 64), min_length=1, max_length=6)
    dense: tuple[Width, ...] = Field(default=(512, 256, 128), min_length=1, max_length=6)
    convolution_dropout: float = Field(default=0.2, ge=0, lt=1)
    dense_dropout: float = Field(default=0.3, ge=0, lt=1)
    mean_pose_m: Pose | None = None
    """The mean of the training labels. Without it, every joint starts in the middle of the grid."""
    spread_m: tuple[Spread, Spread, Spread] | None = None
    """Their standard deviation along x, y and z. Without it, the images and the joints are scaled to the grid."""

    def build(self, grid: Grid, channels: int) -> "PoseNetwork":  # noqa: ARG002
        from rtpose_inference.networks.mm_pose.network import MmPose

        return MmPose(
            lags=len(self.lags_s),
            side=self.side,
            convolutions=self.convolutions,
            dense=self.dense,
            convolution_dropout=self.convolution_dropout,
            dense_dropout=self.dense_dropout,
            mean_pose_m=np.array(self.mean_pose_m or [grid.middle_m] * len(Joint)),
            spread_m=np.array(self.spread_m or grid.extent_m / 2),
        )

    @classmethod
    def preset_changes(cls, grid: Grid, pillars: Pillars | None) -> dict[str, Changes]:
        own = {"network": {"kind": "mm-pose"}, "schedule": {"learning_rate": 1e-3, "offset_weight": 1}}
        return {"mm-pose": one_person_changes(grid, pillars) | own}

    def adapted(self, joints: Float64[np.ndarray, "person 15 3"]) -> Self:
        """If the hidden units had to carry the mean pose, dropout's noise on it would drown every movement."""
        mean_pose_m = joints.mean(axis=0).round(3).tolist()
        spread_m = joints.reshape(-1, 3).std(axis=0).clip(min=LEAST_SPREAD_M).round(3).tolist()
        changes = {"mean_pose_m": tuple(tuple(joint) for joint in mean_pose_m), "spread_m": tuple(spread_m)}
        return self.model_copy(update=changes)
