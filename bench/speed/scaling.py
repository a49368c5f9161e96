"""Compares the cost of a small input with that of one ten times as large."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from bench.measuring import Run, print_row, run_rtpose
from bench.workspace import LONG_S, SHORT_S, Workspace

SMALL = 1
LARGE = LONG_S // SHORT_S
"""The scales of the two inputs."""

Arguments = Sequence[object]


class CommandTimer:
    """Runs commands at both scales. What they write into `out` is deleted after each run, and `folder` is kept."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.folder = workspace.folder / "scaling"
        self.folder.mkdir()
        self.out = self.folder / "out"

    def bag(self, scale: int) -> Path:
        return self.workspace.bag(scale * SHORT_S)

    def compare(self, what: str, arguments_at: Callable[[int], Arguments]) -> Run:
        """Prints a row, and returns the run on the large input."""
        small = self._run(arguments_at, SMALL)
        large = self._run(arguments_at, LARGE)
        print_growth(what, small, large)
        return large

    def _run(self, arguments_at: Callable[[int], Arguments], scale: int) -> Run:
        self.out.mkdir()
        run = run_rtpose(*arguments_at(scale))
        shutil.rmtree(self.out)
        return run


def print_growth(what: str, small: Run, large: Run) -> None:
    time_ratio = large.seconds / small.seconds
    memory_ratio = large.peak_mb / small.peak_mb
    figures = (
        f"{small.seconds:5.1f} {large.seconds:5.1f} s ({time_ratio:4.1f}x)  "
        f"{small.peak_mb:5.0f} {large.peak_mb:5.0f} MB ({memory_ratio:.2f}x)"
    )
    if max(time_ratio, memory_ratio) > LARGE:
        figures += "  GROWS FASTER THAN ITS INPUT"
    print_row(what, figures)
