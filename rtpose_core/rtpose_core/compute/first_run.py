"""Lets a second core help with a first run's compiling. A process can compile only one kernel at a time."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from numba.core import event

from rtpose_core.compute.parallel import THREADS


@contextmanager
def compiling_beside(module: str) -> Iterator[None]:
    """If the block has to compile a kernel, that module runs meanwhile in another process, and is then waited for.

    It should use the kernels that are needed after the block, which leaves them on disk. If it fails, they are
    compiled here as usual.
    """
    helper = _Helper(module)
    try:
        with event.install_listener("numba:compile", helper):
            yield
        if helper.process:
            helper.process.wait()
    finally:
        if helper.process:
            helper.process.kill()
            helper.process.wait()


class _Helper(event.Listener):
    def __init__(self, module: str) -> None:
        self._command = [sys.executable, "-P", "-m", module]
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, _: event.Event) -> None:
        if self.process is None and THREADS > 1:
            with suppress(OSError):
                nothing = subprocess.DEVNULL
                self.process = subprocess.Popen(self._command, stdin=nothing, stdout=nothing, stderr=nothing)

    def on_end(self, _: event.Event) -> None:
        """Numba asks for this method too."""
