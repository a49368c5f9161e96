"""Changes that turn a sample into another that the same radar could have seen.

Mirroring left and right, and turning the scene about the radar, keep every range and radial speed. Turning it
about a person, or flipping depth or height, would not, so those are never done.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Float32, Float64, Int32, UInt16

from rtpose_core.compute.parallel import kernel
from rtpose_core.frames.frames import Entries
from rtpose_core.frames.grid import FULL, Grid, SparseRecipe, Upstream
from rtpose_core.people.skeleton import MIRRORED
from rtpose_inference.encodings.history import History, TensorContent
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.training.samples import Sample

GAIN_SPREAD = 0.25
"""The standard deviation of the logarithm of the gain on a tensor's values."""
POINT_GAIN_SPREAD = 0.05
"""The same for a point's strength. That is in decibels, and is scaled far less."""
TURN_SHARE = 0.6
MAX_TURN_RAD = 0.35
MAX_SHIFT_CELLS = 2
"""This is small enough to leave the line of sight as it was, and large enough to move a body within its pillar."""
LOST_FRAME_SHARE = 0.05
NO_PAST_SHARE = 0.03
"""This share of the samples loses all its past frames, as at the start of a stream."""
OUTSIDE = -1

Matrix = Float64[np.ndarray, "2 2"]
Shift = Float64[np.ndarray, "2"]
"""A move in the top view takes (x, y) to `matrix @ (x, y) + shift`."""


def augmented(sample: Sample, config: TrainingConfig, rng: np.random.Generator) -> Sample:
    """A randomly changed copy of the sample. A dense tensor is only scaled and mirrored."""
    mirror = rng.random() < 0.5
    gain = np.exp(rng.normal(0, GAIN_SPREAD))
    sample = sample._replace(history=sample.history._replace(scale=sample.history.scale * gain))
    if isinstance(config.grid.recipe, SparseRecipe):
        return _moved_and_thinned(sample, config, rng, mirror=mirror)
    return _mirrored_dense(sample, config.grid) if mirror else sample


def _mirrored_joints(joints: Float64[np.ndarray, "person 15 3"]) -> Float64[np.ndarray, "person 15 3"]:
    return joints[:, MIRRORED] * [1, -1, 1]


def _mirrored_dense(sample: Sample, grid: Grid) -> Sample:
    """The sample stays as it is unless boresight lies near the grid's middle, on a cell's centre or on its edge."""
    boresight_m = -FULL.y.step_m if isinstance(grid.recipe, Upstream) else 0
    # The indices of a cell and of its mirror image add up to this.
    index_sum = 2 * (boresight_m - grid.y.start_m) / grid.y.step_m
    if abs(index_sum - round(index_sum)) > 0.05 or abs(index_sum - (grid.y.count - 1)) > 2:
        return sample
    mirror_images = round(index_sum) - np.arange(grid.y.count)
    values = np.take(np.asarray(sample.history.tensors[0]), mirror_images, axis=2, mode="clip")
    history = sample.history._replace(tensors=[values], mirrored=True)
    return sample._replace(history=history, joints=_mirrored_joints(sample.joints))


def _moved_and_thinned(sample: Sample, config: TrainingConfig, rng: np.random.Generator, *, mirror: bool) -> Sample:
    """Mirrors, turns and shifts a sparse sample, and drops some of its past frames and points."""
    history = sample.history
    rotation, shift_m = _random_move(config, rng)
    joints = _mirrored_joints(sample.joints) if mirror else sample.joints
    joints = np.concatenate([joints[..., :2] @ rotation.T + shift_m, joints[..., 2:]], axis=-1)
    matrix = rotation @ np.diag([1.0, -1.0]) if mirror else rotation

    lost_share = 1 if rng.random() < NO_PAST_SHARE else LOST_FRAME_SHARE
    kept_tensors = _kept_frames(len(history.tensors), lost_share, rng)
    tensors = _moved_tensors(history.tensors, kept_tensors, config.grid, matrix, shift_m)
    has_frame = history.has_frame & _kept_frames(len(history.has_frame), lost_share, rng)
    points = _moved_points(history.points, matrix, shift_m, config.schedule.dropped_points, rng)
    points[~has_frame] = 0

    lags = sample.lags
    if len(has_frame):  # the people of a lost frame go with it
        kept_people = has_frame[lags]
        joints = joints[kept_people]
        lags = lags[kept_people]
    return Sample(History(tensors, points, has_frame, history.scale, mirror), joints, lags, sample.complete)


