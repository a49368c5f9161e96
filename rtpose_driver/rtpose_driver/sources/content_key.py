"""A digest of files by what they hold, for whatever is resumed or reused."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

DATA_SUFFIXES = (".bin", ".mcap", ".db3", ".bag", ".zstd", ".zst", ".active")
WHOLE_BYTES = 2**24
"""A larger file is known by its size, its two ends and when it was written, since reading it would take long."""
END_BYTES = 2**20


def radar_files(recording: Path) -> list[Path]:
    """A folder's data files, or a file with the numbered parts that may continue it."""
    if recording.is_dir():
        return sorted(file for file in recording.rglob("*") if file.suffix in DATA_SUFFIXES and file.is_file())
    if recording.suffix == ".bin" and (first := re.fullmatch(r"(.*_)0\.bin", recording.name)):
        part = re.compile(re.escape(first[1]) + r"\d+\.bin")
        return sorted(file for file in recording.parent.iterdir() if part.fullmatch(file.name))
    return [recording] if recording.exists() else []


def files_digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        status = path.stat()
        digest.update(f"{status.st_size}:".encode())
        with path.open("rb") as file:
            if status.st_size > WHOLE_BYTES:
                digest.update(f"{status.st_mtime_ns}:".encode() + file.read(END_BYTES))
                file.seek(status.st_size - END_BYTES)
            digest.update(file.read(WHOLE_BYTES))
    return digest.hexdigest()
