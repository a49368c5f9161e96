"""A recording's frames for the review page, read before they are asked for."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Frame = TypeVar("Frame")


class FrameCache(Generic[Frame]):
    """Reads frames on a thread. It keeps only those that were last wanted, so memory does not grow."""

    def __init__(self, read: Callable[[int], Frame]) -> None:
        self._read = read
        self._thread = ThreadPoolExecutor(1)
        self._frames: dict[int, Future[Frame]] = {}

    def want(self, numbers: Sequence[int]) -> Future[Frame]:
        """Have these frames read in this order, and return the first."""
        kept = {}
        for number, future in self._frames.items():
            # Reads that have not begun are cancelled, so that they do not hold up the first of the new ones.
            has_begun = not future.cancel()
            if has_begun and number in numbers:
                kept[number] = future
        for number in numbers:
            if number not in kept:
                kept[number] = self._thread.submit(self._read, number)
        self._frames = kept
        return kept[numbers[0]]

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
