"""Point clouds in PCL's .pcd format: ascii, binary and binary_compressed."""

import io
import json
import struct
from pathlib import Path

import numpy as np
from jaxtyping import Float32

from rtpose_core.compute.parallel import kernel
from rtpose_core.errors import InputError
from rtpose_core.schema import decoded, read_limited

MAX_BYTES = 2**29
COLUMNS = ("x", "y", "z", "intensity")
KINDS = {"i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"}


def read_pcd(path: Path) -> Float32[np.ndarray, "point xyzi"]:
    """Intensity is 0 where the file has none."""
    data = read_limited(path, MAX_BYTES)
    stream = io.BytesIO(decoded(data).encode() if json.detect_encoding(data) == "utf-16" else data)
    try:
        header: dict[str, list[str]] = {}
        while "DATA" not in header:
            if not (line := stream.readline(4096)):
                raise ValueError("the header has no DATA line")
            if words := decoded(line).split():
                header[words[0].upper()] = words[1:]
        names = header["FIELDS"]
        counts = [int(count) for count in header.get("COUNT", ["1"] * len(names))]
        kinds = [kind.lower() + size for kind, size in zip(header["TYPE"], header["SIZE"], strict=True)]
        if not set(kinds) <= KINDS:
            raise ValueError(f"TYPE and SIZE give {', '.join(sorted(set(kinds) - KINDS))}, which is no kind of number")
        layout = np.dtype(
            [(str(i), f"<{kind}", (n,)) for i, (_, kind, n) in enumerate(zip(names, kinds, counts, strict=True))]
        )
        # Some writers leave WIDTH and HEIGHT at 0.
        points = int(header["POINTS"][0]) if "POINTS" in header else int(header["WIDTH"][0]) * int(header["HEIGHT"][0])
        if not 0 <= points * max(layout.itemsize, 16) <= MAX_BYTES:
            raise ValueError(f"{points:,} points are over the limit of {MAX_BYTES:,} bytes")
        fields = _fields(header["DATA"][0], stream.read(), layout, counts, points)
        columns = {name: field[:, 0] for name, field in zip(names, fields, strict=True)}
        columns.setdefault("intensity", np.zeros(points))
        with np.errstate(over="ignore", invalid="ignore"):
            return np.stack([columns[name].astype(np.float32) for name in COLUMNS], axis=1)
    except KeyError as error:
        raise InputError(f"{path} is not a readable PCD file: it lacks {error}") from None
    except (ValueError, TypeError, IndexError, OverflowError, struct.error) as error:
        raise InputError(f"{path} is not a readable PCD file: {error}") from None


def _fields(encoding: str, body: bytes, layout: np.dtype, counts: list[int], points: int) -> list[np.ndarray]:
    names = [str(index) for index in range(len(counts))]
    if encoding == "ascii":
        table = np.array(body.split(), dtype=float).reshape(points, sum(counts))
        return np.split(table, np.cumsum(counts)[:-1], axis=1)
    if encoding == "binary":
        return [np.frombuffer(body, layout, points)[name] for name in names]
    if encoding != "binary_compressed":
        raise ValueError(f"DATA is {encoding}")
    packed_bytes, plain_bytes = struct.unpack_from("<II", body)
    plain = np.empty(points * layout.itemsize, np.uint8)
    if plain_bytes != len(plain) or not _unlzf(np.frombuffer(body, np.uint8, packed_bytes, 8), plain):
        raise ValueError("its compressed data is broken")
    # Compressed files hold each field for all points, and then the next field.
    starts = points * np.cumsum([layout[name].itemsize for name in names])[:-1]
    return [
        part.view(layout[name].base).reshape(points, count)
        for part, name, count in zip(np.split(plain, starts), names, counts, strict=True)
    ]


@kernel
def _unlzf(packed: np.ndarray, plain: np.ndarray) -> bool:
    """LZF, whose Python packages need a compiler to install. False if the data does not fill `plain` exactly."""
    read = written = 0
    while read < len(packed):
        control = int(packed[read])
        read += 1
        if control < 32:
            length = control + 1
            if read + length > len(packed) or written + length > len(plain):
                return False
            plain[written : written + length] = packed[read : read + length]
            read += length
        else:
            length, is_long = (control >> 5) + 2, control >> 5 == 7
            if read + is_long >= len(packed):
                return False
            if is_long:
                length += int(packed[read])
                read += 1
            back = ((control & 31) << 8) + int(packed[read]) + 1
            read += 1
            if back > written or written + length > len(plain):
                return False
            for at in range(written, written + length):
                plain[at] = plain[at - back]
        written += length
    return written == len(plain)
