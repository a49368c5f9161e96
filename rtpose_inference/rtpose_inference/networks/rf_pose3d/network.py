"""RF-Pose3D (Zhao et al., SIGCOMM 2018): features, region proposals in the top view, and joints over voxels."""

import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.architectures import RfPose3dSettings
from rtpose_inference.models.config import Schedule
from rtpose_inference.models.encodings import NetworkInput
from rtpose_inference.networks.accelerated import accelerate
from rtpose_inference.networks.decoding import peaks
from rtpose_inference.networks.lattice import Lattice
from rtpose_inference.networks.layers import Map, blocks, conv, unit
from rtpose_inference.networks.voxel_head import VoxelHead
from rtpose_inference.pillars import PillarStem
from rtpose_inference.pose_network import Detections, PoseNetwork, Terms, Truth

POSITIVE_OVERLAP, NEGATIVE_OVERLAP = 0.7, 0.3
"""Intersection over union with a person's box. Windows in between teach nothing."""
PROPOSAL_PRIOR = -6.0
JITTER_OF_BOX = 0.2
"""Any window that counts as a person may be the one proposed, so joints are taught from that far off."""


class RfPose3d(PoseNetwork):
    def __init__(self, settings: RfPose3dSettings, grid: Grid, channels: int) -> None:
        super().__init__()
        pillars, width, self._box_m = settings.pillars, settings.width, settings.box_m
        dims, inputs = (2, pillars.width) if pillars else (3, channels)
        self.lattice = Lattice(grid, pillars.cells if pillars else 1)
        self.pillars = PillarStem(pillars, grid, channels) if pillars else nn.Identity()
        self.features = nn.Sequential(
            unit(dims, "batch", inputs, width, size=1), nn.ReLU(), blocks(dims, "batch", width, settings.feature_blocks)
        )
        self.proposals = nn.Sequential(blocks(2, "batch", width, settings.proposal_blocks), conv(2, width, 1, 1))
        nn.init.constant_(self.proposals[-1].bias, PROPOSAL_PRIOR)  # type: ignore[arg-type]
        self.voxel_head = VoxelHead(settings.voxel_head, grid, pillars, "batch", width + (inputs if pillars else 0))

    def forward(self, source: NetworkInput) -> tuple[Float[Tensor, "batch y x"], list[Map]]:
        """The logit that each window of the top view holds a person, and the maps that regions are cut from."""
        entering = self.pillars(source)
        features = self.features(entering)
        top, maps = (features.amax(dim=2), [features]) if features.ndim == 5 else (features, [features, entering])
        return self.proposals(top)[:, 0].float(), maps

    def detect(self, source: NetworkInput, top_k: int, threshold: float | None) -> Detections:
        logits, maps = self(source)
        scores, sites = peaks(logits, top_k, threshold)
        return scores, self.voxel_head.joints(maps, sites, self.lattice)

    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Terms:  # noqa: ARG002
        logits, maps = self(source)
        sites, joints = self.lattice.taught(truth, JITTER_OF_BOX * self._box_m)
        overlap = self._overlaps(truth, sites[:, 0])
        positive = overlap > POSITIVE_OVERLAP
        taught = positive | ((overlap < NEGATIVE_OVERLAP) & truth.complete[:, None, None])
        proposing = functional.binary_cross_entropy_with_logits(logits, positive.float(), taught, reduction="sum")
        errors = self.voxel_head.joint_losses(maps, sites.flatten(0, 1), self.lattice, joints.flatten(0, 1))
        return Terms(proposing, errors.sum() / sites.shape[1])

    def _overlaps(self, truth: Truth, best: Int64[Tensor, "person 3"]) -> Float[Tensor, "batch y x"]:
        """Each window's greatest overlap with a person. The best window for anyone counts as perfect."""
        lattice, pelvises = self.lattice, self.lattice.in_cells(truth.joints[:, Joint.PELVIS])
        y, x = (
            (1 - (torch.arange(count, device=best.device) - pelvises[:, axis, None]).abs() / side).clamp(min=0)
            for count, axis, side in zip(lattice.shape, (1, 0), (self._box_m / lattice.step_m[:2]).flip(0), strict=True)
        )
        shared = y[:, :, None] * x[:, None]
        overlap = shared.new_zeros(len(truth.complete), *lattice.shape)
        overlap.scatter_reduce_(0, truth.sample[:, None, None].expand_as(shared), shared / (2 - shared), "amax")
        return overlap.index_put_(tuple(best.T), overlap.new_ones(()))

    def accelerate(self, *, bfloat16: bool) -> bool:
        accelerate(self, self.voxel_head, bfloat16=bfloat16)
        return False
