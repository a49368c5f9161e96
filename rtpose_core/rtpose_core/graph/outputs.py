"""How a node hands its results to others in the same process, without a message."""

from collections.abc import Callable
from typing import Generic, ParamSpec

Arguments = ParamSpec("Arguments")


class Output(Generic[Arguments]):
    """The in-memory counterpart of a topic.

    `send` calls every receiver on the sender's thread, in the order in which they were connected. So a receiver
    should only queue its work.
    """

    def __init__(self) -> None:
        self._receivers: tuple[Callable[Arguments, None], ...] = ()

    def connect(self, receiver: Callable[Arguments, None]) -> None:
        self._receivers = (*self._receivers, receiver)

    def send(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        for receiver in self._receivers:
            receiver(*args, **kwargs)
