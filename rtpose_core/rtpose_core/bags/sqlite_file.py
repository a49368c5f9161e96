"""Lists the messages of a rosbag2 sqlite3 file."""

import os
import shutil
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from rtpose_core.bags.storage import HEAD_BYTES, MAX_RECORD_BYTES, DamagedError, Stored
from rtpose_core.files.outputs import check_space

TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
COLUMNS = "SELECT m.id, t.name, t.type, m.timestamp FROM messages m JOIN topics t ON t.id = m.topic_id"
MESSAGES = f"{COLUMNS} ORDER BY m.id"
NEXT_MESSAGE = f"{COLUMNS} WHERE m.id > ? ORDER BY m.id LIMIT 1"


def messages(path: Path, scratch_file: Callable[[str], Path]) -> Iterator[Stored]:
    has_log = path.with_name(path.name + "-wal").exists()
    is_cut = not has_log and _is_cut(path)
    if is_cut:
        path = _in_whole_pages(path, scratch_file)

    def connect() -> sqlite3.Connection:
        # Read-only. SQLite would still leave -shm and -wal files beside the input, unless told that it cannot change.
        database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable={int(not has_log)}", uri=True)
        if is_cut:  # only in this mode does SQLite open a file that is shorter than its header says
            database.execute("PRAGMA writable_schema = ON")
        return database

    def load(row: int) -> bytes:
        with closing(connect()) as database, database.blobopen("messages", "data", row, readonly=True) as blob:
            return blob.read()

    with closing(connect()) as database:
        # A view of the same name could run for ever.
        if not {("messages",), ("topics",)} <= set(database.execute(TABLES)):
            raise DamagedError("it lacks rosbag2's tables")
        for row, topic, typename, log_ns in _whole_rows(database) if is_cut else database.execute(MESSAGES):
            if (type(row), type(topic), type(typename), type(log_ns)) != (int, str, str, int):
                raise DamagedError("a message has no topic or time")
            with database.blobopen("messages", "data", row, readonly=True) as blob:
                if len(blob) > MAX_RECORD_BYTES:
                    raise DamagedError(f"a message has {len(blob):,} bytes; the limit is {MAX_RECORD_BYTES:,}")
                head = blob.read(HEAD_BYTES)
            yield Stored(topic, typename, log_ns, head, partial(load, row))
    if is_cut:
        raise DamagedError("it is cut short")


def _pages(path: Path) -> tuple[int, int]:
    """Their size and their count, as the file's header gives them."""
    with path.open("rb") as file:
        page_bytes, count = struct.unpack(">16xH10xI", file.read(32))
    return 2**16 if page_bytes == 1 else page_bytes, count


def _is_cut(path: Path) -> bool:
    page_bytes, count = _pages(path)
    return path.stat().st_size < page_bytes * count


def _in_whole_pages(path: Path, scratch_file: Callable[[str], Path]) -> Path:
    """SQLite would fill a page that is cut in two with zeros, and read those as data."""
    size = path.stat().st_size
    if not (left_over := size % max(_pages(path)[0], 1)):
        return path
    copy = scratch_file(path.name)
    check_space(copy.parent, size)
    shutil.copyfile(path, copy)
    os.truncate(copy, size - left_over)
    return copy


def _whole_rows(database: sqlite3.Connection) -> Iterator[Any]:
    """Of a file that is cut short. Each is asked for by itself, since a cursor that fails takes a good row with it."""
    last = -1
    with suppress(sqlite3.DatabaseError):
        while (row := database.execute(NEXT_MESSAGE, [last]).fetchone()) and isinstance(row[0], int) and row[0] > last:
            last = row[0]
            with database.blobopen("messages", "data", last, readonly=True) as blob:
                blob.seek(max(len(blob) - 1, 0))
                blob.read()  # fails if the message ends in a page that is missing
            yield row
