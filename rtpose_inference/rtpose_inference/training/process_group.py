"""The processes that train one model together: one, or those that torchrun started."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import torch
from torch import Tensor, distributed

from rtpose_core.errors import InputError

PATIENCE = timedelta(days=7)
"""The others wait while the first converts its inputs, which can take hours."""


class Team(NamedTuple):
    rank: int = 0
    size: int = 1
    on_this_host: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def summed(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def leader_does(self, work: Callable[[], object]) -> None:
        """The others wait for it. If it meets bad input, they all end with its message."""
        if self.size == 1:
            work()
            return
        fault: list[Exception | None] = [None]
        try:
            if self.leads:
                work()
        except (InputError, OSError) as error:
            fault[0] = error
        distributed.broadcast_object_list(fault, device=torch.device("cpu"))
        if fault[0]:
            raise fault[0]


@contextmanager
def joined(device: str) -> Iterator[Team]:
    if not distributed.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
        yield Team()
        return
    distributed.init_process_group("gloo" if device == "cpu" else "cpu:gloo,cuda:nccl", timeout=PATIENCE)
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size(), int(os.environ["LOCAL_WORLD_SIZE"]))
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()
