"""Independent jobs on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from rtpose_core.errors import InputError
from rtpose_core.progress import note

R = TypeVar("R")

CONNECT_S = 10
WORKER_ADVICE = "Workers need the same rtpose, and must see the inputs and the output at the same paths"


def on_cluster(address: str, jobs: Iterable[Callable[[], R]]) -> Iterator[tuple[int, R]]:
    """Yields each job's index and result as soon as it ends. A job whose worker dies starts again on another."""
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster {address} is not a Dask scheduler that answers: {error}") from None
    with client:
        if not client.nthreads():
            note(f"Waiting for a worker to join {address}.")
        numbers = {client.submit(job, pure=False): number for number, job in enumerate(jobs)}
        for future in as_completed(numbers, loop=client.loop):
            try:
                result = future.result()
            except KilledWorker as error:
                raise InputError(
                    f"one job ended {error.allowed_failures + 1} workers; do they have the memory?"
                ) from None
            except (InputError, OSError, ImportError) as error:
                raise InputError(f"on a worker: {error}. {WORKER_ADVICE}") from None
            future.release()  # otherwise Dask would run the job again if the worker that holds its result died
            yield numbers[future], result
