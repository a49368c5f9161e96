"""Which files of a folder make up a bag. Each recorder names them in its own way, and people unpack them by hand."""

import re
from collections import defaultdict
from pathlib import Path

STORAGE_FILE = re.compile(
    r"(?P<part>.*?)(?P<backup>\.orig)?(?P<suffix>\.mcap|\.db3|\.bag)(?P<state>(\.orig)?\.active|\.zstd?)?"
)
"""ROS 1 adds .active while it records, and keeps the file that it repairs or compresses as .orig."""
DATE = re.compile(r"[_-]?\d{4}([_-]\d\d){5}")
NUMBERED = (re.compile(r"(?P<bag>.*)[_.-](?P<number>\d+)"), re.compile(r"(?P<number>\d+)_(?P<bag>.*)"))


def storage_files(path: Path) -> list[Path]:
    """The file itself, or a folder's storage files with `_10` after `_9`. Empty if this is no bag."""
    files = [file for file in (path.iterdir() if path.is_dir() else [path]) if STORAGE_FILE.fullmatch(file.name)]
    return sorted(
        (file for file in files if file.is_file()),
        key=lambda file: [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)],
    )


def storage_suffix(file: Path) -> str:
    found = STORAGE_FILE.fullmatch(file.name)
    assert found
    return found["suffix"]


def part_name(file_name: str) -> str:
    """The same for a file and for its packed, unfinished or backup copy."""
    found = STORAGE_FILE.fullmatch(file_name)
    return found["part"] + found["suffix"] if found else file_name


def copies_by_part(files: list[Path]) -> dict[str, list[Path]]:
    """Of each part's copies, the plain one comes first."""
    copies = defaultdict(list)
    for file in files:
        copies[part_name(file.name)].append(file)
    return {part: sorted(found, key=lambda file: len(file.name)) for part, found in copies.items()}


def are_one_bag(parts: list[str]) -> bool:
    """Whether they share a name, apart from their dates and a number that none repeats."""
    names = [DATE.sub("", Path(part).stem) for part in parts]
    for pattern in NUMBERED:
        matches = [pattern.fullmatch(name) for name in names]
        bags = {found["bag"] if found else name for found, name in zip(matches, names, strict=True)}
        numbers = {int(found["number"]) if found else None for found in matches}
        if len(bags) <= 1 and len(numbers) == len(parts):
            return True
    return not parts
