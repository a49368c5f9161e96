"""How rtpose knows the files that it wrote, which are the only ones that --force may replace."""

import os
import re
import struct
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MARK = b"Written by rtpose"
EDGE_BYTES = 2**16
"""How much is read of the start or the end of a file."""
MAX_LINE_BYTES = 2**24
SKELETONS_LINE = re.compile(rb'\{("version": \d+, )?"frame": \d+, "stamp": [^,]+, .*"people": \[(\{"id": .*)?\]\}\n')
POINTS_HEADERS = (b"frame,x,y,z,velocity,snr_db\n", b"frame,x,y,z,velocity,snr_db,stamp\n")
POINTS_ROW = re.compile(rb"\d+(,-?\d+\.\d{4}){4},-?\d+\.\d{2}(,\d+\.\d{6})?\n")


class _Mark(NamedTuple):
    """How a file in a common format is marked as ours."""

    comment: bytes
    """`MARK`, as a comment in that format."""
    ending: bytes = b""
    """The bytes that the format must end with. The comment goes in front of them."""


def _png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


_MARKS = {
    ".png": _Mark(_png_chunk(b"tEXt", b"Comment\0" + MARK), ending=_png_chunk(b"IEND", b"")),
    ".gif": _Mark(b"\x21\xfe" + bytes([len(MARK)]) + MARK + b"\0", ending=b"\x3b"),
    ".mp4": _Mark(struct.pack(">I", 8 + len(MARK)) + b"free" + MARK),
    ".svg": _Mark(b"<!-- " + MARK + b" -->\n"),
    ".pdf": _Mark(b"% " + MARK + b"\n"),
    ".yaml": _Mark(b"\n# " + MARK + b".\n"),
    ".yml": _Mark(b"\n# " + MARK + b".\n"),
}


def add_mark(path: Path) -> None:
    """Marks a finished file as ours. Our own formats need no mark, since they are known by their contents."""
    mark = _MARKS.get(path.suffix.lower())
    if mark is None:
        return
    tail = _tail(path)
    if mark.comment in tail or not tail.endswith(mark.ending):
        return
    with path.open("r+b") as file:
        file.seek(-len(mark.ending), os.SEEK_END)
        file.write(mark.comment + mark.ending)


def is_own(path: Path, kind: str) -> bool:
    """Whether rtpose wrote the file, as the `kind` with this suffix. An empty file counts, since it holds nothing."""
    if path.stat().st_size == 0:
        return True
    if kind in _MARKS:
        return _MARKS[kind].comment in _tail(path)
    return kind in _BY_CONTENTS and _BY_CONTENTS[kind](path)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(EDGE_BYTES)


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - EDGE_BYTES, 0))
        return file.read()


def _is_points(path: Path) -> bool:
    """A recording from another program may have our columns, but it is unlikely to have our numbers of decimals."""
    header, _, rows = _head(path).partition(b"\n")
    if header + b"\n" not in POINTS_HEADERS:
        return False
    return not rows or POINTS_ROW.match(rows) is not None


def _is_tensors(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {"tensor.npy", "velocity.npy", "stamp.npy", "version.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False


def _is_skeletons(path: Path) -> bool:
    with path.open("rb") as file:
        while line := file.readline(MAX_LINE_BYTES):
            if not SKELETONS_LINE.fullmatch(line):
                return False
    return True


def _is_live_report(path: Path) -> bool:
    head = _head(path)
    return head.startswith(b'{\n  "version": ') and b'\n  "frames_in": ' in head


def _is_onnx_export(path: Path) -> bool:
    return b"rtpose_onnx" in _tail(path)


_BY_CONTENTS: dict[str, Callable[[Path], bool]] = {
    ".csv": _is_points,
    ".npz": _is_tensors,
    ".jsonl": _is_skeletons,
    ".json": _is_live_report,
    ".onnx": _is_onnx_export,
}
