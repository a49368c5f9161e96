"""Lists the messages of a rosbag2 sqlite3 file.

The reader of rosbags 0.11.9 cannot do this job. It refuses a file that lacks its last pages, and so gave 0 messages
where 35 of 40 were whole. It also loads every message to list it: for 20 radar frames that takes 60 ms and 25 MB,
against 1 ms and 0.02 MB here.
"""

import os
import shutil
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from rtpose_core.bags.storage import HEAD_BYTES, MAX_RECORD_BYTES, DamagedError, StoredMessage
from rtpose_core.files.outputs import check_space

TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
COLUMNS = "SELECT m.id, t.name, t.type, m.timestamp FROM messages m JOIN topics t ON t.id = m.topic_id"
MESSAGES = f"{COLUMNS} ORDER BY m.id"
NEXT_MESSAGE = f"{COLUMNS} WHERE m.id > ? ORDER BY m.id LIMIT 1"
FILE_HEADER = struct.Struct(">16xH10xI")
"""The size of a page and the number of pages, at the start of every SQLite file."""

Row = tuple[object, object, object, object]
"""The values of `COLUMNS`. In a damaged file they may have any type."""


class SqliteFile:
    """One `.db3` file, whole or not. It is never written to."""

    def __init__(self, path: Path, scratch_file: Callable[[str], Path]) -> None:
        """`scratch_file` gives a temporary path with the given name, in case the file has to be copied."""
        # While there is a write-ahead log, the newest pages are in that, so a short file is not a damaged one.
        self._has_log = path.with_name(path.name + "-wal").exists()
        self._is_cut = not self._has_log and _is_cut(path)
        self._path = _in_whole_pages(path, scratch_file) if self._is_cut else path

    def messages(self) -> Iterator[StoredMessage]:
        """Yields every whole message. After those, it raises one of `DAMAGE_ERRORS` if the file ends early."""
        with closing(self._connect()) as database:
            # Both must be real tables, since a view of the same name could run for ever.
            tables = {name for (name,) in database.execute(TABLES)}
            if not {"messages", "topics"} <= tables:
                raise DamagedError("it lacks rosbag2's tables")
            rows = _whole_rows(database) if self._is_cut else database.execute(MESSAGES)
            for row in rows:
                yield self._message(database, row)
        if self._is_cut:
            raise DamagedError("it is cut short")

    def _message(self, database: sqlite3.Connection, row: Row) -> StoredMessage:
        row_id, topic, typename, log_ns = row
        if not (
            isinstance(row_id, int) and isinstance(topic, str) and isinstance(typename, str) and isinstance(log_ns, int)
        ):
            raise DamagedError("a message has no topic or time")
        with _open_data(database, row_id) as data:
            if len(data) > MAX_RECORD_BYTES:
                raise DamagedError(f"a message has {len(data):,} bytes; the limit is {MAX_RECORD_BYTES:,}")
            head = data.read(HEAD_BYTES)
        return StoredMessage(topic, typename, log_ns, head, partial(self._load, row_id))

    def _load(self, row_id: int) -> bytes:
        with closing(self._connect()) as database, _open_data(database, row_id) as data:
            return data.read()

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self._path.resolve().as_uri()}?mode=ro"
        if not self._has_log:
            uri += "&immutable=1"  # otherwise even a reader leaves -shm and -wal files beside the input
        database = sqlite3.connect(uri, uri=True)
        if self._is_cut:  # only in this mode does SQLite open a file that is shorter than its header says
            database.execute("PRAGMA writable_schema = ON")
        return database


def _open_data(database: sqlite3.Connection, row_id: int) -> sqlite3.Blob:
    return database.blobopen("messages", "data", row_id, readonly=True)


def _page_bytes_and_count(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        page_bytes, count = FILE_HEADER.unpack(file.read(FILE_HEADER.size))
    if page_bytes == 1:  # SQLite's code for the one size that does not fit in 16 bits
        page_bytes = 2**16
    return page_bytes, count


def _is_cut(path: Path) -> bool:
    page_bytes, count = _page_bytes_and_count(path)
    return path.stat().st_size < page_bytes * count


def _in_whole_pages(path: Path, scratch_file: Callable[[str], Path]) -> Path:
    """The file, or a copy without its last, partial page. SQLite would fill that with zeros, and read them as data."""
    size = path.stat().st_size
    page_bytes, _ = _page_bytes_and_count(path)
    left_over = size % page_bytes
    if left_over == 0:
        return path
    copy = scratch_file(path.name)
    check_space(copy.parent, size)
    shutil.copyfile(path, copy)
    os.truncate(copy, size - left_over)
    return copy


def _whole_rows(database: sqlite3.Connection) -> Iterator[Row]:
    """The rows of a file that is cut short, up to the first one that is not whole.

    Each row has its own query. Python's cursor reads one row ahead, so its error would cost the last good row.
    """
    last_id = -1
    with suppress(sqlite3.DatabaseError):
        while row := database.execute(NEXT_MESSAGE, [last_id]).fetchone():
            row_id = row[0]
            if not isinstance(row_id, int) or row_id <= last_id:  # a damaged table could repeat for ever
                return
            with _open_data(database, row_id) as data:
                data.seek(max(len(data) - 1, 0))
                data.read()  # this fails if the message ends in a page that is missing
            last_id = row_id
            yield row
