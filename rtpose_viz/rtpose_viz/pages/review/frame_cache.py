"""A recording's frames for the review page, read before they are asked for."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")


class FrameCache(Generic[T]):
    """It keeps only the frames that were last wanted, so memory does not grow with the recording."""

    def __init__(self, read: Callable[[int], T]) -> None:
        self._read, self._thread = read, ThreadPoolExecutor(1)
        self._frames: dict[int, Future[T]] = {}

    def want(self, numbers: Iterable[int]) -> Future[T]:
        """The first of them, which is read first."""
        numbers = list(dict.fromkeys(numbers))
        kept = {number: future for number, future in self._frames.items() if not future.cancel() and number in numbers}
        self._frames = {number: kept.get(number) or self._thread.submit(self._read, number) for number in numbers}
        return self._frames[numbers[0]]

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
