"""RF-Pose3D's head: each joint is classified over the voxels of the region around a person."""

import numpy as np
import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.architectures import Norm, Pillars, Voxels
from rtpose_inference.networks.constants import keep_constants
from rtpose_inference.networks.lattice import Lattice
from rtpose_inference.networks.layers import Map, blocks, conv, windows

Sites = Int64[Tensor, "site 1+dims"]


class VoxelHead(nn.Module):
    """A voxel's probability is kept as that of its place in the top view, times that of its height there.

    On a volume this is exactly a softmax over voxels. On pillars, the voxels of one pillar share their heights.
    """

    places: Tensor
    origin_m: Tensor
    step_m: Tensor

    def __init__(self, settings: Voxels, grid: Grid, pillars: Pillars | None, norm: Norm, inputs: int) -> None:
        super().__init__()
        self._cells, self._heights, dims = pillars.cells if pillars else 1, grid.z.count, 2 if pillars else 3
        self._reach = [min(round(settings.reach_m / (self._cells * a.step_m)), a.count) for a in (grid.y, grid.x)]
        window = [self._heights] * (dims - 2) + [2 * reach + 1 for reach in self._reach]
        # Convolutions alone cannot tell whose joints are wanted, nor where in the region they are.
        places = np.stack(np.meshgrid(*(np.linspace(-2, 2, size) for size in window), indexing="ij"), axis=-1)
        keep_constants(self, places=np.concatenate([places, places**2], -1), origin_m=grid.origin_m, step_m=grid.step_m)
        self.entry, self.position = nn.Linear(inputs, settings.width), nn.Linear(2 * dims, settings.width, bias=False)
        self.blocks = blocks(dims, norm, settings.width, settings.blocks)
        self.scores = conv(dims, settings.width, len(Joint) * (self._cells**2 + self._heights if pillars else 1), 1)

    def _log_probabilities(
        self, maps: list[Map], sites: Sites
    ) -> tuple[Float[Tensor, "site 15 y x"], Float[Tensor, "site 15 z cell_y cell_x"]]:
        cells = [
            sites[:, axis, None] + torch.arange(-reach, reach + 1, device=sites.device)
            for axis, reach in zip((-2, -1), self._reach, strict=True)
        ]
        if volume := maps[0].ndim == 5:
            cells.insert(0, torch.arange(self._heights, device=sites.device)[None])
        window, inside = windows(maps, sites[:, 0], cells)
        features = self.entry(window * inside[..., None]) + self.position(self.places)
        scores = self.scores(self.blocks(features.movedim(-1, 1))).float().contiguous()
        if volume:
            top, heights = scores.logsumexp(dim=2), scores
        else:
            top, heights = scores.split([len(Joint) * self._cells**2, len(Joint) * self._heights], dim=1)
            top = top.unflatten(1, (len(Joint), self._cells, self._cells)).permute(0, 1, 4, 2, 5, 3)
            top, heights = top.flatten(4).flatten(2, 3), heights.unflatten(1, (len(Joint), self._heights))
        return top.flatten(2).log_softmax(dim=2).view_as(top), heights.log_softmax(dim=2)

    def _first_voxels_m(self, sites: Sites) -> Float[Tensor, "site 1 3"]:
        y, x = ((sites[:, axis] - reach) * self._cells for axis, reach in zip((-2, -1), self._reach, strict=True))
        return self.origin_m + self.step_m * torch.stack([x, y, torch.zeros_like(x)], dim=1)[:, None]

    def _by_cell(self, top: Float[Tensor, "site 15 y x"]) -> Float[Tensor, "site 15 1 cell_y cell_x"]:
        return top.unflatten(3, (-1, self._cells)).unflatten(2, (-1, self._cells)).sum(dim=(3, 5))[:, :, None]

    def joints(self, maps: list[Map], sites: Sites, _lattice: Lattice) -> Float[Tensor, "site 15 3"]:
        """The mean of each distribution, which is finer than its likeliest voxel."""
        top, heights = (part.exp() for part in self._log_probabilities(maps, sites))
        shares = top.sum(dim=2), top.sum(dim=3), (heights * self._by_cell(top)).sum(dim=(3, 4))
        means = [(share * torch.arange(share.shape[-1], device=sites.device)).sum(dim=-1) for share in shares]
        return self._first_voxels_m(sites) + self.step_m * torch.stack(means, dim=-1)

    def joint_losses(
        self, maps: list[Map], sites: Sites, _lattice: Lattice, wanted: Float[Tensor, "site 15 3"]
    ) -> Float[Tensor, "site 15"]:
        """Cross-entropy. A joint is shared among the eight voxels around it, so that their mean is the joint."""
        top, heights = self._log_probabilities(maps, sites)
        voxels = ((wanted - self._first_voxels_m(sites)) / self.step_m).unbind(dim=-1)
        x, y, z = map(_shared, voxels, (top.shape[3], top.shape[2], self._heights))
        place = y[..., None] * x[..., None, :]
        height = self._by_cell(place) * z[..., None, None]
        return -(place * top).sum(dim=(2, 3)) - (height * heights).sum(dim=(2, 3, 4))


def _shared(index: Float[Tensor, "site 15"], count: int) -> Float[Tensor, "site 15 voxel"]:
    return functional.relu(1 - (index.clamp(0, count - 1)[..., None] - torch.arange(count, device=index.device)).abs())