def _random_move(config: TrainingConfig, rng: np.random.Generator) -> tuple[Matrix, Shift]:
    """A turn about the radar, and a shift by whole cells."""
    if rng.random() >= config.schedule.moved_share:
        return np.eye(2), np.zeros(2)
    turn_rad = rng.uniform(-MAX_TURN_RAD, MAX_TURN_RAD) if rng.random() < TURN_SHARE else 0.0
    shift_m = rng.integers(-MAX_SHIFT_CELLS, MAX_SHIFT_CELLS, 2, endpoint=True) * config.grid.step_m[:2]
    return np.array([[np.cos(turn_rad), -np.sin(turn_rad)], [np.sin(turn_rad), np.cos(turn_rad)]]), shift_m


def _kept_frames(lags: int, lost_share: float, rng: np.random.Generator) -> Bool[np.ndarray, " lag"]:
    """The newest frame is never lost."""
    kept = rng.random(lags) >= lost_share
    kept[:1] = True
    return kept


def _moved_tensors(
    tensors: Sequence[TensorContent | None], kept: Bool[np.ndarray, " lag"], grid: Grid, matrix: Matrix, shift_m: Shift
) -> list[Entries | None]:
    origin_m = grid.origin_m[:2]
    step_m = grid.step_m[:2]
    matrix_in_cells = matrix * step_m / step_m[:, None]
    shift_in_cells = (matrix @ origin_m + shift_m - origin_m) / step_m
    destinations = _destinations(matrix_in_cells, shift_in_cells, grid.y.count, grid.x.count)
    moved: list[Entries | None] = []
    for entries, is_kept in zip(tensors, kept, strict=True):
        if is_kept and isinstance(entries, Entries):
            # Numba has no float16, so the values pass through it as their bits.
            where, bits = _moved_entries(entries.where, entries.values.view(np.uint16), destinations)
            moved.append(Entries(where, bits.view(np.float16)))
        else:
            moved.append(None)
    return moved


@kernel
def _destinations(matrix: Matrix, shift: Shift, rows: int, columns: int) -> Int32[np.ndarray, " y*x"]:
    """For each (y, x) of the grid, the flat index of the one that it moves to, or `OUTSIDE`."""
    destinations = np.full(rows * columns, OUTSIDE, np.int32)
    for y in range(rows):
        for x in range(columns):
            to_x = np.rint(matrix[0, 0] * x + matrix[0, 1] * y + shift[0])
            to_y = np.rint(matrix[1, 0] * x + matrix[1, 1] * y + shift[1])
            if 0 <= to_x < columns and 0 <= to_y < rows:
                destinations[y * columns + x] = to_y * columns + to_x
    return destinations


@kernel
def _moved_entries(
    where: Int32[np.ndarray, " entry"], values: UInt16[np.ndarray, " entry"], destinations: Int32[np.ndarray, " y*x"]
) -> tuple[Int32[np.ndarray, " kept"], UInt16[np.ndarray, " kept"]]:
    """Moves each entry within its horizontal plane, and drops those that leave the grid."""
    new_where = np.empty(len(where), np.int32)
    new_values = np.empty(len(where), np.uint16)
    count = 0
    for entry in range(len(where)):
        in_plane = np.uint32(where[entry]) % np.uint32(len(destinations))  # unsigned division is faster
        if destinations[in_plane] != OUTSIDE:
            new_where[count] = where[entry] - in_plane + destinations[in_plane]
            new_values[count] = values[entry]
            count += 1
    return new_where[:count], new_values[:count]


def _moved_points(
    points: Float[np.ndarray, "lag row 5"],
    matrix: Matrix,
    shift_m: Shift,
    dropped_share: float,
    rng: np.random.Generator,
) -> Float32[np.ndarray, "lag row 5"]:
    """Also drops a random share of the points, whose mean is `dropped_share`, and scales the others' strength."""
    kept = rng.random(points.shape[:2], np.float32) >= rng.uniform(0, 2 * dropped_share)
    gain = np.exp(rng.normal(0, POINT_GAIN_SPREAD))
    return _kept_and_moved(points.astype(np.float32), kept, matrix, shift_m, gain)


@kernel
def _kept_and_moved(
    points: Float32[np.ndarray, "lag row 5"],
    kept: Bool[np.ndarray, "lag row"],
    matrix: Matrix,
    shift_m: Shift,
    gain: float,
) -> Float32[np.ndarray, "lag row 5"]:
    """The kept points move up into the gaps, so that the rows of zeros still come last."""
    moved = np.zeros_like(points)
    for lag in range(points.shape[0]):
        count = 0
        for row in range(points.shape[1]):
            x, y, z, velocity, snr_db = points[lag, row]
            if snr_db != 0 and kept[lag, row]:
                moved[lag, count, 0] = matrix[0, 0] * x + matrix[0, 1] * y + shift_m[0]
                moved[lag, count, 1] = matrix[1, 0] * x + matrix[1, 1] * y + shift_m[1]
                moved[lag, count, 2] = z
                moved[lag, count, 3] = velocity
                moved[lag, count, 4] = snr_db * gain
                count += 1
    return moved
