"""CFAR points as a 4D tensor."""

import numpy as np

from rtpose_core.frames.frames import Entries, RadarPoints
from rtpose_core.frames.grid import Grid, SparseRecipe

CORNERS = np.indices((2, 2, 2, 2)).reshape(4, 1, -1)


def sharpened(points: RadarPoints, grid: Grid, recipe: SparseRecipe) -> Entries:
    """Each point's SNR in bels, less for a doubtful height, shared linearly among the 16 entries around it."""
    shape = (len(recipe.velocities_mps), *grid.shape)
    channel = np.interp(points.velocity_mps, recipe.velocities_mps, np.arange(shape[0]))
    position = np.vstack([channel, ((points.xyz_m - grid.origin_m) / grid.step_m).T[::-1]])[:, :, None]
    index = np.floor(position).astype(np.int64) + CORNERS
    weight = points.snr_db / 10 / (1 + np.maximum(1 - points.coherence, 0) / recipe.half_weight_incoherence)
    share = (1 - np.abs(position - index)).prod(axis=0) * weight[:, None]
    inside = ((index >= 0) & (index < np.reshape(shape, (4, 1, 1)))).all(axis=0) & (share > 0)
    entries, entry = np.unique(np.ravel_multi_index(tuple(index[:, inside]), shape), return_inverse=True)
    sums = np.bincount(entry, share[inside], len(entries))
    values = np.where(sums < recipe.least_value, 0, sums).astype(np.float16)
    kept = values.view(np.uint16) != 0  # NumPy compares float16 slowly
    return Entries(entries[kept].astype(np.int32), values[kept])
