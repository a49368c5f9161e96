"""Which files of a folder make up a bag. Each recorder names them in its own way, and people unpack them by hand."""

import re
from collections import defaultdict
from pathlib import Path

STORAGE_FILE = re.compile(
    r"(?P<part>.*?)(?P<backup>\.orig)?(?P<suffix>\.mcap|\.db3|\.bag)(?P<state>(\.orig)?\.active|\.zstd?)?"
)
"""ROS 1 adds .active while it records, and keeps the file that it repairs or compresses as .orig."""
DATE = re.compile(r"[_-]?\d{4}([_-]\d\d){5}")
NUMBER_LAST = re.compile(r"(?P<bag>.*)[_.-](?P<number>\d+)")
NUMBER_FIRST = re.compile(r"(?P<number>\d+)_(?P<bag>.*)")


def storage_files(path: Path) -> list[Path]:
    """The file itself, or a folder's storage files with `_10` after `_9`. Empty if this is no bag."""
    candidates = path.iterdir() if path.is_dir() else [path]
    files = [file for file in candidates if STORAGE_FILE.fullmatch(file.name) and file.is_file()]
    return sorted(files, key=_natural_order)


def _natural_order(file: Path) -> list[int | str]:
    """A sort key that compares the numbers in a name by their values."""
    pieces = re.split(r"(\d+)", file.name)
    return [int(piece) if piece.isdecimal() else piece for piece in pieces]


def storage_suffix(file: Path) -> str:
    """The format of one of `storage_files`: `.mcap`, `.db3` or `.bag`, also if it is packed or unfinished."""
    match = STORAGE_FILE.fullmatch(file.name)
    assert match
    return match["suffix"]


def part_name(file_name: str) -> str:
    """A name that is the same for a file and for its packed, unfinished or backup copy."""
    match = STORAGE_FILE.fullmatch(file_name)
    return match["part"] + match["suffix"] if match else file_name


def copies_by_part(files: list[Path]) -> dict[str, list[Path]]:
    """The files, grouped by `part_name`. In each group the plain file comes first, since its name is the shortest."""
    copies_of: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        copies_of[part_name(file.name)].append(file)
    for copies in copies_of.values():
        copies.sort(key=lambda file: len(file.name))
    return dict(copies_of)


def are_one_bag(parts: list[str]) -> bool:
    """Whether the parts have one name, apart from their dates and a number that is different in each."""
    names = [DATE.sub("", Path(part).stem) for part in parts]
    return _differ_only_in_number(names, NUMBER_LAST) or _differ_only_in_number(names, NUMBER_FIRST)


def _differ_only_in_number(names: list[str], pattern: re.Pattern[str]) -> bool:
    """One of the names may have no number."""
    bags = set()
    numbers: set[int | None] = set()
    for name in names:
        match = pattern.fullmatch(name)
        if match:
            bags.add(match["bag"])
            numbers.add(int(match["number"]))
        else:
            bags.add(name)
            numbers.add(None)
    return len(bags) <= 1 and len(numbers) == len(names)
