"""One Zarr array of a dataset. Zarr allocates what its files promise, so those are checked before it reads them."""

import math
import struct
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import zarr
from pydantic import BaseModel, Field
from zarr.codecs import BloscCodec, Crc32cCodec

from rtpose_core.errors import InputError
from rtpose_core.schema import read_json, validated

CODECS = BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"), Crc32cCodec()
READABLE_CODECS = ["bytes", "blosc"], ["bytes", "blosc", "crc32c"]
MAX_CHUNK_BYTES = 2**24
"""Unless the chunk is a single row."""
BLOSC_SIZES = struct.Struct("<4xI4xI")
"""Unpacked and packed."""


class _Named(BaseModel):
    name: str


class _Chunks(BaseModel):
    chunk_shape: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1)


class _ChunkGrid(BaseModel):
    configuration: _Chunks


class _Layout(BaseModel):
    zarr_format: Literal[3]
    shape: tuple[Annotated[int, Field(ge=0)], ...] = Field(min_length=1)
    data_type: str
    fill_value: float = Field(ge=0, le=0)
    chunk_grid: _ChunkGrid
    codecs: list[_Named]


def damaged(path: Path, reason: object) -> InputError:
    return InputError(f"{path} is damaged ({reason}); delete that sequence and convert again")


def create_array(path: Path, data: np.ndarray, rows_per_chunk: int) -> "zarr.Array[Any]":
    # With every chunk written, a missing file is damage and can be told from a frame of zeros.
    chunks = (rows_per_chunk, *data.shape[1:])
    return zarr.create_array(path, data=data, chunks=chunks, compressors=CODECS, config={"write_empty_chunks": True})


def read_rows(
    path: Path, dtype: type, row_shape: tuple[int, ...], lengths: int | range, rows: slice = slice(None)
) -> np.ndarray:
    """`lengths` is how many rows the whole array must have."""
    lengths = range(lengths, lengths + 1) if isinstance(lengths, int) else lengths
    try:
        layout = validated(_Layout, read_json(path / "zarr.json"), "zarr.json")
        (length, *found_row), (chunk_rows, *chunk_row) = layout.shape, layout.chunk_grid.configuration.chunk_shape
        if (layout.data_type, tuple(found_row)) != (np.dtype(dtype).name, row_shape) or length not in lengths:
            raise ValueError(f"it holds {layout.data_type} of the shape {layout.shape}, which does not fit the rest")
        chunk_bytes = chunk_rows * math.prod(row_shape) * np.dtype(dtype).itemsize
        too_large = chunk_rows > 1 and chunk_bytes > MAX_CHUNK_BYTES
        if too_large or chunk_row != found_row or [codec.name for codec in layout.codecs] not in READABLE_CODECS:
            raise ValueError("its chunks are not as convert writes them")
        array, (first, last, _) = zarr.open_array(path, mode="r", zarr_format=3), rows.indices(length)
        for chunk in range(first // chunk_rows, -(-last // chunk_rows)):
            _check_chunk(path / array.metadata.encode_chunk_key((chunk, *[0] * len(row_shape))), chunk_bytes)
        return np.asarray(array[rows])
    # Zarr has no error of its own for metadata that it cannot parse.
    except (InputError, OSError, ValueError, RuntimeError, LookupError, TypeError, OverflowError) as error:
        raise damaged(path, error) from None


def _check_chunk(file: Path, plain_bytes: int) -> None:
    """Blosc would read past the end of a chunk that is cut short."""
    with file.open("rb") as stream:
        plain, packed = BLOSC_SIZES.unpack(stream.read(BLOSC_SIZES.size).ljust(BLOSC_SIZES.size, b"\0"))
    if plain != plain_bytes or not packed <= file.stat().st_size <= packed + 4:
        raise ValueError(f"the chunk {file} has the wrong size")
