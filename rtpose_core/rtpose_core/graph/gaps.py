"""Counting the messages that a stream has lost."""

from collections.abc import Callable


class GapCounter:
    """Counts the numbers that are missing in a numbered stream.

    What came before the first number, or around a restart of the sender, cannot be counted. `warn` is told of that.
    """

    def __init__(self, warn: Callable[[str], None] = lambda _: None) -> None:
        self.missing = 0
        self._warn = warn
        self._last: int | None = None

    def add(self, number: int) -> None:
        if self._last is None:
            if number > 0:
                self._warn(f"starting at radar frame {number}; the ones before it did not come here")
        elif number <= self._last:
            self._warn(f"radar frame {number} follows {self._last}: the rig was restarted, or two are running")
        else:
            self.missing += number - self._last - 1
        self._last = number
