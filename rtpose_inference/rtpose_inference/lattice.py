"""The cells in which the network reports people."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Float64

from rtpose_inference.config import ModelConfig


@dataclass(frozen=True)
class Lattice:
    """The grid's voxels, or its pillars. Positions on it are in cells, as x, y, z; offsets use the same unit."""

    origin_m: Float64[np.ndarray, "3"]
    step_m: Float64[np.ndarray, "3"]
    shape: tuple[int, ...]
    """(z, y, x), or (y, x) for pillars."""

    @classmethod
    def of(cls, config: ModelConfig) -> "Lattice":
        grid, pillars = config.grid, config.network.pillars
        if pillars is None:
            return cls(grid.origin_m, grid.step_m, grid.shape)
        spanned = np.array([pillars.cells, pillars.cells, grid.z.count])
        step_m = pillars.cells * grid.step_m[[0, 1, 0]]
        shape = grid.y.count // pillars.cells, grid.x.count // pillars.cells
        return cls(grid.origin_m + (spanned - 1) / 2 * grid.step_m, step_m, shape)

    def in_cells(self, points_m: Float[np.ndarray, "*point 3"]) -> Float64[np.ndarray, "*point 3"]:
        return (points_m - self.origin_m) / self.step_m

    def in_metres(self, points: Float[np.ndarray, "*point 3"]) -> Float64[np.ndarray, "*point 3"]:
        return points * self.step_m + self.origin_m

    def sites(self, points: Float[np.ndarray, "point 3"]) -> np.ndarray:
        """The nearest cells, as indices in the order of `shape`. They may lie outside."""
        return np.rint(points[:, : len(self.shape)][:, ::-1]).astype(np.int64)

    def centres(self, sites: np.ndarray) -> Float64[np.ndarray, "point 3"]:
        return np.pad(sites[:, ::-1], ((0, 0), (0, 3 - len(self.shape)))).astype(float)

    def holds(self, sites: np.ndarray) -> np.ndarray:
        return np.asarray(((sites >= 0) & (sites < self.shape)).all(axis=1))
