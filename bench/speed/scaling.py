"""Compares the cost of a small input with that of one ten times as large."""

from bench.measuring import Run, print_row
from bench.workspace import LONG_S, SHORT_S

SMALL = 1
LARGE = LONG_S // SHORT_S
"""The scales of the two inputs."""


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
