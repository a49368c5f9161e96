"""Which beams each voxel of a dense grid reads. It is worked out once, in true geometry or in the authors'.

A ray is one azimuth beam at one range, which is formed for each row of the array.
A tap combines the rows of one ray into one elevation, and gives the result to one voxel.
Directions are given by their cosines: u along y, and w along z.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex64, Complex128, Float32, Float64, Int32

from rtpose_core.compute.parallel import parallel_map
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


class Taps(NamedTuple):
    """Taps in any order."""

    voxel: Int32[np.ndarray, " tap"]
    """A flat index into the grid."""
    range_bin: Int32[np.ndarray, " tap"]
    beam: Int32[np.ndarray, " tap"]
    """An index into the plan's `steering`."""
    weights: Int32[np.ndarray, " tap"]
    """An index into the plan's `row_weights`."""
    gain: Float32[np.ndarray, " tap"]

    @classmethod
    def of(
        cls, voxel: np.ndarray, range_bin: np.ndarray, beam: np.ndarray, weights: np.ndarray, gain: np.ndarray
    ) -> "Taps":
        """From arrays of any type of number."""
        indices = [index.astype(np.int32) for index in (voxel, range_bin, beam, weights)]
        return cls._make([*indices, gain.astype(np.float32)])

    @classmethod
    def joined(cls, parts: list["Taps"]) -> "Taps":
        return cls._make(np.concatenate(column) for column in zip(*parts, strict=True))

    def chosen(self, indices: np.ndarray) -> "Taps":
        return Taps._make(column[indices] for column in self)


class BeamPlan(NamedTuple):
    """All taps of a grid, and the weights that they use."""

    taps: Taps
    steering: Complex64[np.ndarray, "beam element"]
    row_weights: Complex64[np.ndarray, "elevation row"]
    """They are relative to the first row, so its weight is 1."""
    boresight_beam: int
    """Beams equally far to each side of this one are mirror images. Every beam after it has one."""
    boresight_y_m: float
    """Where that beam lies in the grid."""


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
    farthest_m = distance_m.max(where=visible, initial=range_step_m)
    u_step = min(beamwidth / BEAMS_PER_BEAMWIDTH, max(grid.y.step_m / farthest_m, 1 / 512))
    middle_beam = int(np.ceil(np.sin(antennas.max_azimuth_rad) / u_step))
    u = np.arange(-middle_beam, middle_beam + 1) * u_step

    parts = parallel_map(
        lambda index: _taps_at_range(grid, antennas, u, index, ranges_m[index]), range(1, len(ranges_m))
    )
    has_no_tap = visible.flatten()
    for part in parts:
        has_no_tap[part.voxel] = False

    empty = np.flatnonzero(has_no_tap)
    z_index, y_index, _ = np.unravel_index(empty, grid.shape)
    empty_distance_m = distance_m.ravel()[empty]
    exact_bin = empty_distance_m / range_step_m
    range_bin = np.rint(exact_bin)
    beam = np.rint(grid.y.centres_m[y_index] / empty_distance_m / u_step) + middle_beam
    elevation = _elevation_index(grid.z.centres_m[z_index] / empty_distance_m)
    # The gain is the range window's loss at that distance, so that the beam's own voxel stays the peak.
    gain = np.exp(-0.65 * (exact_bin - range_bin) ** 2)
    parts.append(Taps.of(empty, range_bin, beam, elevation, gain))

    w = np.linspace(-1, 1, ELEVATION_STEPS + 1)
    steering = np.exp(1j * array.step_rad * np.outer(u, array.azimuth)) / len(array.azimuth)
    row_weights = np.exp(-1j * array.step_rad * np.outer(w, array.row_elevation - array.row_elevation[0]))
    return BeamPlan(
        taps=Taps.joined(parts),
        steering=steering.astype(np.complex64),
        row_weights=row_weights.astype(np.complex64),
        boresight_beam=middle_beam,
        boresight_y_m=0.0,
    )


def _taps_at_range(
    grid: Grid, antennas: Antennas, u: Float64[np.ndarray, " beam"], range_bin: int, range_m: float
) -> Taps:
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

    z_index = heights // heights_per_voxel
    voxel = (z_index * grid.y.count + y_index[beams, None]) * grid.x.count + x_index
    beam = np.broadcast_to(beams[:, None], is_tap.shape)
    elevation = np.broadcast_to(_elevation_index(z / range_m), is_tap.shape)
    count = np.count_nonzero(is_tap)
    return Taps.of(voxel[is_tap], np.full(count, range_bin), beam[is_tap], elevation[is_tap], gain=np.ones(count))


def _elevation_index(w: Float64[np.ndarray, " tap"]) -> Float64[np.ndarray, " tap"]:
    return np.rint((w + 1) * ELEVATION_STEPS / 2)


def _voxel_centres(grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The x, y and z of the voxels, as arrays that broadcast to the grid's shape."""
    z, y, x = np.ix_(grid.z.centres_m, grid.y.centres_m, grid.x.centres_m)
    return x, y, z


def upstream_plan(grid: Grid, array: VirtualArray, range_bins: int, gain: float) -> BeamPlan:
    """The authors' resampling, with its faults: FFT bins are taken as even in angle, and y is shifted by a cell.

    They also interpolate from the wrong neighbours. Bin n gets the weight 1 + f and bin n - 1 the weight -f, where
    n and f are the whole and the fractional part of a voxel's position.
    """
    x, y, z = (np.broadcast_to(along_axis, grid.shape).ravel() for along_axis in _voxel_centres(grid))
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
    first_row = row_weights[:, 0]
    parts = []
    for range_bin, range_weight in ranges:
        for beam, beam_weight in azimuths:
            tap_gain = range_weight * beam_weight * np.abs(first_row)
            parts.append(Taps.of(voxel, range_bin, beam, np.arange(len(voxel)), tap_gain))
    steering = fft_weights(np.arange(UPSTREAM_AZIMUTH_BINS), UPSTREAM_AZIMUTH_BINS, array.azimuth) * gain
    return BeamPlan(
        taps=Taps.joined(parts),
        steering=steering.astype(np.complex64),
        row_weights=(row_weights / first_row[:, None]).astype(np.complex64),
        boresight_beam=UPSTREAM_AZIMUTH_BINS // 2,
        boresight_y_m=-FULL.y.step_m,
    )


def _upstream_neighbours(position: Coordinates) -> list[tuple[Coordinates, Coordinates]]:
    """The two bins that the authors read along one axis, each with its weight."""
    whole, fraction = np.divmod(position, 1)
    return [(whole, 1 + fraction), (whole - 1, -fraction)]
