"""Changes that turn a sample into another that the same radar could have seen.

Mirroring left and right, and turning the scene about the radar, keep every range and radial speed. Turning it
about a person, or flipping depth or height, would not, so those are never done.
"""

import numpy as np
from jaxtyping import Bool, Float, Float32, Float64

from rtpose_core.compute.parallel import kernel
from rtpose_core.frames.frames import Entries
from rtpose_core.frames.grid import FULL, Grid, SparseRecipe, Upstream
from rtpose_core.people.skeleton import MIRRORED
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.history import History
from rtpose_inference.training.samples import Sample

GAIN_SPREAD = 0.25
POINT_GAIN_SPREAD = 0.05
"""A point's strength is in decibels, and is scaled far less than a tensor's values."""
TURN_SHARE, MAX_TURN_RAD = 0.6, 0.35
MAX_SHIFT_CELLS = 2
"""Small enough to leave the line of sight as it was, and enough to move a body within its pillar."""
LOST_FRAME_SHARE = 0.05
NO_PAST_SHARE = 0.03


def augmented(sample: Sample, config: TrainingConfig, rng: np.random.Generator) -> Sample:
    mirror = rng.random() < 0.5
    history = sample.history._replace(scale=sample.history.scale * np.exp(rng.normal(0, GAIN_SPREAD)))
    joints = sample.joints[:, MIRRORED] * [1, -1, 1] if mirror else sample.joints
    grid = config.grid
    if not isinstance(grid.recipe, SparseRecipe):
        values = _mirrored(np.asarray(history.tensors[0]), grid) if mirror else None
        if values is None:
            return sample._replace(history=history)
        return sample._replace(history=history._replace(tensors=[values], mirrored=True), joints=joints)

    rotation, shift_m = _turn_and_shift(config, rng)
    joints = np.concatenate([joints[..., :2] @ rotation.T + shift_m, joints[..., 2:]], axis=-1)
    matrix = rotation * [1, -1 if mirror else 1]
    lost_share = 1 if rng.random() < NO_PAST_SHARE else LOST_FRAME_SHARE
    tensors = _moved_tensors(history, grid, matrix, shift_m, _kept(len(history.tensors), lost_share, rng))
    has_frame = history.has_frame & _kept(len(history.has_frame), lost_share, rng)
    points = _moved_points(history.points, matrix, shift_m, config.schedule.dropped_points, rng)
    points[~has_frame] = 0
    taught = has_frame[sample.lags] if len(has_frame) else np.ones(len(joints), bool)
    moved = History(tensors, points, has_frame, history.scale, mirror)
    return Sample(moved, joints[taught], sample.lags[taught], sample.complete)


def _turn_and_shift(
    config: TrainingConfig, rng: np.random.Generator
) -> tuple[Float64[np.ndarray, "2 2"], Float64[np.ndarray, "2"]]:
    if rng.random() >= config.schedule.moved_share:
        return np.eye(2), np.zeros(2)
    turn = rng.uniform(-MAX_TURN_RAD, MAX_TURN_RAD) if rng.random() < TURN_SHARE else 0.0
    shift_m = rng.integers(-MAX_SHIFT_CELLS, MAX_SHIFT_CELLS, 2, endpoint=True) * config.grid.step_m[:2]
    return np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]), shift_m


def _kept(lags: int, lost_share: float, rng: np.random.Generator) -> Bool[np.ndarray, " lag"]:
    """The newest frame is never lost."""
    kept = rng.random(lags) >= lost_share
    kept[:1] = True
    return kept


def _moved_tensors(
    history: History, grid: Grid, matrix: np.ndarray, shift_m: np.ndarray, kept: Bool[np.ndarray, " lag"]
) -> list[Entries | None]:
    origin_m, step_m = grid.origin_m[:2], grid.step_m[:2]
    offset = (matrix @ origin_m + shift_m - origin_m) / step_m
    destination = _destinations(matrix * step_m / step_m[:, None], offset, grid.y.count, grid.x.count)
    return [
        _moved(destination, entries) if is_kept and isinstance(entries, Entries) else None
        for entries, is_kept in zip(history.tensors, kept, strict=True)
    ]


def _moved_points(
    points: Float[np.ndarray, "lag row 5"],
    matrix: np.ndarray,
    shift_m: np.ndarray,
    dropped_share: float,
    rng: np.random.Generator,
) -> Float32[np.ndarray, "lag row 5"]:
    """Those that are left close up, so that rows of zeros still come last."""
    kept = rng.random(points.shape[:2], np.float32) >= rng.uniform(0, 2 * dropped_share)
    gain = np.exp(rng.normal(0, POINT_GAIN_SPREAD))
    return _kept_and_moved(points.astype(np.float32), kept, matrix, shift_m, gain)


@kernel
def _kept_and_moved(
    points: np.ndarray, kept: np.ndarray, matrix: np.ndarray, shift_m: np.ndarray, gain: float
) -> np.ndarray:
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


def _mirrored(values: np.ndarray, grid: Grid) -> np.ndarray | None:
    """None if boresight is neither a cell's centre nor its edge."""
    boresight_m = -FULL.y.step_m if isinstance(grid.recipe, Upstream) else 0
    twice = 2 * (boresight_m - grid.y.start_m) / grid.y.step_m
    if abs(twice - round(twice)) > 0.05 or abs(twice - (grid.y.count - 1)) > 2:
        return None
    return np.take(values, round(twice) - np.arange(grid.y.count), axis=2, mode="clip")


def _moved(destination: np.ndarray, frame: Entries) -> Entries:
    where, bits = _remapped(frame.where, frame.values.view(np.uint16), destination)
    return Entries(where, bits.view(np.float16))


@kernel
def _destinations(matrix: np.ndarray, offset: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """For each (y, x), the flat index of where it lands, or -1 outside."""
    out = np.empty(rows * columns, np.int32)
    for y in range(rows):
        for x in range(columns):
            to_x = np.rint(matrix[0, 0] * x + matrix[0, 1] * y + offset[0])
            to_y = np.rint(matrix[1, 0] * x + matrix[1, 1] * y + offset[1])
            out[y * columns + x] = to_y * columns + to_x if 0 <= to_x < columns and 0 <= to_y < rows else -1
    return out


@kernel
def _remapped(where: np.ndarray, values: np.ndarray, destination: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    new_where, new_values, count = np.empty(len(where), np.int32), np.empty(len(where), np.uint16), 0
    for i in range(len(where)):
        spot = np.uint32(where[i]) % np.uint32(len(destination))
        new_where[count], new_values[count] = where[i] - spot + destination[spot], values[i]
        count += destination[spot] >= 0
    return new_where[:count], new_values[:count]
