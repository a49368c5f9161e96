"""Does work on a second thread while the caller goes on."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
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


@contextmanager
def running_in_background(loop: Callable[[threading.Event], None]) -> Iterator[None]:
    """Runs `loop` on another thread. Leaving the block sets the event that `loop` was given, and waits for its end."""
    stop = threading.Event()
    thread = threading.Thread(target=loop, args=[stop], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
