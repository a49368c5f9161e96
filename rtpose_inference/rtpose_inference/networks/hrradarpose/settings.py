"""HRRadarPose's settings, and the presets for the paper's ablations."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from rtpose_core.frames.grid import Grid
from rtpose_inference.architectures import Changes, ReadsTensor
from rtpose_inference.encodings.history import filled_lags
from rtpose_inference.networks.hrradarpose.memory_settings import MemorySettings
from rtpose_inference.settings import Norm, Pillars, VoxelHeadSettings, Width

if TYPE_CHECKING:
    from rtpose_inference.encodings.encoding import Encoding
    from rtpose_inference.pose_network import PoseNetwork


class HRRadarPoseSettings(ReadsTensor):
    """The defaults are the paper's network."""

    kind: Literal["hrradarpose"] = "hrradarpose"
    branches: tuple[Width, ...] = Field(default=(32, 32, 64, 64), min_length=1, max_length=6)
    """The width of each resolution, from the finest to the coarsest."""
    neck: Width = 128
    centre_head: Width = 32
    offset_head: tuple[Width, ...] = Field(default=(32,), min_length=1, max_length=6)
    offset_tail: tuple[Width, ...] = Field(default=(), max_length=6)
    """The widths of 1 x 1 layers that end the offset head. They add depth at almost no cost."""
    doppler: bool = True
    """Without it, the network sees the tensor averaged over Doppler."""
    norm: Norm = "group"
    """The paper's block has a group norm before each convolution. HRNet's has a batch norm after it."""
    voxel_head: VoxelHeadSettings | None = None
    """If given, this head takes the place of the offset head."""
    memory: MemorySettings | None = None
    """If given, this head gives the joints, and the offset head only tells it where to look."""

    @property
    def point_lags_s(self) -> tuple[float, ...]:
        return self.memory.lags_s if self.memory else ()

    def build(self, grid: Grid, channels: int) -> "PoseNetwork":
        from rtpose_inference.networks.hrradarpose.network import HRRadarPose

        return HRRadarPose(
            grid,
            channels,
            pillars=self.pillars,
            branches=self.branches,
            neck=self.neck,
            centre_head=self.centre_head,
            offset_head=self.offset_head,
            offset_tail=self.offset_tail,
            doppler=self.doppler,
            norm=self.norm,
            voxel_head=self.voxel_head,
            memory=self.memory,
        )

    def build_encoding(self, grid: Grid, channels: int) -> "Encoding":
        if self.memory and self.pillars:
            from rtpose_inference.networks.hrradarpose.memory_encoding import MemoryEncoding

            return MemoryEncoding(self.pillars, grid, channels)
        return super().build_encoding(grid, channels)

    @classmethod
    def preset_changes(cls, grid: Grid, pillars: Pillars | None) -> dict[str, Changes]:  # noqa: ARG003
        voxel_head = {"width": VoxelHeadSettings.usual_width(pillars)}
        return {
            "no-doppler": {"network": {"doppler": False}},
            "batch-norm": {"network": {"norm": "batch"}},
            "joint-heatmaps": {"network": {"voxel_head": voxel_head, "memory": None}},
        }

    def changes_for_period(self, frame_period_s: float) -> Changes:
        """On a radar that is too slow to fill the memory, the memory reads every frame and spans the same time."""
        if self.memory is None or filled_lags(self.memory.lags_s, frame_period_s).all():
            return {}
        frames = round(self.memory.frames * self.memory.period_s / frame_period_s)
        return {"memory": {"period_s": round(frame_period_s, 3), "frames": max(frames, 1)}}

    def check_usable(self, grid: Grid) -> None:
        super().check_usable(grid)
        if self.memory and not self.pillars:
            raise ValueError("a network with a memory needs pillars")
