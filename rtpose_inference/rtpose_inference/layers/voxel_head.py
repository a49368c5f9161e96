"""RF-Pose3D's head, which classifies each joint over the voxels of the region around a person."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float, Float64, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import Axis, Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.layers.blocks import conv, residual_blocks
from rtpose_inference.layers.constants import keep_constants
from rtpose_inference.layers.lattice import Lattice, Sites
from rtpose_inference.layers.windows import AnyMap, cut_windows
from rtpose_inference.settings import Norm, Pillars, VoxelHeadSettings

TopView = Float[Tensor, "site 15 y x"]
"""For each joint, a value at every (y, x) of the region, in voxels."""
Heights = Float[Tensor, "site 15 z cell_y cell_x"]
"""For each joint, a value at every height of each of the region's cells. A cell is a pillar, or one voxel wide."""


class VoxelHead(nn.Module):
    """A voxel's probability is that of its place in the top view, times that of its height at that place.

    On a volume this is exactly a softmax over voxels. On pillars, the voxels of one pillar share their heights.
    """

    places: Tensor
    origin_m: Tensor
    step_m: Tensor

    def __init__(
        self, settings: VoxelHeadSettings, grid: Grid, pillars: Pillars | None, norm: Norm, inputs: int
    ) -> None:
        super().__init__()
        self._on_volume = pillars is None
        self._cell_voxels = pillars.cells if pillars else 1
        self._heights = grid.z.count
        self._reach_y = self._in_cells(settings.reach_m, grid.y)
        self._reach_x = self._in_cells(settings.reach_m, grid.x)
        region_shape = [2 * self._reach_y + 1, 2 * self._reach_x + 1]
        if self._on_volume:
            region_shape.insert(0, self._heights)
            outputs_per_joint = 1
        else:
            outputs_per_joint = self._cell_voxels**2 + self._heights
        dims = len(region_shape)

        # Convolutions alone cannot tell whose joints are wanted, nor where in the region they are.
        keep_constants(self, places=_place_features(region_shape), origin_m=grid.origin_m, step_m=grid.step_m)
        self.entry = nn.Linear(inputs, settings.width)
        self.position = nn.Linear(2 * dims, settings.width, bias=False)
        self.blocks = residual_blocks(dims, norm, settings.width, settings.blocks)
        self.scores = conv(dims, settings.width, len(Joint) * outputs_per_joint, 1)

    def _in_cells(self, reach_m: float, axis: Axis) -> int:
        return min(round(reach_m / (self._cell_voxels * axis.step_m)), axis.count)

    def joints(self, maps: Sequence[AnyMap], sites: Sites, _lattice: Lattice) -> Float[Tensor, "site 15 3"]:
        """Each joint in metres. It is the mean of its distribution, which is finer than its likeliest voxel."""
        log_top_view, log_heights = self._log_probabilities(maps, sites)
        top_view = log_top_view.exp()
        along_x = top_view.sum(dim=2)
        along_y = top_view.sum(dim=3)
        along_z = (log_heights.exp() * self._summed_by_cell(top_view)).sum(dim=(3, 4))
        voxels = torch.stack([_mean_index(along_x), _mean_index(along_y), _mean_index(along_z)], dim=-1)
        return self._first_voxel_m(sites) + self.step_m * voxels

    def joint_losses(
        self, maps: Sequence[AnyMap], sites: Sites, _lattice: Lattice, targets_m: Float[Tensor, "site 15 3"]
    ) -> Float[Tensor, "site 15"]:
        """The cross-entropy. A joint is shared among the eight voxels around it, so that their mean is the joint."""
        log_top_view, log_heights = self._log_probabilities(maps, sites)
        x, y, z = ((targets_m - self._first_voxel_m(sites)) / self.step_m).unbind(dim=-1)
        along_x = _shared_between_neighbours(x, log_top_view.shape[3])
        along_y = _shared_between_neighbours(y, log_top_view.shape[2])
        along_z = _shared_between_neighbours(z, self._heights)
        target_top_view = along_y[..., None] * along_x[..., None, :]
        target_heights = self._summed_by_cell(target_top_view) * along_z[..., None, None]
        top_view_loss = -(target_top_view * log_top_view).sum(dim=(2, 3))
        height_loss = -(target_heights * log_heights).sum(dim=(2, 3, 4))
        return top_view_loss + height_loss

    def _log_probabilities(self, maps: Sequence[AnyMap], sites: Sites) -> tuple[TopView, Heights]:
        regions, inside = cut_windows(maps, sites[:, 0], self._region_cells(sites))
        features = self.entry(regions * inside[..., None]) + self.position(self.places)
        logits = self.scores(self.blocks(features.movedim(-1, 1))).float().contiguous()
        if self._on_volume:
            top_view = logits.logsumexp(dim=2)
            heights = logits
        else:
            top_view, heights = self._unpacked(logits)
        return top_view.flatten(2).log_softmax(dim=2).view_as(top_view), heights.log_softmax(dim=2)

    def _region_cells(self, sites: Sites) -> list[Int64[Tensor, "site cell"]]:
        """For each axis of the maps, the indices that each site's region covers."""
        y = sites[:, -2, None] + torch.arange(-self._reach_y, self._reach_y + 1, device=sites.device)
        x = sites[:, -1, None] + torch.arange(-self._reach_x, self._reach_x + 1, device=sites.device)
        if self._on_volume:
            return [torch.arange(self._heights, device=sites.device)[None], y, x]
        return [y, x]

    def _unpacked(self, logits: Float[Tensor, "site channel cell_y cell_x"]) -> tuple[TopView, Heights]:
        """A pillar's channels hold each joint's logits for the pillar's own (y, x), and then those for the heights."""
        voxels = self._cell_voxels
        top_view, heights = logits.split([len(Joint) * voxels**2, len(Joint) * self._heights], dim=1)
        top_view = top_view.unflatten(1, (len(Joint), voxels, voxels))
        top_view = top_view.permute(0, 1, 4, 2, 5, 3)  # site, joint, cell_y, y in the cell, cell_x, x in the cell
        return top_view.flatten(4).flatten(2, 3), heights.unflatten(1, (len(Joint), self._heights))

    def _first_voxel_m(self, sites: Sites) -> Float[Tensor, "site 1 3"]:
        """The middle of the voxel at the lowest corner of each site's region."""
        y = (sites[:, -2] - self._reach_y) * self._cell_voxels
        x = (sites[:, -1] - self._reach_x) * self._cell_voxels
        return self.origin_m + self.step_m * torch.stack([x, y, torch.zeros_like(x)], dim=1)[:, None]

    def _summed_by_cell(self, top_view: TopView) -> Float[Tensor, "site 15 1 cell_y cell_x"]:
        in_cells = top_view.unflatten(3, (-1, self._cell_voxels)).unflatten(2, (-1, self._cell_voxels))
        return in_cells.sum(dim=(3, 5))[:, :, None]


def _place_features(region_shape: list[int]) -> Float64[np.ndarray, "*region feature"]:
    """For each cell of a region: its coordinates from -2 to 2, and their squares."""
    axes = [np.linspace(-2, 2, size) for size in region_shape]
    coordinates = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return np.concatenate([coordinates, coordinates**2], axis=-1)


def _mean_index(probabilities: Float[Tensor, "site 15 voxel"]) -> Float[Tensor, "site 15"]:
    return (probabilities * torch.arange(probabilities.shape[-1], device=probabilities.device)).sum(dim=-1)


def _shared_between_neighbours(index: Float[Tensor, "site 15"], count: int) -> Float[Tensor, "site 15 voxel"]:
    """The distribution over the two voxels around a fractional index whose mean is that index."""
    distances = (index.clamp(0, count - 1)[..., None] - torch.arange(count, device=index.device)).abs()
    return functional.relu(1 - distances)
