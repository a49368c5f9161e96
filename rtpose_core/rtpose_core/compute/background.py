"""Overlaps making items with using them."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def use_in_background(use: Callable[[T], object], items: Iterable[T]) -> None:
    """Calls `use` on each item, in order and on another thread, while this thread makes the next item.

    An error on either side ends both, and is raised here.
    """
    with ThreadPoolExecutor(1, thread_name_prefix="rtpose-background") as thread:
        previous: Future[object] | None = None
        for item in items:
            if previous:
                previous.result()
            previous = thread.submit(use, item)
        if previous:
            previous.result()
