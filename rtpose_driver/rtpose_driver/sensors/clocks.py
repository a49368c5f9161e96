"""Puts a device's own time on ours, from when its messages arrive."""

from collections import deque

WINDOW_NS = 2 * 10**9


class ArrivalClock:
    """Delays only ever add, so the quickest recent message tells the offset best. Forgetting follows drift."""

    def __init__(self) -> None:
        self._recent: deque[tuple[int, int]] = deque()

    def saw(self, own_ns: int, arrived_ns: int) -> None:
        recent = self._recent
        while recent and (
            recent[0][1] < arrived_ns - WINDOW_NS or recent[-1][0] >= own_ns or recent[-1][1] > arrived_ns
        ):
            recent.popleft()
        recent.append((own_ns, arrived_ns))

    @property
    def offset_ns(self) -> int:
        return min(arrived_ns - own_ns for own_ns, arrived_ns in self._recent)
