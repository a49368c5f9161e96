"""HRRadarPose: parallel resolutions that keep exchanging features, a centre head and a head for the joints."""

import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import PAPER_MOUNT, Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.architectures import HRRadarPoseSettings, Norm
from rtpose_inference.models.config import Schedule
from rtpose_inference.models.encodings import NetworkInput, PillarsAndPoints
from rtpose_inference.networks.accelerated import accelerate
from rtpose_inference.networks.decoding import peaks
from rtpose_inference.networks.lattice import Lattice
from rtpose_inference.networks.layers import Block, Fusion, Map, Neck, conv, unit
from rtpose_inference.networks.memory_head import MemoryHead
from rtpose_inference.networks.offset_head import OffsetHead, head_layers
from rtpose_inference.networks.voxel_head import VoxelHead
from rtpose_inference.pillars import PillarStem
from rtpose_inference.pose_network import Detections, PoseNetwork, Terms, Truth

CENTRE_PRIOR = -2.19
"""The centre head starts at a probability of 0.1."""
RADIUS_CELLS = 2
SIGMA_CELLS = (2 * RADIUS_CELLS + 1) / 6
FOCAL_ALPHA, FOCAL_BETA = 2, 4
AIMING_WEIGHT = 0.05


class _Stage(nn.Module):
    """Adds a branch at half the coarsest resolution, runs a block on each, and fuses every branch into every other."""

    def __init__(self, dims: int, norm: Norm, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.new_branch = unit(dims, norm, widths[-2], widths[-1], stride=2)
        self.blocks = nn.ModuleList(Block(dims, norm, width) for width in widths)
        count = range(len(widths))
        self.links = nn.ModuleList(_link(dims, norm, widths, source, target) for target in count for source in count)
        self.fusion = Fusion()

    def forward(self, branches: list[Map]) -> list[Map]:
        branches = [*branches, self.new_branch(branches[-1]).relu_()]
        branches = [block(branch) for block, branch in zip(self.blocks, branches, strict=True)]
        links = iter(self.links)
        return [self.fusion([next(links)(source) for source in branches]).relu_() for _ in branches]


def _link(dims: int, norm: Norm, widths: tuple[int, ...], source: int, target: int) -> nn.Module:
    if source == target:
        return nn.Identity()
    if source > target:
        return unit(dims, norm, widths[source], widths[target], size=1)
    halvings: list[nn.Module] = []
    for _ in range(target - source - 1):
        halvings += [unit(dims, norm, widths[source], widths[source], stride=2), nn.ReLU(inplace=True)]
    return nn.Sequential(*halvings, unit(dims, norm, widths[source], widths[target], stride=2))


class HRRadarPose(PoseNetwork):
    """On a dense tensor it is the paper's 3D network. With pillars, the same layers run in 2D on the floor plan."""

    def __init__(self, settings: HRRadarPoseSettings, grid: Grid, channels: int) -> None:
        super().__init__()
        pillars, norm, self._doppler = settings.pillars, settings.norm, settings.doppler
        dims, widths = (2 if pillars else 3), settings.branches
        self.lattice = Lattice(grid, pillars.cells if pillars else None)
        self.pillars = PillarStem(pillars, grid, channels, doppler=self._doppler) if pillars else None
        inputs = pillars.width if pillars else channels if self._doppler else 1
        adapter = nn.Identity() if inputs == widths[0] else conv(dims, inputs, widths[0], 1)
        self.stem = nn.Sequential(adapter, Block(dims, norm, widths[0]))
        self.stages = nn.ModuleList(_Stage(dims, norm, widths[:count]) for count in range(2, len(widths) + 1))
        self.neck = Neck(dims, sum(widths), settings.neck)
        self.centre_head = nn.Sequential(*head_layers(dims, (settings.neck, settings.centre_head, 1)))
        nn.init.constant_(self.centre_head[-1].bias, CENTRE_PRIOR)  # type: ignore[arg-type]
        # The narrow backbone only has to find people, so the joints' head also reads the pillars.
        read = settings.neck + (inputs if pillars else 0)
        if settings.voxel_head:
            self.voxel_head = VoxelHead(settings.voxel_head, grid, pillars, norm, read)
        else:
            hidden = *settings.offset_head, *settings.offset_tail
            self.offset_head = OffsetHead(
                *head_layers(dims, (read, *hidden, 3 * len(Joint)), len(settings.offset_tail))
            )
        floor_z_m = -grid.viewpoint(PAPER_MOUNT).xyz_m[2]
        self.memory = MemoryHead(settings.memory, floor_z_m) if settings.memory else None

    @property
    def _joint_head(self) -> OffsetHead | VoxelHead:
        return self.offset_head if hasattr(self, "offset_head") else self.voxel_head

    def forward(self, source: NetworkInput) -> tuple[Float[Tensor, "batch *space"], list[Map]]:
        """The logit of a pelvis in each cell, and the maps that the joints' head reads."""
        if isinstance(source, PillarsAndPoints):
            entering = self.pillars(source.pillars)  # type: ignore[misc]
        elif isinstance(source, Tensor):
            entering = source if self._doppler else source.mean(dim=1, keepdim=True)
        else:
            entering = self.pillars(source)  # type: ignore[misc]
        branches = [self.stem(entering)]
        for stage in self.stages:
            branches = stage(branches)
        features = self.neck(branches)
        return self.centre_head(features)[:, 0].float(), [features] if self.pillars is None else [features, entering]

    def detect(self, source: NetworkInput, top_k: int, threshold: float | None) -> Detections:
        logits, maps = self(source)
        scores, sites = peaks(logits, top_k, threshold)
        joints = self._joint_head.joints(maps, sites, self.lattice)
        if self.memory is None:
            return scores, joints
        return scores, self.memory(self._remembered(source), sites[:, 0], joints[:, Joint.PELVIS, :2])[:, 0]

    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Terms:
        logits, maps = self(source)
        now = truth.newest()
        sites, joints = self.lattice.taught(now)
        errors = self._joint_head.joint_losses(maps, sites.flatten(0, 1), self.lattice, joints.flatten(0, 1))
        total = errors.sum() + (schedule.pelvis_weight - 1) * errors[:, Joint.PELVIS].sum()
        finding = focal_loss(logits, self._centres(now, sites[:, 0]))
        if self.memory is None:
            return Terms(finding, total / sites.shape[1])
        # The first head's joints only aim the memory, so they are a part of finding people.
        aiming = AIMING_WEIGHT * total / sites.shape[1]
        return Terms(finding + aiming, self.memory.joint_loss(self._remembered(source), truth))

    def _remembered(self, source: NetworkInput) -> PillarsAndPoints:
        assert isinstance(source, PillarsAndPoints)
        if self._doppler:
            return source
        return source._replace(points=source.points * source.points.new_tensor([1, 1, 1, 0, 1]))

    def hidden_weights(self) -> list[Tensor]:
        return super().hidden_weights() + (self.memory.hidden_weights() if self.memory else [])

    def _centres(self, truth: Truth, sites: Int64[Tensor, "person 1+dims"]) -> Float[Tensor, "batch *space"]:
        """1 at each pelvis, falling off as a Gaussian; -1 where nothing is known."""
        shape = self.lattice.shape
        steps = torch.cartesian_prod(*[torch.arange(-RADIUS_CELLS, RADIUS_CELLS + 1, device=sites.device)] * len(shape))
        around = sites[:, None] + functional.pad(steps, (1, 0))
        inside = self.lattice.holds(around[..., 1:])
        heights = (steps.square().sum(dim=1) / (-2 * SIGMA_CELLS**2)).exp().expand_as(inside)[inside]
        centres = (truth.complete.float() - 1).view(-1, *[1] * len(shape)).repeat(1, *shape)
        flat = (around[inside] * sites.new_tensor(centres.stride())).sum(dim=1)
        return centres.flatten().scatter_reduce(0, flat, heights, "amax").view_as(centres)

    def accelerate(self, *, bfloat16: bool) -> bool:
        accelerate(self, self._joint_head, bfloat16=bfloat16)
        return isinstance(self._joint_head, OffsetHead)


def focal_loss(logits: Float[Tensor, "batch *space"], centres: Float[Tensor, "batch *space"]) -> Float[Tensor, ""]:
    """Cells marked -1 cost nothing: a partly labelled frame does not say that they are empty."""
    probability = logits.sigmoid()
    present = (1 - probability) ** FOCAL_ALPHA * functional.logsigmoid(logits)
    absent = (1 - centres) ** FOCAL_BETA * probability**FOCAL_ALPHA * functional.logsigmoid(-logits)
    return -torch.where(centres == 1, present, absent * (centres >= 0)).sum()
