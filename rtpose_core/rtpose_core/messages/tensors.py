"""Radar tensors: the whole array on radar/tensor, or only its non-zero entries on radar/sparse_tensor."""

import math

import numpy as np
from jaxtyping import Float32

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.files.inputs import parse_json
from rtpose_core.frames.frames import (
    CLOUD_COLUMNS,
    KEPT_POINTS,
    MAX_CLOUD_POINTS,
    POINT_COLUMNS,
    DenseTensor,
    Entries,
    RadarTensor,
    SparseTensor,
    is_usable_cloud,
)
from rtpose_core.frames.grid import Cloud, Grid, SparseRecipe
from rtpose_core.messages.arrays import flat_bytes, is_rigid, read_array
from rtpose_core.messages.headers import header_message, read_header
from rtpose_core.messages.typestore import Message, make
from rtpose_core.schema import validated
from rtpose_core.topics import Topic


def tensor_topic(grid: Grid) -> Topic:
    """The topic from which a network reads tensors on this grid."""
    return topics.SPARSE_TENSOR if isinstance(grid.recipe, SparseRecipe) else topics.TENSOR


def tensor_message(tensor: RadarTensor) -> Message:
    """The whole array, even of a sparse tensor."""
    return make(
        topics.TENSOR.typename,
        header=header_message(tensor.header),
        frame=int(tensor.number),
        velocity_mps=tensor.velocities_mps.astype(np.float32),
        z_m=tensor.grid.z.centres_m.astype(np.float32),
        y_m=tensor.grid.y.centres_m.astype(np.float32),
        x_m=tensor.grid.x.centres_m.astype(np.float32),
        grid=tensor.grid.model_dump_json(),
        scale=float(tensor.scale),
        data=flat_bytes(tensor.values),
        points=flat_bytes(tensor.points),
    )


def sparse_tensor_message(tensor: SparseTensor) -> Message:
    """With the `Cloud` recipe, the field `points` holds the cloud. The entries are then only for other programs."""
    entries = tensor.drawn_entries
    points = tensor.cloud if isinstance(tensor.grid.recipe, Cloud) else tensor.points
    return make(
        topics.SPARSE_TENSOR.typename,
        header=header_message(tensor.header),
        frame=int(tensor.number),
        grid=tensor.grid.model_dump_json(),
        radar_to_grid=tensor.radar_to_grid.ravel(),
        where=entries.where,
        values=flat_bytes(entries.values),
        points=flat_bytes(points),
    )


def read_tensor(message: Message) -> RadarTensor:
    """The tensor in either kind of message."""
    if message.__msgtype__ == topics.SPARSE_TENSOR.typename:
        return _read_sparse(message)
    return _read_dense(message)


def _read_dense(message: Message) -> DenseTensor:
    name = topics.TENSOR.name
    has_velocities = len(message.velocity_mps) > 0 and np.isfinite(message.velocity_mps).all()
    if not (has_velocities and 0 < message.scale < math.inf):
        raise InputError(f"{name}: a message needs finite velocities and a positive scale")
    grid = _read_grid(message, name)
    velocities_mps = np.array(message.velocity_mps, float)
    values = read_array(message.data, np.float16, (len(velocities_mps), *grid.shape), name)
    point_count = KEPT_POINTS if len(message.points) > 0 else 0
    points = read_array(message.points, np.float16, (point_count, len(POINT_COLUMNS)), name)
    return DenseTensor(read_header(message), message.frame, grid, velocities_mps, values, message.scale, points)


def _read_sparse(message: Message) -> SparseTensor:
    name = topics.SPARSE_TENSOR.name
    grid = _read_grid(message, name)
    if not isinstance(grid.recipe, SparseRecipe):
        raise InputError(f"{name}: its grid is {grid.recipe.kind}, and a sparse one is sharpened, levelled or cloud")
    radar_to_grid = np.reshape(message.radar_to_grid, (4, 4))
    if not is_rigid(radar_to_grid):
        raise InputError(f"{name}: radar_to_grid is not a rotation and a shift")
    if isinstance(grid.recipe, Cloud):
        return SparseTensor.of_cloud(read_header(message), message.frame, grid, _read_cloud(message), radar_to_grid)

    velocities_mps = np.array(grid.recipe.velocities_mps)
    entries = Entries(message.where, read_array(message.values, np.float16, message.where.shape, name))
    if not entries.fit_in(len(velocities_mps) * math.prod(grid.shape)):
        raise InputError(f"{name}: an entry is not finite, or lies outside the grid")
    points = read_array(message.points, np.float16, (KEPT_POINTS, len(POINT_COLUMNS)), name)
    if not np.isfinite(points).all():
        raise InputError(f"{name}: a point is not finite")
    return SparseTensor(read_header(message), message.frame, grid, velocities_mps, entries, points, radar_to_grid)


def _read_cloud(message: Message) -> Float32[np.ndarray, "point 6"]:
    name = topics.SPARSE_TENSOR.name
    count = len(message.points) // (len(CLOUD_COLUMNS) * np.dtype(np.float32).itemsize)
    if count > MAX_CLOUD_POINTS:
        raise InputError(f"{name}: a cloud has {count:,} points; the limit is {MAX_CLOUD_POINTS:,}")
    cloud = read_array(message.points, np.float32, (count, len(CLOUD_COLUMNS)), name)
    if not is_usable_cloud(cloud):
        raise InputError(f"{name}: a point is not finite, or is absurdly far away")
    return cloud


def _read_grid(message: Message, origin: str) -> Grid:
    return validated(Grid, parse_json(message.grid, origin), origin)
