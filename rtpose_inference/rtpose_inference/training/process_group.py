"""The processes that train one model together: this one alone, or all that torchrun started."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import torch
from torch import Tensor, distributed

from rtpose_core.errors import InputError

TIMEOUT = timedelta(days=7)
"""The other processes wait while the main one converts its inputs, which can take hours."""


class ProcessGroup(NamedTuple):
    """This process's place among them. The default is a process that trains alone."""

    rank: int = 0
    world_size: int = 1
    local_world_size: int = 1
    """How many of the processes run on this host."""

    @property
    def is_main(self) -> bool:
        """The main process writes the files and the messages."""
        return self.rank == 0

    def summed(self, values: Tensor) -> Tensor:
        """The sum of this tensor over all processes. Every process must call it."""
        if self.world_size > 1:
            distributed.all_reduce(values)
        return values

    def run_on_main(self, work: Callable[[], object]) -> None:
        """The other processes wait for the work. If it meets bad input, they all end with its message."""
        if self.world_size == 1:
            work()
            return
        outcome: list[Exception | None] = [None]
        try:
            if self.is_main:
                work()
        except (InputError, OSError) as error:
            outcome[0] = error
        distributed.broadcast_object_list(outcome, device=torch.device("cpu"))
        if outcome[0] is not None:
            raise outcome[0]


@contextmanager
def joined_process_group(device: str) -> Iterator[ProcessGroup]:
    """Connects to the other processes, if torchrun started several."""
    if not distributed.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
        yield ProcessGroup()
        return
    distributed.init_process_group("gloo" if device == "cpu" else "cpu:gloo,cuda:nccl", timeout=TIMEOUT)
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size(), int(os.environ["LOCAL_WORLD_SIZE"]))
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()
