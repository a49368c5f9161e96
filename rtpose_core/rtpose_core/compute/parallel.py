"""Compiled kernels, and spreading them over this process's cores.

A plain thread pool runs them. Numba's own parallel loops would bring a second OpenMP runtime beside torch's,
and on two cores the idle threads of one spin while the other works.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import islice
from typing import TypeVar, cast

import numba

T = TypeVar("T")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., object])

THREADS: int = numba.config.NUMBA_NUM_THREADS
THREAD_NAME = "rtpose-kernel"
ITEMS_AHEAD = min(THREADS, 8) + 1
LARGEST_BATCH = 16 * THREADS


def kernel(function: F, **options: bool) -> F:
    """A decorator that has Numba compile the function on first use and keep it on disk. It runs without the GIL."""
    usual = {"nogil": True, "cache": True, "fastmath": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(error_model="numpy", **(usual | options))(function))


def leaf_kernel(function: F) -> F:
    """A kernel that allocates nothing, compiled without reference counts.

    Otherwise every view of a shared array is an atomic write, and threads fight over that cache line.
    """
    return kernel(function, _nrt=False)


def inner_kernel(function: F) -> F:
    """A leaf kernel that only other kernels can call. It compiles sooner, since Python gets no way into it.

    It is always inlined. Otherwise a first run would call another copy of it than later runs load from the disk, and
    the two would round differently.
    """
    return kernel(function, _nrt=False, no_cpython_wrapper=True, cache=False, forceinline=True)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix=THREAD_NAME)


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on all cores. On one of the pool's own threads it is a plain loop, since the others are busy too."""
    if threading.current_thread().name.startswith(THREAD_NAME):
        return [function(item) for item in items]
    return list(_pool().map(function, items))


def map_ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """A lazy `map` in which each core works on one of the next items, while the caller uses the current result.

    An item takes longer than when all cores share it, but no core waits for another.
    """
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(_pool().submit(function, item))
        if len(pending) > ITEMS_AHEAD:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def map_in_batches(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """A lazy `map` in which the cores work on a batch of items, and then rest while the caller uses the results.

    That is quicker than `map_ahead` for a caller who runs mostly Python: it would keep the workers from the GIL, and
    they would keep emptying its caches. The batches start small, so that the first results come soon.
    """
    remaining = iter(items)
    size = THREADS
    while batch := list(islice(remaining, size)):
        futures = [_pool().submit(function, item) for item in batch]
        try:
            wait(futures)
        finally:  # after Ctrl-C, the rest is not begun
            for future in futures:
                future.cancel()
        for future in futures:
            yield future.result()
        size = min(2 * size, LARGEST_BATCH)


def slices(count: int, size: int) -> list[slice]:
    """Cuts `count` items into runs of `size`. The last run may be shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
