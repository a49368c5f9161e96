"""A training run's losses as a picture."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from rtpose_inference.training.run_folder import Progress
from rtpose_viz.reports.saving import save_figure


def write_loss_curves(path: Path, progress: Progress) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    centre_axes, offset_axes = figure.subplots(1, 2)
    for name, curve, marker in (("training", progress.training, "."), ("validation", progress.validation, "o")):
        if curve:
            steps = [losses.step for losses in curve]
            centre_axes.plot(steps, [losses.centre for losses in curve], marker=marker, markersize=3, label=name)
            offset_axes.plot(steps, [losses.offset for losses in curve], marker=marker, markersize=3, label=name)
    _style(centre_axes, "Finding people: loss for each person", progress)
    _style(offset_axes, "Their joints: loss for each person", progress)
    save_figure(figure, path)


def _style(axes: Axes, title: str, progress: Progress) -> None:
    axes.set(title=title, xlabel="step", yscale="log", xlim=(0, progress.steps))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5, 0.5)))
    axes.grid(alpha=0.3, which="both")
    if progress.training:
        axes.legend()
