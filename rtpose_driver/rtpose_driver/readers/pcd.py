"""Point clouds in PCL's .pcd format: ascii, binary and binary_compressed.

pypcd4 1.5.1 was tried for this, and is not safe on damaged files. Given a file that was cut after 100 of its 213
points, it returned those 100 without an error. It checks no size before it allocates: one wrong COUNT in a 6 kB file
made it take 136 MB.
"""

import io
import json
import struct
from pathlib import Path

import lzf
import numpy as np
from jaxtyping import Float32

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import decoded, read_limited

MAX_BYTES = 2**29
MAX_HEADER_LINE_BYTES = 4096
COLUMNS = ("x", "y", "z", "intensity")
OUTPUT_POINT_BYTES = 4 * len(COLUMNS)
NUMBER_TYPES = {"i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"}
COMPRESSED_SIZES = struct.Struct("<II")
"""Compressed data starts with its size when packed and its size when unpacked."""

PcdHeader = dict[str, list[str]]
"""The words of each header line, by the line's keyword."""


def read_pcd(path: Path) -> Float32[np.ndarray, "point xyzi"]:
    """The file's points. Intensity is 0 where the file has none."""
    data = read_limited(path, MAX_BYTES)
    if json.detect_encoding(data) == "utf-16":
        data = decoded(data).encode()
    try:
        return _parse(io.BytesIO(data))
    except KeyError as error:
        raise InputError(f"{path} is not a readable PCD file: it lacks {error}") from None
    except (ValueError, TypeError, IndexError, OverflowError, struct.error) as error:
        raise InputError(f"{path} is not a readable PCD file: {error}") from None


def _parse(stream: io.BytesIO) -> Float32[np.ndarray, "point xyzi"]:
    header = _read_header(stream)
    field_types = _field_types(header)
    point_count = _point_count(header)
    point_bytes = sum(field_type.itemsize for field_type in field_types)
    if not 0 <= point_count * max(point_bytes, OUTPUT_POINT_BYTES) <= MAX_BYTES:
        raise ValueError(f"{point_count:,} points are over the limit of {MAX_BYTES:,} bytes")

    encoding = header["DATA"][0]
    if encoding == "ascii":
        fields = _ascii_fields(stream.read(), field_types, point_count)
    elif encoding == "binary":
        fields = _binary_fields(stream.read(), field_types, point_count)
    elif encoding == "binary_compressed":
        fields = _compressed_fields(stream.read(), field_types, point_count)
    else:
        raise ValueError(f"DATA is {encoding}")

    columns = {name: values[:, 0] for name, values in zip(header["FIELDS"], fields, strict=True)}
    columns.setdefault("intensity", np.zeros(point_count))
    with np.errstate(over="ignore", invalid="ignore"):
        return np.stack([columns[name].astype(np.float32) for name in COLUMNS], axis=1)


def _read_header(stream: io.BytesIO) -> PcdHeader:
    header: PcdHeader = {}
    while "DATA" not in header:
        line = stream.readline(MAX_HEADER_LINE_BYTES)
        if not line:
            raise ValueError("the header has no DATA line")
        words = decoded(line).split()
        if words:
            header[words[0].upper()] = words[1:]
    return header


def _field_types(header: PcdHeader) -> list[np.dtype]:
    """The type of each field, which is an array of COUNT numbers."""
    counts = header.get("COUNT", ["1"] * len(header["FIELDS"]))
    codes = [letter.lower() + size for letter, size in zip(header["TYPE"], header["SIZE"], strict=True)]
    unknown = sorted(set(codes) - NUMBER_TYPES)
    if unknown:
        raise ValueError(f"TYPE and SIZE give {', '.join(unknown)}, which is no kind of number")
    return [np.dtype((f"<{code}", (int(count),))) for code, count in zip(codes, counts, strict=True)]


def _point_count(header: PcdHeader) -> int:
    # POINTS comes first, because some writers leave WIDTH and HEIGHT at 0.
    if "POINTS" in header:
        return int(header["POINTS"][0])
    return int(header["WIDTH"][0]) * int(header["HEIGHT"][0])


def _ascii_fields(body: bytes, field_types: list[np.dtype], point_count: int) -> list[np.ndarray]:
    counts = [field_type.shape[0] for field_type in field_types]
    table = np.array(body.split(), dtype=float).reshape(point_count, sum(counts))
    return np.split(table, np.cumsum(counts)[:-1], axis=1)


def _binary_fields(body: bytes, field_types: list[np.dtype], point_count: int) -> list[np.ndarray]:
    # The fields are named by their position, since a file may repeat a name for its padding.
    layout = [(str(position), field_type) for position, field_type in enumerate(field_types)]
    records = np.frombuffer(body, layout, point_count)
    return [records[name] for name, _ in layout]


def _compressed_fields(body: bytes, field_types: list[np.dtype], point_count: int) -> list[np.ndarray]:
    """Unpacked, the data holds the first field of all points, then the second field, and so on."""
    plain = _unpacked(body, point_count * sum(field_type.itemsize for field_type in field_types))
    fields = []
    start = 0
    for field_type in field_types:
        (count,) = field_type.shape
        values = np.frombuffer(plain, field_type.base, point_count * count, start)
        fields.append(values.reshape(point_count, count))
        start += values.nbytes
    return fields


def _unpacked(body: bytes, expected_bytes: int) -> bytes:
    broken = ValueError("its compressed data is broken")
    packed_bytes, plain_bytes = COMPRESSED_SIZES.unpack_from(body)
    packed = body[COMPRESSED_SIZES.size : COMPRESSED_SIZES.size + packed_bytes]
    if plain_bytes != expected_bytes or len(packed) < packed_bytes:
        raise broken
    if packed_bytes == 0 and expected_bytes == 0:
        return b""
    try:
        plain = lzf.decompress(packed, expected_bytes)
    except ValueError:
        raise broken from None
    if plain is None or len(plain) != expected_bytes:  # None means that it would unpack to more
        raise broken
    return plain
