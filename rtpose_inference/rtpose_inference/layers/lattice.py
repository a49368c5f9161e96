"""The cells in which a network reports people."""

import numpy as np
import torch
from jaxtyping import Bool, Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.layers.constants import keep_constants
from rtpose_inference.pose_network import Truth

LEAST_JITTER_CELLS = 0.7

Sites = Int64[Tensor, "site 1+dims"]
"""A site is one cell of one sample: the sample's number in the batch, and then the cell's indices."""


class Lattice(nn.Module):
    """The grid's voxels, or with `pillar_cells` its pillars, which are that many voxels wide along y and x.

    A position on the lattice is x, y, z, measured in cells. A cell's indices are in the order of `shape`: z, y, x
    for voxels, and y, x for pillars.
    """

    origin_m: Tensor
    step_m: Tensor
    last_cell: Tensor

    def __init__(self, grid: Grid, pillar_cells: int | None) -> None:
        super().__init__()
        self.shape: tuple[int, ...] = grid.shape
        origin_m = grid.origin_m
        step_m = grid.step_m
        if pillar_cells:
            self.shape = (grid.y.count // pillar_cells, grid.x.count // pillar_cells)
            voxels_in_pillar = np.array([pillar_cells, pillar_cells, grid.z.count])
            origin_m = grid.origin_m + (voxels_in_pillar - 1) / 2 * grid.step_m
            # A pillar spans every height, so heights are measured in the unit of x.
            step_m = pillar_cells * np.array([grid.x.step_m, grid.y.step_m, grid.x.step_m])
        keep_constants(self, origin_m=origin_m, step_m=step_m, last_cell=np.array(self.shape) - 1)

    def in_cells(self, points_m: Float[Tensor, "*point 3"]) -> Float[Tensor, "*point 3"]:
        return (points_m - self.origin_m) / self.step_m

    def in_metres(self, positions: Float[Tensor, "*point 3"]) -> Float[Tensor, "*point 3"]:
        return positions * self.step_m + self.origin_m

    def nearest_cells(self, positions: Float[Tensor, "*point 3"]) -> Int64[Tensor, "*point dims"]:
        """The indices of the cell around each position. They may lie outside the lattice."""
        return positions[..., : len(self.shape)].flip(-1).round().long()

    def centres(self, sites: Sites) -> Float[Tensor, "site 3"]:
        """The position of the middle of each site's cell."""
        return functional.pad(sites[:, 1:].flip(1), (0, 3 - len(self.shape))).float()

    def holds(self, cells: Int64[Tensor, "*point dims"]) -> Bool[Tensor, "*point"]:
        """Whether each cell is inside the lattice."""
        return ((cells >= 0) & (cells <= self.last_cell)).all(dim=-1)

    def targets(
        self, truth: Truth, jitter_m: float = 0.0
    ) -> tuple[Int64[Tensor, "person site 1+dims"], Float[Tensor, "person site 15 3"]]:
        """The sites from which the joints are trained, and the joints that each site should give.

        A person's first site is that of their pelvis, and the others lie up to `jitter_m` beside it. People outside
        the lattice are left out.
        """
        pelvises = self.in_cells(truth.joints[:, Joint.PELVIS])
        inside = self.holds(self.nearest_cells(pelvises))
        jitter = functional.pad(truth.jitter[inside], (0, 0, 1, 0))  # the first site gets none
        shifts = jitter * (jitter_m / self.step_m).clamp(min=LEAST_JITTER_CELLS)
        cells = self.nearest_cells(pelvises[inside, None] + shifts)
        cells = cells.clamp(min=0).minimum(self.last_cell.long())

        sites_each = cells.shape[1]
        samples = truth.sample[inside, None, None].expand(-1, sites_each, 1)
        joints = truth.joints[inside, None].expand(-1, sites_each, -1, -1)
        return torch.cat([samples, cells], dim=-1), joints
