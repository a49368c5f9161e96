"""Which beams each voxel of a dense grid reads. It is worked out once, in true geometry or in the authors'.

A layer is the voxels at one y. A ray is one azimuth beam at one range, which is formed for each row of the array.
A tap combines the rows of one ray into one elevation, and gives the result to one voxel.
Directions are given by their cosines: u along y, and w along z.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex64, Complex128, Float32, Float64, Int32, Int64, Real

from rtpose_core.frames.grid import FULL, Grid
from rtpose_core.rig.radar import Antennas
from rtpose_processing.spectra.aperture import VirtualArray

BEAMS_PER_BEAMWIDTH = 2.25
"""An echo midway between two azimuth beams then loses 0.7 dB."""
MAX_ELEVATION_STEP = 0.06
"""Within a voxel, taps are at most this far apart in w."""
ELEVATION_STEPS = 1024
"""A tap's w is rounded to one of this many steps from -1 to 1, so that taps can share their row weights."""

UPSTREAM_AZIMUTH_BINS = 128
UPSTREAM_AZIMUTH_DEG = 120
UPSTREAM_ELEVATION_BINS = 32
UPSTREAM_ELEVATION_DEG = 60

Coordinates = Float64[np.ndarray, " voxel"]


class BeamPlan(NamedTuple):
    """All taps of a grid, sorted by layer and then by ray."""

    layer_start: Int64[np.ndarray, " y+1"]
    """The index of each layer's first ray, and then the number of rays."""
    ray_start: Int64[np.ndarray, " ray+1"]
    """The index of each ray's first tap, and then the number of taps."""
    ray_range: Int32[np.ndarray, " ray"]
    ray_beam: Int32[np.ndarray, " ray"]
    """An index into `steering`."""
    tap_voxel: Int32[np.ndarray, " tap"]
    """A flat index into the layer, in (z, x) order."""
    tap_weights: Int32[np.ndarray, " tap"]
    """An index into `row_weights`."""
    tap_gain: Float32[np.ndarray, " tap"]
    steering: Complex64[np.ndarray, "beam element"]
    row_weights: Complex64[np.ndarray, "elevation row"]


class _Taps(NamedTuple):
    """Taps in any order. The indices are whole numbers, but may still be stored as floats."""

    voxel: Int64[np.ndarray, " tap"]
    """A flat index into the whole grid, in (y, z, x) order."""
    range_bin: Real[np.ndarray, " tap"]
    beam: Real[np.ndarray, " tap"]
    elevation: Real[np.ndarray, " tap"]
    gain: Float64[np.ndarray, " tap"]


def pooled_plan(
    grid: Grid, antennas: Antennas, array: VirtualArray, ranges_m: Float64[np.ndarray, " range"]
) -> BeamPlan:
    """Every beam goes to the voxel that holds its centre. A voxel that holds none reads the nearest beam."""
    x, y, z = _voxel_centres(grid)
    distance_m = np.sqrt(x**2 + y**2 + z**2)
    range_step_m = ranges_m[1]
    visible = antennas.sees(x, y, z) & (distance_m >= range_step_m / 2) & (distance_m <= ranges_m[-1])

    # The beams are close enough for the array's resolution, and for the farthest voxels.
    beamwidth = 2 * np.pi / abs(array.step_rad) / (np.ptp(array.azimuth) + 1)
    farthest_m = distance_m[visible].max(initial=range_step_m)
    u_step = min(beamwidth / BEAMS_PER_BEAMWIDTH, max(grid.y.step_m / farthest_m, 1 / 512))
    middle_beam = int(np.ceil(np.sin(antennas.max_azimuth_rad) / u_step))
    u = np.arange(-middle_beam, middle_beam + 1) * u_step

    parts = [_taps_at_range(grid, antennas, u, index, ranges_m[index]) for index in range(1, len(ranges_m))]
    has_no_tap = visible.copy()
    for part in parts:
        has_no_tap[part.voxel] = False

    empty = np.flatnonzero(has_no_tap)
    exact_bin = distance_m[empty] / range_step_m
    range_bin = np.rint(exact_bin)
    beam = np.rint(y[empty] / distance_m[empty] / u_step) + middle_beam
    # The gain is the range window's loss at that distance, so that the beam's own voxel stays the peak.
    gain = np.exp(-0.65 * (exact_bin - range_bin) ** 2)
    parts.append(_Taps(empty, range_bin, beam, _elevation_index(z[empty] / distance_m[empty]), gain))

    w = np.linspace(-1, 1, ELEVATION_STEPS + 1)
    steering = np.exp(1j * array.step_rad * np.outer(u, array.azimuth)) / len(array.azimuth)
    row_weights = np.exp(-1j * array.step_rad * np.outer(w, array.row_elevation))
    return _sorted_plan(grid, parts, steering, row_weights)


