"""CUDA graphs, which launch the hundreds of small GPU kernels of a function at once."""

import gc
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor

R = TypeVar("R")

_RECORDING = threading.Lock()
"""CUDA records one graph at a time, and nodes that share a process warm up on their own threads."""


class GraphedFunction(Generic[R]):
    """A function of one tensor, which is recorded as a CUDA graph on its first call and replayed after that.

    Every argument must have the same shape, and each result overwrites the one before. On a CPU it is simply called.
    """

    def __init__(self, function: Callable[[Tensor], R], device: torch.device) -> None:
        self._function = function
        self._device = device
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, argument: Tensor) -> R:
        if self._device.type != "cuda":
            return self._function(argument)
        with torch.cuda.device(self._device):
            if self._graph is None:
                self._graph = self._record(argument)
            self._argument.copy_(argument)
            self._graph.replay()
        return self._result

    def _record(self, argument: Tensor) -> torch.cuda.CUDAGraph:
        """The graph always reads the memory of `_argument`, and writes to that of `_result`."""
        with _RECORDING:
            self._argument = argument.to(self._device, copy=True)
            # Two things must not happen while recording: a library's set-up on first use, and freeing an old graph.
            self._function(self._argument)
            gc.collect()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
                self._result = self._function(self._argument)
        return graph
