"""Changes that turn a sample into another that the same radar could have seen.

Mirroring left and right, and turning the scene about the radar, keep every range and radial speed. Turning it
about a person, or flipping depth or height, would not, so those are never done.
"""

import numpy as np

from rtpose_core.frames import Entries
from rtpose_core.grid import FULL, Grid, Upstream
from rtpose_core.parallel import kernel
from rtpose_core.skeleton import MIRRORED
from rtpose_inference.training.samples import Sample

GAIN_SPREAD = 0.25
TURN_SHARE, MAX_TURN_RAD = 0.6, 0.35
MAX_SHIFT_CELLS = 2
"""Small enough to leave the line of sight as it was, and enough to move a body within its pillar."""
LOST_FRAME_SHARE = 0.05
NO_PAST_SHARE = 0.03


def augmented(sample: Sample, grid: Grid, rng: np.random.Generator) -> Sample:
    mirror, gain = rng.random() < 0.5, np.exp(rng.normal(0, GAIN_SPREAD))
    joints = sample.joints[:, MIRRORED] * [1, -1, 1] if mirror else sample.joints
    if isinstance(sample.tensor, np.ndarray):
        values = _mirrored(sample.tensor, grid) if mirror else sample.tensor
        if values is None:
            values, joints = sample.tensor, sample.joints
        return Sample(values, joints, sample.complete, gain)

    turn = rng.uniform(-MAX_TURN_RAD, MAX_TURN_RAD) if rng.random() < TURN_SHARE else 0.0
    shift = rng.integers(-MAX_SHIFT_CELLS, MAX_SHIFT_CELLS, 2, endpoint=True) * grid.step_m[:2]
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    joints = np.concatenate([joints[..., :2] @ rotation.T + shift, joints[..., 2:]], axis=-1)
    # The same move, in cells.
    matrix = rotation * [1, -1 if mirror else 1]
    offset = (matrix @ grid.origin_m[:2] + shift - grid.origin_m[:2]) / grid.step_m[:2]
    destination = _destinations(matrix * grid.step_m[:2] / grid.step_m[:2, None], offset, grid.y.count, grid.x.count)

    lost = rng.random(len(sample.tensor)) < (1 if rng.random() < NO_PAST_SHARE else LOST_FRAME_SHARE)
    lost[0] = False
    frames = [
        None if frame is None or gone else _moved(frame, destination)
        for frame, gone in zip(sample.tensor, lost, strict=True)
    ]
    return Sample(frames, joints, sample.complete, gain)


def _mirrored(values: np.ndarray, grid: Grid) -> np.ndarray | None:
    """None if boresight is neither a cell's centre nor its edge."""
    boresight_m = -FULL.y.step_m if isinstance(grid.recipe, Upstream) else 0
    twice = 2 * (boresight_m - grid.y.start_m) / grid.y.step_m
    if abs(twice - round(twice)) > 0.05 or abs(twice - (grid.y.count - 1)) > 2:
        return None
    return np.take(values, round(twice) - np.arange(grid.y.count), axis=2, mode="clip")


def _moved(frame: Entries, destination: np.ndarray) -> Entries:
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
