"""An .npz file whose first array is too large for memory."""

import io
import os
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from zlib_ng.zlib_ng import crc32

from rtpose_core.files.direct_file import ALIGNMENT_BYTES, DirectFile

OWNER_READS_AND_WRITES = 0o600 << 16
"""The permissions that `zipfile` gives a member, in the place where an archive keeps them."""
EXTRA_FIELD = struct.Struct("<HH")
"""The start of an extra field in a member's header: its kind and its length."""
PADDING_FIELD = 0xD935
"""Readers skip the kinds that they do not know. Android's tools pad with this one."""


class LargeArray:
    """Starts a new archive with an array that is written a piece at a time, inside a `with` block.

    `zipfile` could do that too, but its checksum and its plain writes take several times as long.
    """

    def __init__(self, path: Path, name: str, dtype: np.dtype, shape: tuple[int, ...]) -> None:
        self._path = path
        self._member = zipfile.ZipInfo(f"{name}.npy")
        self._member.external_attr = OWNER_READS_AND_WRITES
        self._member.header_offset = 0
        self._member.CRC = 0
        header = array_header(dtype, shape)
        # The values start at an aligned place in the file, so that they can be written without a copy.
        padding = -(len(self._member.FileHeader(zip64=True)) + EXTRA_FIELD.size + len(header)) % ALIGNMENT_BYTES
        self._member.extra = EXTRA_FIELD.pack(PADDING_FIELD, padding) + bytes(padding)
        self._file = DirectFile(path)
        self._file.write(self._member.FileHeader(zip64=True))  # written again once the size and checksum are known
        self._write(header)

    def __enter__(self) -> "LargeArray":
        return self

    def __exit__(self, *_error: object) -> None:
        self._file.close()

    def append(self, values: np.ndarray) -> None:
        """Writes the next values, in C order."""
        self._write(values.reshape(-1).view(np.uint8).data)

    def _write(self, data: bytes | memoryview) -> None:
        self._member.CRC = crc32(data, self._member.CRC)
        self._member.file_size += self._file.write(data)

    @contextmanager
    def archive(self) -> Iterator[zipfile.ZipFile]:
        """After the `with` block, this opens the archive for its other arrays. Closing that completes the file."""
        self._member.compress_size = self._member.file_size
        with self._path.open("r+b") as file:
            file.write(self._member.FileHeader(zip64=True))
            self._member.extra = b""  # the archive's directory needs no padding
            file.seek(0, os.SEEK_END)
            with zipfile.ZipFile(file, "w") as archive:
                archive.filelist.append(self._member)
                yield archive


def array_header(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    """What comes before the values in an .npy file."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return header.getvalue()
