"""Writes a plot to its file."""

from pathlib import Path

from matplotlib.figure import Figure

from rtpose_core.files.outputs import atomic_output
from rtpose_viz.reports.style import in_style


@in_style
def save_figure(figure: Figure, path: Path) -> None:
    """The file appears whole or not at all."""
    with atomic_output(path) as scratch:
        figure.savefig(scratch)
