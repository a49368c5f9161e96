"""Tensors as messages: whole, or only their entries."""

import math
from typing import Any

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import KEPT_POINTS, POINT_COLUMNS, DenseTensor, Entries, RadarTensor, SparseTensor
from rtpose_core.frames.grid import Grid, SparseRecipe
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import flat_bytes, header_message, read_header, shaped
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import make
from rtpose_core.schema import parse_json, validated


def tensor_topic(grid: Grid) -> Topic:
    """Where a network gets tensors on this grid from."""
    return topics.SPARSE_TENSOR if isinstance(grid.recipe, SparseRecipe) else topics.TENSOR


def tensor_message(tensor: RadarTensor) -> Any:
    """The whole array, also of a sparse tensor."""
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


def sparse_tensor_message(tensor: SparseTensor) -> Any:
    return make(
        topics.SPARSE_TENSOR.typename,
        header=header_message(tensor.header),
        frame=int(tensor.number),
        grid=tensor.grid.model_dump_json(),
        radar_to_grid=tensor.radar_to_grid.ravel(),
        where=tensor.entries.where,
        values=flat_bytes(tensor.entries.values),
        points=flat_bytes(tensor.points),
    )


def read_tensor(message: Any) -> RadarTensor:
    """From either message."""
    return _read_sparse(message) if message.__msgtype__ == topics.SPARSE_TENSOR.typename else _read_dense(message)


def _read_dense(message: Any) -> DenseTensor:
    name = topics.TENSOR.name
    if not (len(message.velocity_mps) and np.isfinite(message.velocity_mps).all() and 0 < message.scale < math.inf):
        raise InputError(f"{name}: a message needs finite velocities and a positive scale")
    grid = validated(Grid, parse_json(message.grid, name), name)
    velocities = np.array(message.velocity_mps, float)
    values = shaped(message.data, np.float16, (len(velocities), *grid.shape), name)
    points = shaped(message.points, np.float16, (KEPT_POINTS if len(message.points) else 0, len(POINT_COLUMNS)), name)
    return DenseTensor(read_header(message), message.frame, grid, velocities, values, message.scale, points)


def _read_sparse(message: Any) -> SparseTensor:
    name = topics.SPARSE_TENSOR.name
    grid = validated(Grid, parse_json(message.grid, name), name)
    if not isinstance(grid.recipe, SparseRecipe):
        raise InputError(f"{name}: its grid is {grid.recipe.kind}, and a sparse tensor's is sharpened or levelled")
    velocities = np.array(grid.recipe.velocities_mps)
    entries = Entries(message.where, shaped(message.values, np.float16, message.where.shape, name))
    if not entries.fit_in(len(velocities) * math.prod(grid.shape)):
        raise InputError(f"{name}: an entry is not finite, or lies outside the grid")
    points = shaped(message.points, np.float16, (KEPT_POINTS, len(POINT_COLUMNS)), name)
    radar_to_grid = np.reshape(message.radar_to_grid, (4, 4))
    if not (np.isfinite(points).all() and _is_rigid(radar_to_grid)):
        raise InputError(f"{name}: a point is not finite, or radar_to_grid is not a rotation and a shift")
    return SparseTensor(read_header(message), message.frame, grid, velocities, entries, points, radar_to_grid)


def _is_rigid(matrix: np.ndarray) -> bool:
    turn = matrix[:3, :3]
    return bool((np.abs(matrix) < 1e9).all() and np.allclose(turn @ turn.T, np.eye(3), atol=1e-3))
