"""What a LiDAR on a tripod sees when nobody is in the way."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Bool, Float, Float32, Int64
from scipy.ndimage import minimum_filter

BACKGROUND_SAMPLES = 60
"""How many clouds of a recording are enough to learn its background."""

# Directions are sorted into cells, by elevation (rows) and azimuth (columns).
CELL_RAD = np.radians(1.0)
ROWS = 180
COLUMNS = 360
NO_RETURN_M = 1000.0
USUAL_SHARE = 0.8
"""The background's range is this quantile of a cell's ranges, so someone may stand in the way most of the time."""
SELDOM_SHARE = 0.3
"""A cell with less than this share of the usual number of returns is sky, or is seldom scanned."""
SELDOM_WINDOW_CELLS = 11
"""Such a cell takes its range from a window of this width around it."""
MARGIN_M = 0.2

Cloud = Float[np.ndarray, "point 3"]


class Background:
    """The usual range in each direction. A Livox never repeats a shot, so single points cannot be compared."""

    def __init__(self, clouds: Iterable[Cloud]) -> None:
        sorted_ranges_m = np.sort([_nearest_range_by_cell_m(cloud) for cloud in clouds], axis=0)
        returns = (sorted_ranges_m < NO_RETURN_M).sum(axis=0)
        quantile_row = (USUAL_SHARE * (returns - 0.5)).astype(int)
        usual_m = sorted_ranges_m[quantile_row, np.arange(ROWS * COLUMNS)].reshape(ROWS, COLUMNS)

        usual_returns = np.median(returns[returns > 0]) if returns.any() else 0
        is_seldom = (returns < SELDOM_SHARE * usual_returns).reshape(ROWS, COLUMNS)
        known_m = np.where(is_seldom, NO_RETURN_M, usual_m)
        # Each cell takes the nearest range of its neighbours, so that the edge of a wall is background too.
        of_neighbours_m = minimum_filter(known_m, 3, mode="wrap")
        of_window_m = minimum_filter(known_m, SELDOM_WINDOW_CELLS, mode="wrap")
        self._range_m = np.where(is_seldom, of_window_m, of_neighbours_m).ravel()

    def in_front(self, cloud: Cloud) -> Bool[np.ndarray, " point"]:
        """Which points are clearly nearer than the background. The cloud is in the LiDAR's frame."""
        cells, ranges_m = _cells_and_ranges(cloud)
        return ranges_m < self._range_m[cells] - MARGIN_M


def _cells_and_ranges(cloud: Cloud) -> tuple[Int64[np.ndarray, " point"], Float[np.ndarray, " point"]]:
    x, y, z = cloud.T
    horizontal_m = np.hypot(x, y)
    row = ((np.arctan2(z, horizontal_m) + np.pi / 2) / CELL_RAD).astype(int) % ROWS
    column = ((np.arctan2(y, x) + np.pi) / CELL_RAD).astype(int) % COLUMNS
    return row * COLUMNS + column, np.hypot(horizontal_m, z)


def _nearest_range_by_cell_m(cloud: Cloud) -> Float32[np.ndarray, " cell"]:
    nearest_m = np.full(ROWS * COLUMNS, NO_RETURN_M, np.float32)
    cells, ranges_m = _cells_and_ranges(cloud)
    np.minimum.at(nearest_m, cells, ranges_m.astype(np.float32))
    return nearest_m
