"""Transposes a complex matrix inside a kernel. Numba would move one value at a time, in three times as long."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Complex64
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rtpose_core.compute.parallel import inner_kernel

TILE = 8
TILE_ROW = ir.VectorType(ir.IntType(64), TILE)
"""Each complex value moves as one word of 64 bits."""
ORDER = ir.VectorType(ir.IntType(32), TILE)
FIRST_HALVES = ORDER([0, 8, 1, 9, 2, 10, 3, 11])
SECOND_HALVES = ORDER([4, 12, 5, 13, 6, 14, 7, 15])
"""These take values from two rows in turn. The second row's are numbered from 8."""
SHUFFLES = 3


@inner_kernel
def transpose(
    source: Complex64[np.ndarray, "row column"], target: Complex64[np.ndarray, "column row"], columns: int
) -> None:
    """Writes the first `columns` columns of the source into the target's first rows. Both must be contiguous."""
    rows = len(source)
    tiled_rows = rows - rows % TILE
    tiled_columns = columns - columns % TILE
    for column in range(0, tiled_columns, TILE):
        for row in range(0, tiled_rows, TILE):
            _transpose_tile(source[row:, column:], target[column:, row:])
    for column in range(columns):
        first_row_left = tiled_rows if column < tiled_columns else 0
        for row in range(first_row_left, rows):
            target[column, row] = source[row, column]


@intrinsic
def _transpose_tile(_typing: object, source: types.Array, target: types.Array) -> tuple[object, Callable[..., None]]:
    """Numba calls this while it compiles, for a signature and for a function that generates the code."""

    def generate(context: Any, builder: ir.IRBuilder, _signature: object, arguments: list[ir.Value]) -> None:
        rows = [builder.load(start, align=4) for start in _row_starts(context, builder, source, arguments[0])]
        # Interleaving the upper rows with the lower ones, like two halves of a deck of cards, transposes in the end.
        for _ in range(SHUFFLES):
            shuffled = []
            for upper, lower in zip(rows[: TILE // 2], rows[TILE // 2 :], strict=True):
                shuffled.append(builder.shuffle_vector(upper, lower, FIRST_HALVES))
                shuffled.append(builder.shuffle_vector(upper, lower, SECOND_HALVES))
            rows = shuffled
        for row, start in zip(rows, _row_starts(context, builder, target, arguments[1]), strict=True):
            builder.store(row, start, align=4)

    return types.void(source, target), generate


def _row_starts(context: Any, builder: ir.IRBuilder, array_type: types.Array, value: ir.Value) -> list[ir.Value]:
    """Pointers to the rows of the tile in a matrix's first corner."""
    matrix = context.make_array(array_type)(context, builder, value)
    first_byte = builder.bitcast(matrix.data, ir.IntType(8).as_pointer())
    row_bytes = builder.extract_value(matrix.strides, 0)
    starts = [builder.gep(first_byte, [builder.mul(row_bytes, row_bytes.type(row))]) for row in range(TILE)]
    return [builder.bitcast(start, TILE_ROW.as_pointer()) for start in starts]
