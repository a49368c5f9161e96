"""RF-Pose3D computes features, proposes regions in the top view, and classifies each joint over a region's voxels.

This is a re-implementation of Zhao et al. (2018), from its abstract and introduction and from RT-Pose's account of
it. The depths and the overlap thresholds could not be checked against its paper. It differs in these ways:

- It uses plain convolutions on the 4D tensor, with Doppler as channels, instead of decomposed ones on two planes.
- All windows have one size.
- A joint is the mean of its distribution instead of the likeliest voxel, since voxels are up to 36 cm tall.
"""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.layers.accelerated import accelerate
from rtpose_inference.layers.blocks import FeatureMap, conv, normed_conv, residual_blocks, set_bias
from rtpose_inference.layers.lattice import Lattice, Sites
from rtpose_inference.layers.peaks import peaks
from rtpose_inference.layers.voxel_head import VoxelHead
from rtpose_inference.pillars import PillarStem
from rtpose_inference.pose_network import Detections, Losses, NetworkInput, PoseNetwork, Truth
from rtpose_inference.settings import Pillars, Schedule, VoxelHeadSettings

POSITIVE_OVERLAP = 0.7
"""A window holds a person if its intersection over union with their box is more than this."""
NEGATIVE_OVERLAP = 0.3
"""A window holds nobody if it is less than this. The windows in between are left out of the loss."""
PRIOR_LOGIT = -6.0
JITTER_OF_BOX = 0.2
"""Any window that holds a person may be proposed, so joints are trained from up to this share of a box away."""


class RfPose3d(PoseNetwork):
    """`RfPose3dSettings` explains the arguments."""

    def __init__(
        self,
        grid: Grid,
        channels: int,
        *,
        pillars: Pillars | None,
        width: int,
        feature_blocks: int,
        proposal_blocks: int,
        box_m: float,
        voxel_head: VoxelHeadSettings,
    ) -> None:
        super().__init__()
        self._box_m = box_m
        self.lattice = Lattice(grid, pillars.cells if pillars else 1)
        self.pillars = PillarStem(pillars, grid, channels) if pillars else None
        dims = 2 if pillars else 3
        inputs = pillars.width if pillars else channels
        self.features = nn.Sequential(
            normed_conv(dims, "batch", inputs, width, size=1),
            nn.ReLU(),
            residual_blocks(dims, "batch", width, feature_blocks),
        )
        proposal_layers = residual_blocks(2, "batch", width, proposal_blocks)
        proposal_output = conv(2, width, 1, 1)
        set_bias(proposal_output, PRIOR_LOGIT)
        self.proposals = nn.Sequential(proposal_layers, proposal_output)
        head_inputs = width + pillars.width if pillars else width
        self.voxel_head = VoxelHead(voxel_head, grid, pillars, "batch", head_inputs)

    def forward(self, source: NetworkInput) -> tuple[Float[Tensor, "batch y x"], list[FeatureMap]]:
        """The logit that each window of the top view holds a person, and the maps that regions are cut from."""
        if self.pillars is None:
            volume = self.features(source)
            top_view = volume.amax(dim=2)
            maps = [volume]
        else:
            pillar_map = self.pillars(source)
            top_view = self.features(pillar_map)
            maps = [top_view, pillar_map]
        return self.proposals(top_view)[:, 0].float(), maps

    def detect(self, source: NetworkInput, top_k: int, threshold: float | None) -> Detections:
        logits, maps = self(source)
        scores, sites = peaks(logits, top_k, threshold)
        return scores, self.voxel_head.joints(maps, sites, self.lattice)

    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Losses:  # noqa: ARG002
        logits, maps = self(source)
        sites, targets_m = self.lattice.targets(truth, JITTER_OF_BOX * self._box_m)
        overlap = self._overlaps(truth, sites[:, 0])
        positive = overlap > POSITIVE_OVERLAP
        negative = (overlap < NEGATIVE_OVERLAP) & truth.complete[:, None, None]
        proposal_loss = functional.binary_cross_entropy_with_logits(
            logits, positive.float(), weight=positive | negative, reduction="sum"
        )
        errors = self.voxel_head.joint_losses(maps, sites.flatten(0, 1), self.lattice, targets_m.flatten(0, 1))
        return Losses(detection=proposal_loss, joints=errors.sum() / sites.shape[1])

    def _overlaps(self, truth: Truth, best_windows: Sites) -> Float[Tensor, "batch y x"]:
        """Each window's greatest intersection over union with a person. Each person's best window counts as 1."""
        x, y, _ = self.lattice.in_cells(truth.joints[:, Joint.PELVIS]).unbind(dim=1)
        box_x, box_y, _ = self._box_m / self.lattice.step_m
        rows, columns = self.lattice.shape
        intersection = _overlap_along(y, box_y, rows)[:, :, None] * _overlap_along(x, box_x, columns)[:, None]
        by_person = intersection / (2 - intersection)

        overlap = by_person.new_zeros(len(truth.complete), rows, columns)
        overlap.scatter_reduce_(0, truth.sample[:, None, None].expand_as(by_person), by_person, "amax")
        return overlap.index_put_(tuple(best_windows.T), overlap.new_ones(()))

    def accelerate(self, *, bfloat16: bool) -> bool:
        accelerate(self, self.voxel_head, bfloat16=bfloat16)
        return False


def _overlap_along(
    centres: Float[Tensor, " person"], box: Float[Tensor, ""], windows: int
) -> Float[Tensor, "person window"]:
    """Along one axis, the share of each person's box that each window covers. Everything is measured in cells."""
    distances = (torch.arange(windows, device=centres.device) - centres[:, None]).abs()
    return (1 - distances / box).clamp(min=0)
