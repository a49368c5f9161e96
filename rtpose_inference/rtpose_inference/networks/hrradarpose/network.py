"""HRRadarPose: a backbone of parallel resolutions, a head that finds people, and a head for their joints."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from rtpose_core.frames.grid import PAPER_MOUNT, Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.layers.accelerated import accelerate
from rtpose_inference.layers.blocks import FeatureMap, Neck, ResidualBlock, conv
from rtpose_inference.layers.lattice import Lattice
from rtpose_inference.layers.peaks import peaks
from rtpose_inference.layers.voxel_head import VoxelHead
from rtpose_inference.layers.windows import AnyMap
from rtpose_inference.networks.hrradarpose.centre_head import CentreHead, focal_loss, target_heatmap
from rtpose_inference.networks.hrradarpose.folded_neck import folded
from rtpose_inference.networks.hrradarpose.memory_encoding import PillarsAndPoints
from rtpose_inference.networks.hrradarpose.memory_head import MemoryHead
from rtpose_inference.networks.hrradarpose.memory_settings import MemorySettings
from rtpose_inference.networks.hrradarpose.offset_head import OffsetHead
from rtpose_inference.networks.hrradarpose.stage import Stage
from rtpose_inference.pillars import EmbeddingInput, PillarStem
from rtpose_inference.pose_network import Detections, Losses, NetworkInput, PoseNetwork, Truth
from rtpose_inference.settings import Norm, Pillars, Schedule, VoxelHeadSettings

AIMING_WEIGHT = 0.05
"""The weight of the first head's joints where they only tell the memory head where to look."""


class HRRadarPose(PoseNetwork):
    """On a dense tensor it is the paper's 3D network. With pillars, the same layers run in 2D on the floor plan.

    `HRRadarPoseSettings` explains the arguments.
    """

    def __init__(
        self,
        grid: Grid,
        channels: int,
        *,
        pillars: Pillars | None,
        branches: tuple[int, ...],
        neck: int,
        centre_head: int,
        offset_head: tuple[int, ...],
        offset_tail: tuple[int, ...],
        doppler: bool,
        norm: Norm,
        voxel_head: VoxelHeadSettings | None,
        memory: MemorySettings | None,
    ) -> None:
        super().__init__()
        self._doppler = doppler
        self._branch_widths = branches
        self._volume_type = torch.float32
        self.lattice = Lattice(grid, pillars.cells if pillars else None)
        self.pillars = PillarStem(pillars, grid, channels, doppler=doppler) if pillars else None
        if pillars:
            dims = 2
            inputs = pillars.width
            # The narrow backbone only has to find people, so the joints' head also reads the pillars.
            joint_head_inputs = neck + pillars.width
        else:
            dims = 3
            inputs = channels if doppler else 1
            joint_head_inputs = neck

        adapter = nn.Identity() if inputs == branches[0] else conv(dims, inputs, branches[0], 1)
        self.stem = nn.Sequential(adapter, ResidualBlock(dims, norm, branches[0]))
        self.stages = nn.ModuleList(Stage(dims, norm, branches[:count]) for count in range(2, len(branches) + 1))
        self.neck: nn.Module = Neck(dims, sum(branches), neck)

        self.centre_head: nn.Module = CentreHead(dims, neck, centre_head)
        if voxel_head:
            self.voxel_head = VoxelHead(voxel_head, grid, pillars, norm, joint_head_inputs)
        else:
            self.offset_head = OffsetHead(dims, joint_head_inputs, offset_head, offset_tail)
        floor_z_m = -grid.viewpoint(PAPER_MOUNT).xyz_m[2]
        self.memory = MemoryHead(memory, floor_z_m) if memory else None

    @property
    def _joint_head(self) -> OffsetHead | VoxelHead:
        """The two heads have different attributes, because those name the weights in a model file."""
        return self.offset_head if hasattr(self, "offset_head") else self.voxel_head

    def forward(self, source: NetworkInput) -> tuple[Float[Tensor, "batch *space"], list[AnyMap]]:
        """The logit of a pelvis in each cell, and the maps that the joints' head reads."""
        input_map, adapted = self._first_maps(source)
        branches = [self.stem[1](adapted)]
        for stage in self.stages:
            branches = stage(branches)
        features = self.neck(branches)
        logits = self.centre_head(features)[:, 0].float()
        maps = [features] if self.pillars is None else [features, input_map]
        return logits, maps

    def _first_maps(self, source: NetworkInput) -> tuple[AnyMap, FeatureMap]:
        """The input as a map, and the same at the width of the first branch."""
        adapter = self.stem[0]
        if self.pillars is None:
            assert isinstance(source, Tensor)
            volume = source if self._doppler else source.mean(dim=1, keepdim=True)
            return volume, adapter(volume.to(self._volume_type))
        entries = source.pillars if isinstance(source, PillarsAndPoints) else source
        # On a CPU, the wide map of a whole batch would take a third of a training step.
        if (
            self.training
            and isinstance(entries, EmbeddingInput)
            and entries.value.is_cpu
            and isinstance(adapter, nn.Conv2d)
        ):
            lazy_map = self.pillars.lazy_map(entries)
            return lazy_map, lazy_map.mixed(adapter)
        pillar_map = self.pillars(entries)
        return pillar_map, adapter(pillar_map)

    def _memory_input(self, source: NetworkInput) -> PillarsAndPoints:
        assert isinstance(source, PillarsAndPoints)
        if self._doppler:
            return source
        without_velocity = source.points * source.points.new_tensor([1, 1, 1, 0, 1])
        return source._replace(points=without_velocity)

    def detect(self, source: NetworkInput, top_k: int, threshold: float | None) -> Detections:
        logits, maps = self(source)
        scores, sites = peaks(logits, top_k, threshold)
        joints = self._joint_head.joints(maps, sites, self.lattice)
        if self.memory is None:
            return scores, joints
        aims_m = joints[:, Joint.PELVIS, :2]
        joints_by_lag = self.memory(self._memory_input(source), sites[:, 0], aims_m)
        return scores, joints_by_lag[:, 0]

    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Losses:
        logits, maps = self(source)
        sites, targets_m = self.lattice.targets(truth.newest())
        sites_each = sites.shape[1]
        errors = self._joint_head.joint_losses(maps, sites.flatten(0, 1), self.lattice, targets_m.flatten(0, 1))
        total_error = errors.sum() + (schedule.pelvis_weight - 1) * errors[:, Joint.PELVIS].sum()
        centre_loss = focal_loss(logits, target_heatmap(self.lattice, sites[:, 0], truth.complete))
        if self.memory is None:
            return Losses(detection=centre_loss, joints=total_error / sites_each)
        aiming_loss = AIMING_WEIGHT * total_error / sites_each
        memory_loss = self.memory.joint_loss(self._memory_input(source), truth)
        return Losses(detection=centre_loss + aiming_loss, joints=memory_loss)

    def hidden_weights(self) -> list[Tensor]:
        weights = super().hidden_weights()
        if self.memory is not None:
            weights += self.memory.hidden_weights()
        return weights

    def accelerate(self, *, bfloat16: bool) -> bool:
        if next(self.parameters()).is_cpu:
            self._volume_type = torch.bfloat16 if bfloat16 else torch.float32
            self.neck, self.centre_head = folded(self.neck, self.centre_head, self._branch_widths, self._volume_type)
        accelerate(self, self._joint_head, bfloat16=bfloat16)
        return isinstance(self._joint_head, OffsetHead)
