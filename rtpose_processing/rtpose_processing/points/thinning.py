"""Chooses which points to keep of a frame that has too many."""

import numpy as np
from jaxtyping import Float32, Int64

from rtpose_core.frames.frames import MAX_CLOUD_POINTS

SQUARE_M = 0.5
"""The floor is divided into squares with this side, which is about the width of a body."""


def thinned(cloud: Float32[np.ndarray, "point 6"]) -> Float32[np.ndarray, "kept 6"]:
    """At most `MAX_CLOUD_POINTS` rows of a levelled cloud, in their order. Moving points are kept before still ones.

    Every square of the floor keeps its strongest point, then its second strongest, and so on. So only the most
    crowded squares lose points, and a near body cannot crowd out a far one, whatever the radar's scale of strength.
    """
    if len(cloud) <= MAX_CLOUD_POINTS:
        return cloud
    x_m, y_m, _, velocity_mps, snr_db, _ = cloud.T
    still = velocity_mps == 0
    groups = np.stack([np.floor(x_m / SQUARE_M), np.floor(y_m / SQUARE_M), still])
    best_first = np.lexsort((-snr_db, _ranks_in_groups(groups, snr_db), still))
    return cloud[np.sort(best_first[:MAX_CLOUD_POINTS])]


def _ranks_in_groups(
    groups: Float32[np.ndarray, "key point"], snr_db: Float32[np.ndarray, " point"]
) -> Int64[np.ndarray, " point"]:
    """Each point's rank by strength among those that have the same keys. The strongest has rank 0."""
    order = np.lexsort((-snr_db, *groups))
    places = np.arange(len(order))
    starts_group = np.append(True, np.diff(groups[:, order], axis=1).any(axis=0))
    group_start = np.maximum.accumulate(np.where(starts_group, places, 0))
    ranks = np.empty_like(places)
    ranks[order] = places - group_start
    return ranks
