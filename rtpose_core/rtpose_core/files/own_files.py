"""How rtpose knows the files that it wrote, which are the only ones that --force may replace."""

import os
import re
import struct
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

MARK = b"Written by rtpose"
EDGE_BYTES = 2**16
OWN_LINE = re.compile(rb'\{("version": \d+, )?"frame": \d+, "stamp": [^,]+, .*"people": \[(\{"id": .*)?\]\}\n')
POINTS_HEADERS = (b"frame,x,y,z,velocity,snr_db\n", b"frame,x,y,z,velocity,snr_db,stamp\n")


def _png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


_PNG_END = _png_chunk(b"IEND", b"")
_MARKS = {
    ".png": (_png_chunk(b"tEXt", b"Comment\0" + MARK), _PNG_END),
    ".gif": (b"\x21\xfe" + bytes([len(MARK)]) + MARK + b"\0", b"\x3b"),
    ".mp4": (struct.pack(">I", 8 + len(MARK)) + b"free" + MARK, b""),
    ".svg": (b"<!-- " + MARK + b" -->\n", b""),
    ".pdf": (b"% " + MARK + b"\n", b""),
    ".yaml": (b"\n# " + MARK + b".\n", b""),
    ".yml": (b"\n# " + MARK + b".\n", b""),
}
"""For formats that anyone may write: a comment in that format, and what must still come after it."""


def add_mark(path: Path) -> None:
    """To a finished file. Our own formats need none, since their contents tell."""
    if path.suffix.lower() not in _MARKS:
        return
    comment, ending = _MARKS[path.suffix.lower()]
    tail = _tail(path)
    if comment in tail or not tail.endswith(ending):
        return
    with path.open("r+b") as file:
        file.seek(-len(ending), os.SEEK_END)
        file.write(comment + ending)


def is_own(path: Path, kind: str) -> bool:
    """Whether rtpose wrote it, as the kind of file that has this suffix. An empty file holds nothing to lose."""
    if path.stat().st_size == 0:
        return True
    if kind in _MARKS:
        return _MARKS[kind][0] in _tail(path)
    return kind in _BY_CONTENTS and _BY_CONTENTS[kind](path)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(EDGE_BYTES)


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - EDGE_BYTES, 0))
        return file.read()


def _is_points(path: Path) -> bool:
    """A recording from another program may have our columns, but hardly our count of decimals."""
    header, _, rows = _head(path).partition(b"\n")
    first_row = re.match(rb"\d+(,-?\d+\.\d{4}){4},-?\d+\.\d{2}(,\d+\.\d{6})?\n", rows)
    return header + b"\n" in POINTS_HEADERS and bool(first_row or not rows)


def _is_tensors(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {"tensor.npy", "velocity.npy", "stamp.npy", "version.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False


def _is_skeletons(path: Path) -> bool:
    with path.open("rb") as file:
        return all(OWN_LINE.fullmatch(line) for line in iter(lambda: file.readline(2**24), b""))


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
