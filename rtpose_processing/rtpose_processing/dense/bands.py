"""Cuts a beam plan into bands, the pieces of work of the CPU's kernels.

A band is a few layers (the voxels at one y) on the left and their mirror images on the right. Two mirrored rays cost
no more than one, and a band's voxels are few enough to stay in the cache. A line is the voxels at one y and one z.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Int32, Int64, UInt32

from rtpose_core.compute.parallel import parallel_map
from rtpose_core.frames.grid import Grid
from rtpose_processing.dense.beam_plan import BeamPlan, Taps

LAYERS_ON_EACH_SIDE = 4


class Band(NamedTuple):
    """A band's taps, sorted so that mirrored rays are neighbours. Numba reads unsigned indices more quickly."""

    ray_range: UInt32[np.ndarray, " ray"]
    ray_beam: UInt32[np.ndarray, " ray"]
    """An index into the plan's `steering`, up to its `boresight_beam`."""
    ray_side: UInt32[np.ndarray, " ray"]
    """0 for that beam itself, and 1 for its mirror image."""
    ray_start: UInt32[np.ndarray, " ray+1"]
    """The index of each ray's first tap, and then the number of taps."""
    tap_sum: UInt32[np.ndarray, " tap"]
    """An index into the band's sums. There is one for each voxel from `line_near` to `line_far`, line after line."""
    tap_weights: UInt32[np.ndarray, " tap"]
    tap_gain: Float32[np.ndarray, " tap"]
    layers: Int64[np.ndarray, " layer"]
    line_near: Int32[np.ndarray, "z layer"]
    """The first x that has a tap."""
    line_far: Int32[np.ndarray, "z layer"]
    """The x after the last one that has a tap."""


def sum_count(band: Band) -> int:
    """How many voxels of the band need a sum."""
    return int((band.line_far - band.line_near).sum())


def bands_of(plan: BeamPlan, grid: Grid) -> list[Band]:
    """Every layer is in one band. Those next to boresight, which take longest, come first."""
    steps_from_boresight = np.rint(np.abs(grid.y.centres_m - plan.boresight_y_m) / grid.y.step_m)
    _, band_of_layer = np.unique(steps_from_boresight // LAYERS_ON_EACH_SIDE, return_inverse=True)
    band_of_voxel = np.broadcast_to(band_of_layer.astype(np.int16)[:, None], grid.shape).ravel()
    band_of_tap = band_of_voxel[plan.taps.voxel]

    def band(number: int) -> Band:
        taps = plan.taps.chosen(np.flatnonzero(band_of_tap == number))
        return _band(taps, np.flatnonzero(band_of_layer == number), plan.boresight_beam, grid)

    return parallel_map(band, range(band_of_layer.max() + 1))


def _band(taps: Taps, layers: Int64[np.ndarray, " layer"], boresight_beam: int, grid: Grid) -> Band:
    # One number for each ray, which sorts by range, then by the angle from boresight, then by side.
    beams_from_boresight = np.abs(taps.beam - boresight_beam)
    ray_key = (taps.range_bin.astype(np.int64) << 32) + 2 * beams_from_boresight + (taps.beam > boresight_beam)
    order = np.argsort(ray_key, kind="stable")
    taps = taps.chosen(order)
    ray_start = np.flatnonzero(np.diff(ray_key[order], prepend=-1))
    ray_beam = taps.beam[ray_start]

    has_tap = np.zeros(grid.shape, np.bool_)
    has_tap.ravel()[taps.voxel] = True
    has_tap = has_tap[:, layers]
    is_line_used = has_tap.any(axis=2)
    line_near = has_tap.argmax(axis=2)
    line_far = np.where(is_line_used, grid.x.count - has_tap[..., ::-1].argmax(axis=2), 0)

    lengths = line_far - line_near
    first_sum = lengths.cumsum().reshape(lengths.shape) - lengths
    sum_at_x_zero = np.zeros((grid.z.count, grid.y.count), np.int32)
    sum_at_x_zero[:, layers] = first_sum - line_near
    line, x = np.divmod(taps.voxel, grid.x.count)
    return Band(
        ray_range=taps.range_bin[ray_start].astype(np.uint32),
        ray_beam=np.minimum(ray_beam, 2 * boresight_beam - ray_beam).astype(np.uint32),
        ray_side=(ray_beam > boresight_beam).astype(np.uint32),
        ray_start=np.append(ray_start, len(order)).astype(np.uint32),
        tap_sum=(sum_at_x_zero.ravel()[line] + x).astype(np.uint32),
        tap_weights=taps.weights.astype(np.uint32),
        tap_gain=taps.gain,
        layers=layers,
        line_near=line_near.astype(np.int32, order="C"),
        line_far=line_far.astype(np.int32, order="C"),
    )
