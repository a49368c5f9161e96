"""Progress and notes for people. All of it goes to stderr, so that stdout holds only results."""

import sys
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from tqdm import tqdm

from rtpose_core.errors import printable

T = TypeVar("T")

QUIET_FOR_S = 0.5
LOG_INTERVAL_S = 10.0


def progress_bar(description: str, total: int | None, unit: str = "frame", initial: int = 0) -> "tqdm[None]":
    """A bar that stays hidden for short work. If stderr is a log file, it is updated only now and then."""
    interval_s = QUIET_FOR_S if sys.stderr.isatty() else LOG_INTERVAL_S
    return tqdm(desc=description, total=total, unit=unit, initial=initial, delay=interval_s, mininterval=interval_s / 2)


def with_progress(items: Iterable[T], description: str, total: int | None = None, unit: str = "frame") -> Iterator[T]:
    """Yields the items, and shows a progress bar. `total` is for items that have no length."""
    if isinstance(items, Sized):
        total = len(items)
    with progress_bar(description, total, unit) as bar:
        for item in items:
            yield item
            bar.update()


def note(text: str) -> None:
    """Prints a line for the user, without breaking a progress bar."""
    lines = [printable(line) for line in text.split("\n")]
    tqdm.write("\n".join(lines), file=sys.stderr)
