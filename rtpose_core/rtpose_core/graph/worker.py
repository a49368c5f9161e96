"""A thread with a short queue, so that a stage of the live graph always works on the newest frames."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")

LATENCIES_KEPT = 100


class Worker(Generic[Item]):
    """Calls `work` on each submitted item, on a thread of its own.

    When `depth` items are waiting, a new one pushes out the oldest, which is counted. An exception in `work` goes to
    `on_error` and stops the thread. A worker that starts `paused` only queues its items, until `resume_after`.
    """

    def __init__(
        self,
        name: str,
        work: Callable[[Item], None],
        on_error: Callable[[Exception], None],
        depth: int = 2,
        *,
        paused: bool = False,
    ) -> None:
        self.done = 0
        self.dropped = 0
        self.dropped_while_paused = 0
        self.latencies_s: deque[float] = deque(maxlen=LATENCIES_KEPT)
        """For the latest items, the time from their submission to the end of their work."""
        self._work = work
        self._on_error = on_error
        self._depth = depth
        self._extra_depth = 0
        self._waiting: deque[tuple[float, Item]] = deque()
        """Each item with the time of its submission."""
        self._changed = threading.Condition()
        self._closing = False
        self._paused = paused
        self._preparation: Callable[[], None] | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> int:
        """How many items are waiting."""
        return len(self._waiting)

    def submit(self, item: Item, *, wait: bool = False) -> None:
        """Queue an item. With `wait`, a full queue blocks the caller instead of dropping its oldest item."""
        with self._changed:
            if wait:
                self._changed.wait_for(lambda: self._closing or not self._is_full())
            while self._is_full():
                self._drop_oldest()
            self._waiting.append((time.monotonic(), item))
            self._changed.notify_all()

    def resume_after(self, preparation: Callable[[], None]) -> None:
        """End the pause. `preparation` first runs on the worker's thread, and items are queued meanwhile."""
        with self._changed:
            self._preparation = preparation
            self._changed.notify_all()

    def allow_backlog(self, items: int) -> None:
        """Lengthen the queue for what piles up at the start. It shrinks again by one place for each item taken."""
        self._extra_depth = items

    def close(self) -> None:
        """Finish what is waiting, and stop."""
        self._stop()
        self._thread.join()

    def _is_full(self) -> bool:
        return len(self._waiting) >= self._depth + self._extra_depth

    def _drop_oldest(self) -> None:
        self._waiting.popleft()
        if self._paused:
            self.dropped_while_paused += 1
        else:
            self.dropped += 1

    def _stop(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def _run(self) -> None:
        try:
            if self._paused:
                self._wait_until_resumed()
            while job := self._next():
                submitted_s, item = job
                self._work(item)
                self.done += 1
                self.latencies_s.append(time.monotonic() - submitted_s)
        except Exception as error:
            self._on_error(error)
            self._stop()

    def _wait_until_resumed(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._preparation or self._closing)
            if self._preparation is None:  # it was closed before it could work on anything
                while self._waiting:
                    self._drop_oldest()
        if self._preparation:
            self._preparation()
        self._paused = False

    def _next(self) -> tuple[float, Item] | None:
        """Wait for the next item. None when the worker is closed and nothing is left."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closing)
            self._extra_depth = max(self._extra_depth - 1, 0)
            self._changed.notify_all()
            return self._waiting.popleft() if self._waiting else None
