"""Spreads points over the voxels and velocities of a sparse grid."""

import numpy as np
from jaxtyping import Float, Float16, Int32

from rtpose_core.frames.grid import Grid, SparseRecipe

CORNERS = np.indices((2, 2, 2, 2)).reshape(4, 1, 16)
"""The offsets of the 16 entries around a point in four dimensions, with the axes (dimension, 1, corner)."""


def spread(
    xyz_m: Float[np.ndarray, "point 3"],
    velocity_mps: Float[np.ndarray, " point"],
    weights: Float[np.ndarray, " point"],
    grid: Grid,
    recipe: SparseRecipe,
) -> tuple[Int32[np.ndarray, " entry"], Float16[np.ndarray, " entry"]]:
    """Shares each point's weight linearly among the 16 entries around it, in velocity, z, y and x.

    It returns the flat indices and the values of the entries that are not zero.
    """
    shape = (len(recipe.velocities_mps), *grid.shape)

    # `positions` and `corners` are in units of cells, with the axes (dimension, point, corner).
    velocity = np.interp(velocity_mps, recipe.velocities_mps, np.arange(shape[0]))
    x, y, z = ((xyz_m - grid.origin_m) / grid.step_m).T
    positions = np.stack([velocity, z, y, x])[:, :, None]
    corners = np.floor(positions).astype(np.int64) + CORNERS
    shares = (1 - np.abs(positions - corners)).prod(axis=0) * weights[:, None]
    in_grid = ((corners >= 0) & (corners < np.reshape(shape, (4, 1, 1)))).all(axis=0)
    used = in_grid & (shares > 0)

    # Add up the shares that fall on the same entry.
    flat_indices = np.ravel_multi_index(tuple(corners[:, used]), shape)
    where, entry_of_share = np.unique(flat_indices, return_inverse=True)
    sums = np.bincount(entry_of_share, shares[used], len(where))
    values = np.where(sums < recipe.least_value, 0, sums).astype(np.float16)
    nonzero = values.view(np.uint16) != 0  # NumPy compares float16 slowly
    return where[nonzero].astype(np.int32), values[nonzero]
