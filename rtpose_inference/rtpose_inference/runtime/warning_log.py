"""Tells the user each of a pipeline's warnings once."""

from collections.abc import Callable, Iterable


class WarningLog:
    """A warning is known by the words before its colon, since the numbers after that may change."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self._tell = tell
        self._told: dict[str, str] = {}

    def add(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            subject = warning.partition(":")[0]
            if subject not in self._told:
                self._told[subject] = warning
                self._tell(warning)

    def finish(self, warnings: Iterable[str]) -> None:
        """At the end of a stream the numbers are at their best, so a warning is told again if they have changed."""
        for warning in warnings:
            if warning not in self._told.values():
                self._tell(warning)
