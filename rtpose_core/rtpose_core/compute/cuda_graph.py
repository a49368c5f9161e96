"""Hundreds of small GPU kernels for the price of one launch."""

import gc
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor

R = TypeVar("R")

_RECORDING = threading.Lock()
"""CUDA records one graph at a time, and nodes that share a process warm up on their own threads."""


class Replayed(Generic[R]):
    """`function` on a device, for arguments of one shape. On a GPU, each result overwrites the one before."""

    def __init__(self, function: Callable[[Tensor], R], device: torch.device) -> None:
        self._function, self._device = function, device
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, argument: Tensor) -> R:
        if self._device.type != "cuda":
            return self._function(argument)
        with torch.cuda.device(self._device):
            graph = self._graph = self._graph or self._recorded(argument)
            self._argument.copy_(argument)
            graph.replay()
        return self._result

    def _recorded(self, argument: Tensor) -> torch.cuda.CUDAGraph:
        with _RECORDING:
            self._argument = argument.to(self._device, copy=True)
            self._function(self._argument)  # libraries plan and allocate on first use, which cannot be recorded
            gc.collect()  # nor can freeing an earlier graph
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
                self._result = self._function(self._argument)
        return graph
