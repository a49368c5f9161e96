"""Which beams each voxel of a dense grid reads: worked out once, for true geometry or for the authors'."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex64, Complex128, Float32, Float64, Int32, Int64

from rtpose_core.frames.grid import FULL, Grid
from rtpose_core.rig.radar import Antennas
from rtpose_processing.spectra.aperture import VirtualArray

BEAMS_PER_BEAMWIDTH = 2.25
"""An echo midway between two azimuth beams then loses 0.7 dB."""
MAX_ELEVATION_STEP = 0.06
ELEVATION_STEPS = 1024

UPSTREAM_AZIMUTH_BINS, UPSTREAM_AZIMUTH_DEG = 128, 120
UPSTREAM_ELEVATION_BINS, UPSTREAM_ELEVATION_DEG = 32, 60


class BeamPlan(NamedTuple):
    """Taps sorted by y layer and then by ray, a ray being one azimuth beam at one range.

    A tap combines its ray's rows with one line of `row_weights`, times `tap_gain`, for one voxel of the layer.
    """

    layer_start: Int64[np.ndarray, " y+1"]
    ray_start: Int64[np.ndarray, " ray+1"]
    ray_range: Int32[np.ndarray, " ray"]
    ray_beam: Int32[np.ndarray, " ray"]
    tap_voxel: Int32[np.ndarray, " tap"]
    tap_weights: Int32[np.ndarray, " tap"]
    tap_gain: Float32[np.ndarray, " tap"]
    steering: Complex64[np.ndarray, "beam element"]
    row_weights: Complex64[np.ndarray, "line row"]


class _Taps(NamedTuple):
    """`voxel` is a flat index in (y, z, x) order."""

    voxel: np.ndarray
    range_bin: np.ndarray
    beam: np.ndarray
    weights: np.ndarray
    gain: np.ndarray


def pooled_plan(
    grid: Grid, antennas: Antennas, array: VirtualArray, ranges_m: Float64[np.ndarray, " range"]
) -> BeamPlan:
    """Every beam goes to the voxel that holds its centre. A voxel that holds none reads its nearest."""
    x, y, z = _voxel_centres(grid)
    r = np.sqrt(x**2 + y**2 + z**2)
    visible = antennas.sees(x, y, z) & (r >= ranges_m[1] / 2) & (r <= ranges_m[-1])
    beamwidth = 2 * np.pi / abs(array.step_rad) / (np.ptp(array.azimuth) + 1)
    farthest_m = r[visible].max(initial=ranges_m[1])
    u_step = min(beamwidth / BEAMS_PER_BEAMWIDTH, max(grid.y.step_m / farthest_m, 1 / 512))
    half = int(np.ceil(np.sin(antennas.max_azimuth_rad) / u_step))
    u = np.arange(-half, half + 1) * u_step

    parts = list(_beam_centres(grid, antennas, ranges_m, u))
    for part in parts:
        visible[part.voxel] = False
    (rest,) = np.nonzero(visible)
    range_bin = np.rint(r[rest] / ranges_m[1])
    beam = np.rint(y[rest] / r[rest] / u_step) + half
    # Weighted down by the range window's loss at that distance, so that the beam's own voxel stays the peak.
    gain = np.exp(-0.65 * (r[rest] / ranges_m[1] - range_bin) ** 2)
    parts.append(_Taps(rest, range_bin, beam, _elevation_line(z[rest] / r[rest]), gain))

    w = np.linspace(-1, 1, ELEVATION_STEPS + 1)
    steering = np.exp(1j * array.step_rad * np.outer(u, array.azimuth)) / len(array.azimuth)
    return _sorted(grid, parts, steering, np.exp(-1j * array.step_rad * np.outer(w, array.row_elevation)))


def _beam_centres(
    grid: Grid, antennas: Antennas, ranges_m: Float64[np.ndarray, " range"], u: Float64[np.ndarray, " beam"]
) -> Iterator[_Taps]:
    for range_bin, r in enumerate(ranges_m[1:], start=1):
        iy = np.rint((r * u - grid.y.start_m) / grid.y.step_m).astype(int)
        (beams,) = np.nonzero((iy >= 0) & (iy < grid.y.count))
        cuts = max(2, int(np.ceil(grid.z.step_m / (r * MAX_ELEVATION_STEP))))
        z = grid.z.start_m + ((np.arange(grid.z.count * cuts) + 0.5) / cuts - 0.5) * grid.z.step_m
        (heights,) = np.nonzero(np.abs(z) < r)
        y, z = r * u[beams, None], z[heights]
        x = np.sqrt(np.maximum(r**2 - y**2 - z**2, 0))
        ix = np.rint((x - grid.x.start_m) / grid.x.step_m).astype(int)
        b, h = np.nonzero(antennas.sees(x, y, z) & (ix >= 0) & (ix < grid.x.count))
        voxel = (iy[beams[b]] * grid.z.count + heights[h] // cuts) * grid.x.count + ix[b, h]
        yield _Taps(voxel, np.full(len(b), range_bin), beams[b], _elevation_line(z[h] / r), np.ones(len(b)))


def _elevation_line(w: Float64[np.ndarray, " tap"]) -> Float64[np.ndarray, " tap"]:
    return np.rint((w + 1) * ELEVATION_STEPS / 2)


def _voxel_centres(grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    y, z, x = np.meshgrid(grid.y.centres_m, grid.z.centres_m, grid.x.centres_m, indexing="ij")
    return x.ravel(), y.ravel(), z.ravel()


def upstream_plan(grid: Grid, array: VirtualArray, range_bins: int, gain: float) -> BeamPlan:
    """The authors' resampling: FFT bins taken as even in angle, y shifted a cell, and neighbours off by one."""
    x, y, z = _voxel_centres(grid)
    # On the two planes through boresight, rounding puts their coordinates just below zero.
    y, z = -y - FULL.y.step_m - 1e-12, z - 1e-12
    position = np.stack([
        np.sqrt(x**2 + y**2 + z**2) / FULL.x.step_m,
        (np.degrees(np.arctan2(y, x)) / UPSTREAM_AZIMUTH_DEG + 0.5) * UPSTREAM_AZIMUTH_BINS,
        (np.degrees(np.arctan2(z, np.hypot(x, y))) / UPSTREAM_ELEVATION_DEG + 0.5) * UPSTREAM_ELEVATION_BINS,
    ])  # fmt: skip
    sizes = np.array([[range_bins], [UPSTREAM_AZIMUTH_BINS], [UPSTREAM_ELEVATION_BINS]])
    (voxel,) = np.nonzero(((position >= 1) & (position < sizes - 1)).all(axis=0))
    (r, a, e), (r_part, a_part, e_part) = np.divmod(position[:, voxel], 1)

    def fft_weights(bins: np.ndarray, size: int, positions: np.ndarray) -> Complex128[np.ndarray, "bin position"]:
        return np.exp(-2j * np.pi * np.sign(array.step_rad) * np.outer(bins - size // 2, positions) / size)

    lines = sum(
        weight[:, None] * fft_weights(e - back, UPSTREAM_ELEVATION_BINS, array.row_elevation)
        for back, weight in enumerate((1 + e_part, -e_part))
    )
    parts = [
        _Taps(voxel, r - r_back, a - a_back, np.arange(len(voxel)), r_weight * a_weight)
        for r_back, r_weight in enumerate((1 + r_part, -r_part))
        for a_back, a_weight in enumerate((1 + a_part, -a_part))
    ]
    steering = fft_weights(np.arange(UPSTREAM_AZIMUTH_BINS), UPSTREAM_AZIMUTH_BINS, array.azimuth) * gain
    return _sorted(grid, parts, steering, np.asarray(lines))


def _sorted(grid: Grid, parts: list[_Taps], steering: np.ndarray, row_weights: np.ndarray) -> BeamPlan:
    taps = _Taps(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    layer, voxel = np.divmod(taps.voxel.astype(np.int64), grid.z.count * grid.x.count)
    range_bin, beam = taps.range_bin.astype(np.int32), taps.beam.astype(np.int32)
    ray = (layer << 40) + (range_bin.astype(np.int64) << 20) + beam
    order = np.argsort(ray, kind="stable")
    (first,) = np.nonzero(np.diff(ray[order], prepend=-1))
    return BeamPlan(
        layer_start=np.searchsorted(layer[order[first]], np.arange(grid.y.count + 1)),
        ray_start=np.append(first, len(order)),
        ray_range=range_bin[order[first]],
        ray_beam=beam[order[first]],
        tap_voxel=voxel[order].astype(np.int32),
        tap_weights=taps.weights[order].astype(np.int32),
        tap_gain=taps.gain[order].astype(np.float32),
        steering=steering.astype(np.complex64),
        row_weights=row_weights.astype(np.complex64),
    )
