"""A digest of a recording's files by what they hold, for work that is resumed or reused."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

RECORDER_SUFFIXES = (".bin", ".mcap", ".db3", ".bag", ".zstd", ".zst", ".active")
WHOLE_BYTES = 2**24
"""A larger file would take long to read, so it is known by its size, its two ends and when it was written."""
END_BYTES = 2**20


def all_files(recording: Path) -> list[Path]:
    """The file itself, or every file under the folder."""
    if recording.is_dir():
        return sorted(file for file in recording.rglob("*") if file.is_file())
    return [recording] if recording.exists() else []


def recorder_files(recording: Path) -> list[Path]:
    """Like `all_files`, but of a folder only what a board or a bag's recorder wrote, and no images or notes."""
    if recording.is_dir():
        return sorted(file for file in recording.rglob("*") if file.suffix in RECORDER_SUFFIXES and file.is_file())
    return all_files(recording)


def numbered_parts(recording: Path) -> list[Path]:
    """The file, and if its name ends in `_0.bin`, the numbered files that may continue it."""
    if not recording.name.endswith("_0.bin"):
        return [recording]
    part_name = re.compile(re.escape(recording.name.removesuffix("0.bin")) + r"\d+\.bin")
    return sorted(file for file in recording.parent.iterdir() if part_name.fullmatch(file.name))


def files_digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        status = path.stat()
        digest.update(f"{status.st_size}:".encode())
        with path.open("rb") as file:
            if status.st_size <= WHOLE_BYTES:
                digest.update(file.read(WHOLE_BYTES))
            else:
                digest.update(f"{status.st_mtime_ns}:".encode())
                digest.update(file.read(END_BYTES))
                file.seek(status.st_size - END_BYTES)
                digest.update(file.read(END_BYTES))
    return digest.hexdigest()
