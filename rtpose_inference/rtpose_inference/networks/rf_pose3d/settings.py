"""RF-Pose3D's settings and its preset."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from rtpose_core.frames.grid import Grid
from rtpose_inference.architectures import Changes, ReadsTensor
from rtpose_inference.settings import Blocks, Pillars, VoxelHeadSettings, Width

if TYPE_CHECKING:
    from rtpose_inference.pose_network import PoseNetwork


class RfPose3dSettings(ReadsTensor):
    """Each block has two convolutions."""

    kind: Literal["rf-pose3d"] = "rf-pose3d"
    width: Width = 32
    feature_blocks: Blocks = 6
    proposal_blocks: Blocks = 3
    box_m: float = Field(default=0.8, gt=0, le=4)
    """The side of a person's square in the top view, and of every window that is proposed."""
    voxel_head: VoxelHeadSettings = VoxelHeadSettings()

    def build(self, grid: Grid, channels: int) -> "PoseNetwork":
        from rtpose_inference.networks.rf_pose3d.network import RfPose3d

        return RfPose3d(
            grid,
            channels,
            pillars=self.pillars,
            width=self.width,
            feature_blocks=self.feature_blocks,
            proposal_blocks=self.proposal_blocks,
            box_m=self.box_m,
            voxel_head=self.voxel_head,
        )

    @classmethod
    def preset_changes(cls, grid: Grid, pillars: Pillars | None) -> dict[str, Changes]:  # noqa: ARG003
        voxel_head = {"width": VoxelHeadSettings.usual_width(pillars)}
        network = {"kind": "rf-pose3d", "pillars": pillars, "voxel_head": voxel_head}
        return {"rf-pose3d": {"network": network, "schedule": {"extra_sites": 1}}}
