"""The cells in which a network reports people."""

import numpy as np
import torch
from jaxtyping import Bool, Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.networks.constants import keep_constants
from rtpose_inference.pose_network import Truth

JITTER_CELLS = 0.7


class Lattice(nn.Module):
    """The grid's voxels, or with `pillar` the columns of that many voxels along y and x.

    Positions on it are in cells, as x, y, z; offsets use the same unit. A site is a sample's number and then a
    cell's indices, in the order of `shape`.
    """

    origin_m: Tensor
    step_m: Tensor
    last: Tensor

    def __init__(self, grid: Grid, pillar: int | None) -> None:
        super().__init__()
        self.shape: tuple[int, ...] = grid.shape
        origin_m, step_m = grid.origin_m, grid.step_m
        if pillar:
            self.shape = grid.y.count // pillar, grid.x.count // pillar
            origin_m = origin_m + (np.array([pillar, pillar, grid.z.count]) - 1) / 2 * step_m
            step_m = pillar * step_m[[0, 1, 0]]
        keep_constants(self, origin_m=origin_m, step_m=step_m, last=np.array(self.shape) - 1)

    def in_cells(self, points_m: Float[Tensor, "*point 3"]) -> Float[Tensor, "*point 3"]:
        return (points_m - self.origin_m) / self.step_m

    def in_metres(self, points: Float[Tensor, "*point 3"]) -> Float[Tensor, "*point 3"]:
        return points * self.step_m + self.origin_m

    def nearest(self, points: Float[Tensor, "*point 3"]) -> Int64[Tensor, "*point dims"]:
        """The cells may lie outside."""
        return points[..., : len(self.shape)].flip(-1).round().long()

    def centres(self, sites: Int64[Tensor, "site 1+dims"]) -> Float[Tensor, "site 3"]:
        return functional.pad(sites[:, 1:].flip(1), (0, 3 - len(self.shape))).float()

    def holds(self, cells: Int64[Tensor, "*point dims"]) -> Bool[Tensor, "*point"]:
        return ((cells >= 0) & (cells <= self.last)).all(dim=-1)

    def taught(
        self, truth: Truth, jitter_m: float = 0.0
    ) -> tuple[Int64[Tensor, "person site 1+dims"], Float[Tensor, "person site 15 3"]]:
        """For each person inside: the site of their pelvis, then those beside it, and each time their joints."""
        pelvises = self.in_cells(truth.joints[:, Joint.PELVIS])
        inside = self.holds(self.nearest(pelvises))
        nudges = functional.pad(truth.nudges[inside], (0, 0, 1, 0)) * (jitter_m / self.step_m).clamp(min=JITTER_CELLS)
        cells = self.nearest(pelvises[inside, None] + nudges).clamp(min=0).minimum(self.last.long())
        samples = truth.sample[inside, None, None].expand(-1, cells.shape[1], 1)
        return torch.cat([samples, cells], dim=-1), truth.joints[inside, None].expand(-1, cells.shape[1], -1, -1)
