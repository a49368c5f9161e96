"""One stage of the live graph: a thread that always works on the freshest frames."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

TIMINGS_KEPT = 100


class Worker(Generic[T]):
    """When `depth` items are already waiting, the oldest is dropped and counted, unless the caller chooses to wait."""

    def __init__(
        self,
        name: str,
        work: Callable[[T], None],
        on_error: Callable[[Exception], None],
        depth: int = 2,
        *,
        paused: bool = False,
    ) -> None:
        self._work = work
        self._on_error = on_error
        self._depth = depth
        self._extra_depth = 0
        self._waiting: deque[tuple[float, T]] = deque()
        self._changed = threading.Condition()
        self._closing = False
        self._paused = paused
        self._preparation: Callable[[], None] | None = None
        self.done = self.dropped = self.dropped_while_paused = 0
        self.latencies_s: deque[float] = deque(maxlen=TIMINGS_KEPT)
        """From being handed an item to finishing it."""
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def resume_after(self, preparation: Callable[[], None]) -> None:
        """Ends the pause. The preparation runs on the worker's thread, so that items are taken in meanwhile."""
        with self._changed:
            self._preparation = preparation
            self._changed.notify_all()

    def allow_backlog(self, items: int) -> None:
        """Room for what piles up at the start. Each finished item takes one place away again."""
        self._extra_depth = items

    def submit(self, item: T, *, wait: bool = False) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not wait or self._closing or not self._is_full())
            while self._is_full():
                self._drop_oldest()
            self._waiting.append((time.monotonic(), item))
            self._changed.notify_all()

    def _is_full(self) -> bool:
        return len(self._waiting) >= self._depth + self._extra_depth

    def _drop_oldest(self) -> None:
        self._waiting.popleft()
        if self._paused:
            self.dropped_while_paused += 1
        else:
            self.dropped += 1

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def close(self) -> None:
        """Finish what is waiting, and stop."""
        self._stop()
        self._thread.join()

    def _stop(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def _run(self) -> None:
        try:
            if self._paused:
                self._wait_out_pause()
            while job := self._next():
                handed_s, item = job
                self._work(item)
                self.done += 1
                self.latencies_s.append(time.monotonic() - handed_s)
        except Exception as error:
            self._on_error(error)
            self._stop()

    def _wait_out_pause(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._preparation or self._closing)
            while self._waiting and not self._preparation:
                self._drop_oldest()
        if self._preparation:
            self._preparation()
        self._paused = False

    def _next(self) -> tuple[float, T] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closing)
            self._extra_depth = max(self._extra_depth - 1, 0)
            self._changed.notify_all()
            return self._waiting.popleft() if self._waiting else None


class GapCounter:
    """Counts the frames that a stream's own numbers show to be missing.

    What came before the first one seen, or around a restart of the sender, cannot be counted, so it is `told`.
    """

    def __init__(self, told: Callable[[str], None] = lambda _: None) -> None:
        self.missing, self._told = 0, told
        self._last: int | None = None

    def saw(self, number: int) -> None:
        if self._last is None:
            if number:
                self._told(f"starting at radar frame {number}; the ones before it did not come here")
        elif number <= self._last:
            self._told(f"radar frame {number} follows {self._last}: the rig was restarted, or two are running")
        else:
            self.missing += number - self._last - 1
        self._last = number
