"""Each kind of network as settings, which a preset chooses and a model file stores. They need no torch."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from jaxtyping import Float64
from pydantic import Field

from rtpose_core.frames.frames import KEPT_POINTS
from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import Metres
from rtpose_core.schema import Frozen

if TYPE_CHECKING:
    from rtpose_inference.pose_network import PoseNetwork

NORM_GROUPS = 8
MAX_LAG_S = 10
LEAST_SPREAD_M = 0.5

Width = Annotated[int, Field(ge=NORM_GROUPS, le=1024, multiple_of=NORM_GROUPS)]
Blocks = Annotated[int, Field(ge=1, le=16)]
Lags = Annotated[tuple[Annotated[float, Field(ge=0, le=MAX_LAG_S)], ...], Field(min_length=1, max_length=64)]
"""The ages of the frames that a network sees, in seconds."""
Xyz = tuple[Metres, Metres, Metres]
Spread = Annotated[Metres, Field(ge=LEAST_SPREAD_M)]
Norm = Literal["group", "batch"]


class Architecture(Frozen):
    kind: str

    @property
    def tensor_lags_s(self) -> tuple[float, ...]:
        """The ages of the frames whose tensors the network reads."""
        return ()

    @property
    def point_lags_s(self) -> tuple[float, ...]:
        """The ages of the frames whose strongest points it reads."""
        return ()

    def adapted(self, joints: Float64[np.ndarray, "person 15 3"]) -> Self:  # noqa: ARG002
        """With any settings that come from the training labels, for a network that starts from nothing."""
        return self

    def build(self, grid: Grid, channels: int) -> "PoseNetwork":
        """A new network, for tensors of that many Doppler channels."""
        raise NotImplementedError


class Pillars(Frozen):
    """Folds height, Doppler and the recent past into channels, so that the network works on the floor plan."""

    cells: int = Field(default=3, ge=1, le=8)
    """A pillar is this many voxels along y and along x."""
    width: Width = 128
    lags_s: Lags = (0.0, 0.1, 0.2, 0.3, 0.5)


class ReadsTensor(Architecture):
    """The network gets (batch, Doppler, z, y, x), or with pillars the entries that are not zero."""

    pillars: Pillars | None = None

    @property
    def tensor_lags_s(self) -> tuple[float, ...]:
        return self.pillars.lags_s if self.pillars else (0.0,)


class ReadsPoints(Architecture):
    """The network gets (batch, lag, 256, 5): the strongest moving CFAR points, then rows of zeros."""

    lags_s: Lags = (0.0,)

    @property
    def point_lags_s(self) -> tuple[float, ...]:
        return self.lags_s


class Memory(Frozen):
    """A head that poses each person from the points around them in the last few seconds."""

    frames: int = Field(default=32, ge=1, le=128)
    period_s: float = Field(default=0.1, ge=0.01, le=10)
    """Between the frames that it reads. Of a faster radar it skips some."""
    reach_m: float = Field(default=1.5, gt=0, le=5)
    """How far from the pelvis a point may be, in range and sideways."""
    point_width: Width = 64
    width: Width = 128
    blocks: Blocks = 5

    @property
    def lags_s(self) -> tuple[float, ...]:
        return tuple(round(frame * self.period_s, 6) for frame in range(self.frames))


class Voxels(Frozen):
    """RF-Pose3D's head: a residual network on the region around a person scores every voxel for every joint."""

    width: Width = 32
    blocks: Blocks = 3
    reach_m: float = Field(default=0.8, gt=0, le=2)
    """From the region's middle to its outer cells. It spans every height."""


class HRRadarPoseSettings(ReadsTensor):
    kind: Literal["hrradarpose"] = "hrradarpose"
    branches: tuple[Width, ...] = Field(default=(32, 32, 64, 64), min_length=1, max_length=6)
    neck: Width = 128
    centre_head: Width = 32
    offset_head: tuple[Width, ...] = Field(default=(32,), min_length=1, max_length=6)
    offset_tail: tuple[Width, ...] = Field(default=(), max_length=6)
    """Widths of 1 x 1 layers that end the offset head. They add depth for next to nothing."""
    doppler: bool = True
    """Without it, the network sees the tensor averaged over Doppler."""
    norm: Norm = "group"
    """The paper's block has a group norm before each convolution. HRNet's has a batch norm after it."""
    voxel_head: Voxels | None = None
    """Takes the place of the offset head."""
    memory: Memory | None = None
    """Gives the joints. The other head then only says where to look."""

    @property
    def point_lags_s(self) -> tuple[float, ...]:
        return self.memory.lags_s if self.memory else ()

    def build(self, grid: Grid, channels: int) -> "PoseNetwork":
        from rtpose_inference.networks.hrradarpose import HRRadarPose

        return HRRadarPose(self, grid, channels)


class RfPose3dSettings(ReadsTensor):
    kind: Literal["rf-pose3d"] = "rf-pose3d"
    width: Width = 32
    feature_blocks: Blocks = 6
    proposal_blocks: Blocks = 3
    box_m: float = Field(default=0.8, gt=0, le=4)
    """The side of a person's square in the top view, and of every window that is proposed."""
    voxel_head: Voxels = Voxels()

    def build(self, grid: Grid, channels: int) -> "PoseNetwork":
        from rtpose_inference.networks.rf_pose3d import RfPose3d

        return RfPose3d(self, grid, channels)


class MmPoseSettings(ReadsPoints):
    kind: Literal["mm-pose"] = "mm-pose"
    side: int = Field(default=16, ge=2, le=int(KEPT_POINTS**0.5))
    """Of each image, in pixels. A pixel is a point."""
    convolutions: tuple[Width, ...] = Field(default=(16, 32, 64), min_length=1, max_length=6)
    dense: tuple[Width, ...] = Field(default=(512, 256, 128), min_length=1, max_length=6)
    convolution_dropout: float = Field(default=0.2, ge=0, lt=1)
    dense_dropout: float = Field(default=0.3, ge=0, lt=1)
    mean_pose_m: Annotated[tuple[Xyz, ...], Field(min_length=len(Joint), max_length=len(Joint))] | None = None
    spread_m: tuple[Spread, Spread, Spread] | None = None
    """Of the training labels. Without them, the images and the joints are scaled to the whole grid."""

    def adapted(self, joints: Float64[np.ndarray, "person 15 3"]) -> Self:
        """If hidden units had to carry the mean pose, dropout's noise on it would drown every movement."""
        spread_m = joints.reshape(-1, 3).std(axis=0).clip(min=LEAST_SPREAD_M)
        mean_pose_m = tuple(map(tuple, joints.mean(axis=0).round(3).tolist()))
        return self.model_copy(update={"mean_pose_m": mean_pose_m, "spread_m": tuple(spread_m.round(3).tolist())})

    def build(self, grid: Grid, channels: int) -> "PoseNetwork":  # noqa: ARG002
        from rtpose_inference.networks.mm_pose import MmPose

        return MmPose(self, grid)


class MmMeshSettings(ReadsPoints):
    kind: Literal["mmmesh"] = "mmmesh"
    lags_s: Lags = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
    points: int = Field(default=128, ge=8, le=KEPT_POINTS)
    lstm_layers: int = Field(default=3, ge=1, le=8)

    def build(self, grid: Grid, channels: int) -> "PoseNetwork":  # noqa: ARG002
        from rtpose_inference.networks.mmmesh import MmMesh

        return MmMesh(self, grid)


BUILT_IN = HRRadarPoseSettings, RfPose3dSettings, MmPoseSettings, MmMeshSettings