def _taps_at_range(
    grid: Grid, antennas: Antennas, u: Float64[np.ndarray, " beam"], range_bin: int, range_m: float
) -> _Taps:
    """A tap for each beam at each of a few heights in every voxel, where that place is in the grid and in view."""
    y_index = np.rint((range_m * u - grid.y.start_m) / grid.y.step_m).astype(int)
    beams = np.flatnonzero((y_index >= 0) & (y_index < grid.y.count))

    heights_per_voxel = max(2, int(np.ceil(grid.z.step_m / (range_m * MAX_ELEVATION_STEP))))
    heights_in_voxels = (np.arange(grid.z.count * heights_per_voxel) + 0.5) / heights_per_voxel - 0.5
    heights_m = grid.z.start_m + heights_in_voxels * grid.z.step_m
    heights = np.flatnonzero(np.abs(heights_m) < range_m)

    # These have the axes (beam, height).
    y = range_m * u[beams, None]
    z = heights_m[heights]
    x = np.sqrt(np.maximum(range_m**2 - y**2 - z**2, 0))
    x_index = np.rint((x - grid.x.start_m) / grid.x.step_m).astype(int)
    is_tap = antennas.sees(x, y, z) & (x_index >= 0) & (x_index < grid.x.count)

    which_beam, which_height = np.nonzero(is_tap)
    beam = beams[which_beam]
    z_index = heights[which_height] // heights_per_voxel
    voxel = (y_index[beam] * grid.z.count + z_index) * grid.x.count + x_index[is_tap]
    elevation = _elevation_index(z[which_height] / range_m)
    return _Taps(voxel, np.full(len(beam), range_bin), beam, elevation, gain=np.ones(len(beam)))


def _elevation_index(w: Float64[np.ndarray, " tap"]) -> Float64[np.ndarray, " tap"]:
    return np.rint((w + 1) * ELEVATION_STEPS / 2)


def _voxel_centres(grid: Grid) -> tuple[Coordinates, Coordinates, Coordinates]:
    """The x, y and z of every voxel, flat and in (y, z, x) order."""
    y, z, x = np.meshgrid(grid.y.centres_m, grid.z.centres_m, grid.x.centres_m, indexing="ij")
    return x.ravel(), y.ravel(), z.ravel()


def upstream_plan(grid: Grid, array: VirtualArray, range_bins: int, gain: float) -> BeamPlan:
    """The authors' resampling, with its faults: FFT bins are taken as even in angle, and y is shifted by a cell.

    They also interpolate from the wrong neighbours. Bin n gets the weight 1 + f and bin n - 1 the weight -f, where
    n and f are the whole and the fractional part of a voxel's position.
    """
    x, y, z = _voxel_centres(grid)
    # On the two planes through boresight, rounding puts their coordinates just below zero.
    y = -y - FULL.y.step_m - 1e-12
    z = z - 1e-12
    position = np.stack([
        np.sqrt(x**2 + y**2 + z**2) / FULL.x.step_m,
        (np.degrees(np.arctan2(y, x)) / UPSTREAM_AZIMUTH_DEG + 0.5) * UPSTREAM_AZIMUTH_BINS,
        (np.degrees(np.arctan2(z, np.hypot(x, y))) / UPSTREAM_ELEVATION_DEG + 0.5) * UPSTREAM_ELEVATION_BINS,
    ])  # fmt: skip
    sizes = np.array([[range_bins], [UPSTREAM_AZIMUTH_BINS], [UPSTREAM_ELEVATION_BINS]])
    voxel = np.flatnonzero(((position >= 1) & (position < sizes - 1)).all(axis=0))
    ranges, azimuths, elevations = (_upstream_neighbours(along_axis) for along_axis in position[:, voxel])

    def fft_weights(bins: np.ndarray, size: int, positions: np.ndarray) -> Complex128[np.ndarray, "bin position"]:
        return np.exp(-2j * np.pi * np.sign(array.step_rad) * np.outer(bins - size // 2, positions) / size)

    # Each voxel gets its own row weights, which hold its interpolation in elevation.
    row_weights = np.zeros((len(voxel), len(array.row_elevation)), np.complex128)
    for elevation_bin, weight in elevations:
        row_weights += weight[:, None] * fft_weights(elevation_bin, UPSTREAM_ELEVATION_BINS, array.row_elevation)
    parts = []
    for range_bin, range_weight in ranges:
        for beam, beam_weight in azimuths:
            parts.append(_Taps(voxel, range_bin, beam, np.arange(len(voxel)), range_weight * beam_weight))
    steering = fft_weights(np.arange(UPSTREAM_AZIMUTH_BINS), UPSTREAM_AZIMUTH_BINS, array.azimuth) * gain
    return _sorted_plan(grid, parts, steering, row_weights)


def _upstream_neighbours(position: Coordinates) -> list[tuple[Coordinates, Coordinates]]:
    """The two bins that the authors read along one axis, each with its weight."""
    whole, fraction = np.divmod(position, 1)
    return [(whole, 1 + fraction), (whole - 1, -fraction)]


def _sorted_plan(
    grid: Grid,
    parts: list[_Taps],
    steering: Complex128[np.ndarray, "beam element"],
    row_weights: Complex128[np.ndarray, "elevation row"],
) -> BeamPlan:
    taps = _Taps(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    layer, voxel_in_layer = np.divmod(taps.voxel.astype(np.int64), grid.z.count * grid.x.count)
    range_bin = taps.range_bin.astype(np.int32)
    beam = taps.beam.astype(np.int32)
    # One number for each ray, which sorts by layer, then by range, then by beam.
    ray_key = (layer << 40) + (range_bin.astype(np.int64) << 20) + beam
    order = np.argsort(ray_key, kind="stable")
    ray_start = np.flatnonzero(np.diff(ray_key[order], prepend=-1))
    first_taps = order[ray_start]
    return BeamPlan(
        layer_start=np.searchsorted(layer[first_taps], np.arange(grid.y.count + 1)),
        ray_start=np.append(ray_start, len(order)),
        ray_range=range_bin[first_taps],
        ray_beam=beam[first_taps],
        tap_voxel=voxel_in_layer[order].astype(np.int32),
        tap_weights=taps.elevation[order].astype(np.int32),
        tap_gain=taps.gain[order].astype(np.float32),
        steering=steering.astype(np.complex64),
        row_weights=row_weights.astype(np.complex64),
    )
