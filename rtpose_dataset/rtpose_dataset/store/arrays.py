"""Writes and reads the Zarr arrays of a dataset."""

import math
import struct
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import zarr
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec
from zarr.storage import LocalStore, StorePath

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_json

# The type argument is the kind of metadata, which Zarr does not export.
ZarrArray: TypeAlias = "zarr.Array[Any]"

COMPRESSORS = (BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"), Crc32cCodec())
READABLE_CODECS = ([BytesCodec, BloscCodec, Crc32cCodec], [BytesCodec, BloscCodec])
"""The first datasets were written without checksums."""
MAX_CHUNK_BYTES = 2**24
"""A chunk of a single row, such as one dense tensor, may be larger."""
BLOSC_HEADER = struct.Struct("<4xI4xI")
"""It gives a chunk's size in bytes, unpacked and then packed."""
CHECKSUM_BYTES = 4
# Zarr has no error of its own for a file that it cannot parse.
ZARR_ERRORS = (OSError, ValueError, RuntimeError, LookupError, TypeError, ArithmeticError, AttributeError)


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
        array = _opened(path)
        if array.dtype != dtype or array.shape[1:] != row_shape or array.shape[0] not in lengths:
            raise ValueError(f"it holds {array.dtype} of the shape {array.shape}, which does not fit the rest")
        _check_chunks(array, path, rows)
        return np.asarray(array[rows])
    except (InputError, *ZARR_ERRORS) as error:
        raise damaged(path, error) from None


def _opened(path: Path) -> ZarrArray:
    """Zarr parses the metadata. We read the file for it, to hold that to our limit of size."""
    metadata = read_json(path / "zarr.json")
    with np.errstate(over="ignore"):  # a damaged fill value may not fit the type, and is never used
        return zarr.Array.from_dict(StorePath(LocalStore(path, read_only=True)), metadata)


def _check_chunks(array: ZarrArray, path: Path, rows: slice) -> None:
    """Check the files that hold these rows, before Zarr unpacks them.

    Zarr 3.1 has no setting for either of two faults. It reads a missing chunk as zeros, which here is an empty room.
    And it allocates whatever a chunk's header asks for: 1 GiB for a 10 kB chunk without a checksum, in our trial.
    """
    rows_per_chunk = array.chunks[0]
    chunk_bytes = math.prod(array.chunks) * array.dtype.itemsize
    is_too_large = rows_per_chunk > 1 and chunk_bytes > MAX_CHUNK_BYTES
    codecs = [type(codec) for codec in (*array.filters, array.serializer, *array.compressors)]
    if is_too_large or array.shards or array.chunks[1:] != array.shape[1:] or codecs not in READABLE_CODECS:
        raise ValueError("its chunks are not as convert writes them")

    first_row, end_row, _ = rows.indices(array.shape[0])
    other_axes = (0,) * (array.ndim - 1)
    for chunk in range(first_row // rows_per_chunk, math.ceil(end_row / rows_per_chunk)):
        _check_chunk_size(path / array.metadata.encode_chunk_key((chunk, *other_axes)), chunk_bytes)


def _check_chunk_size(file: Path, expected_bytes: int) -> None:
    """Blosc trusts the header, and would read past the end of a chunk that is cut short."""
    with file.open("rb") as stream:
        header = stream.read(BLOSC_HEADER.size).ljust(BLOSC_HEADER.size, b"\0")
    unpacked_bytes, packed_bytes = BLOSC_HEADER.unpack(header)
    if unpacked_bytes != expected_bytes or not packed_bytes <= file.stat().st_size <= packed_bytes + CHECKSUM_BYTES:
        raise ValueError(f"the chunk {file} has the wrong size")
