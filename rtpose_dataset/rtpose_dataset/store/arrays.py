"""Writes and reads the Zarr arrays of a dataset.

Zarr writes them, and we read their chunks ourselves. Zarr 3.1 takes a millisecond for the smallest read, and a dataset
has thousands of arrays. It also reads a missing chunk as zeros, which here is an empty room, and allocates whatever a
damaged chunk's header asks for.
"""

import math
import struct
from pathlib import Path
from typing import Any, Literal, TypeAlias

import google_crc32c
import numpy as np
import zarr
from numcodecs import blosc
from pydantic import AliasPath, Field, PositiveInt, ValidationError
from zarr.codecs import BloscCodec, Crc32cCodec

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_json, read_limited, read_text
from rtpose_core.schema import Foreign

# The type argument is the kind of metadata, which Zarr does not export.
ZarrArray: TypeAlias = "zarr.Array[Any]"

COMPRESSORS = (BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"), Crc32cCodec())
READABLE_CODECS = (["bytes", "blosc", "crc32c"], ["bytes", "blosc"])
"""The first datasets were written without checksums."""
MAX_CHUNK_BYTES = 2**24
"""A chunk of a single row, such as one dense tensor, may be larger."""
BLOSC_HEADER = struct.Struct("<4BIII")
"""Two versions, the flags and the size of a value. Then the sizes of the chunk, of a block, and of the file."""
BLOSC_UNCOMPRESSED = 0x02
CHECKSUM_BYTES = 4


class _Codec(Foreign):
    name: str


class _ArrayMetadata(Foreign):
    """What we need of an array's zarr.json."""

    shape: tuple[int, ...] = Field(min_length=1)
    data_type: str
    chunk_shape: tuple[PositiveInt, ...] = Field(
        min_length=1, validation_alias=AliasPath("chunk_grid", "configuration", "chunk_shape")
    )
    codecs: tuple[_Codec, ...]
    endian: Literal["little"] = Field(validation_alias=AliasPath("codecs", 0, "configuration", "endian"))


def damaged(path: Path, reason: object) -> InputError:
    """The error for a part of a stored sequence that cannot be read."""
    return InputError(f"{path} is damaged ({reason}); delete that sequence and convert again")


def read_attributes(group: Path) -> object:
    """The attributes of a Zarr group, still to be validated."""
    metadata = read_json(group / "zarr.json")
    return metadata.get("attributes") if isinstance(metadata, dict) else None


def create_array(path: Path, data: np.ndarray, rows_per_chunk: int) -> ZarrArray:
    """Write `data` as a new array, to which more rows can be appended."""
    # With every chunk written, a missing file is damage and can be told from a frame of zeros.
    chunks = (rows_per_chunk, *data.shape[1:])
    return zarr.create_array(
        path, data=data, chunks=chunks, compressors=COMPRESSORS, config={"write_empty_chunks": True}
    )


def read_rows(
    path: Path, dtype: type, row_shape: tuple[int, ...], lengths: int | range, rows: slice = slice(None)
) -> np.ndarray:
    """Read some rows of an array that must have this type, this shape of row, and one of these `lengths`."""
    if isinstance(lengths, int):
        lengths = range(lengths, lengths + 1)
    try:
        array = _ArrayMetadata.model_validate_json(read_text(path / "zarr.json"))
        if array.data_type != dtype.__name__ or array.shape[1:] != row_shape or array.shape[0] not in lengths:
            raise ValueError(f"it holds {array.data_type} of the shape {array.shape}, which does not fit the rest")
        return _read_chunks(path, array, rows)
    except ValidationError:
        raise damaged(path, "its zarr.json is not as convert writes it") from None
    except (InputError, OSError, ValueError, RuntimeError) as error:  # the last is Blosc's
        raise damaged(path, error) from None


def _read_chunks(path: Path, array: _ArrayMetadata, rows: slice) -> np.ndarray:
    length, *row_shape = array.shape
    rows_per_chunk, *chunk_row_shape = array.chunk_shape
    dtype = np.dtype(array.data_type)
    row_bytes = math.prod(row_shape) * dtype.itemsize
    codecs = [codec.name for codec in array.codecs]
    is_too_large = rows_per_chunk > 1 and rows_per_chunk * row_bytes > MAX_CHUNK_BYTES
    if is_too_large or chunk_row_shape != row_shape or codecs not in READABLE_CODECS:
        raise ValueError("its chunks are not as convert writes them")

    first_row, end_row, _ = rows.indices(length)
    data = bytearray()
    for chunk in range(first_row // rows_per_chunk, math.ceil(end_row / rows_per_chunk)):
        file = path / f"c/{chunk}{'/0' * len(row_shape)}"
        packed = _read_packed(file, rows_per_chunk * row_bytes, has_checksum="crc32c" in codecs)
        rows_before = chunk * rows_per_chunk
        start = max(first_row - rows_before, 0) * row_bytes
        end = min(end_row - rows_before, rows_per_chunk) * row_bytes
        data += _unpacked(packed, end)[start:end]
    return np.frombuffer(data, dtype).reshape(-1, *row_shape)


def _read_packed(file: Path, chunk_bytes: int, *, has_checksum: bool) -> bytes:
    """Blosc trusts a chunk's header, and would read past the end of one that is cut short."""
    packed = read_limited(file, BLOSC_HEADER.size + chunk_bytes + CHECKSUM_BYTES)
    if has_checksum:
        checksum = int.from_bytes(packed[-CHECKSUM_BYTES:], "little")
        packed = packed[:-CHECKSUM_BYTES]
        if google_crc32c.value(packed) != checksum:
            raise ValueError(f"the chunk {file} does not match its checksum")
    if len(packed) < BLOSC_HEADER.size:
        raise ValueError(f"the chunk {file} has the wrong size")
    *_, unpacked_bytes, block_bytes, packed_bytes = BLOSC_HEADER.unpack_from(packed)
    if unpacked_bytes != chunk_bytes or packed_bytes != len(packed) or block_bytes == 0:
        raise ValueError(f"the chunk {file} has the wrong size")
    return packed


def _unpacked(packed: bytes, wanted_bytes: int) -> memoryview:
    """The start of a chunk, of at least that length. Most of a short sequence's chunk is padding.

    Blosc packs each block by itself, so it stops early if the header says that the chunk has fewer blocks.
    """
    *versions, flags, value_bytes, chunk_bytes, block_bytes, packed_bytes = BLOSC_HEADER.unpack_from(packed)
    shorter_bytes = math.ceil(wanted_bytes / block_bytes) * block_bytes
    if 0 < shorter_bytes < chunk_bytes and not flags & BLOSC_UNCOMPRESSED:
        header = BLOSC_HEADER.pack(*versions, flags, value_bytes, shorter_bytes, block_bytes, packed_bytes)
        packed = header + packed[BLOSC_HEADER.size :]
    return memoryview(blosc.decompress(packed))
