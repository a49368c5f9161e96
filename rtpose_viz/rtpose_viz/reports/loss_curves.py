"""A training run's losses as a figure."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from rtpose_inference.training.run_folder import LossPoint, Progress
from rtpose_viz.reports.saving import save_figure
from rtpose_viz.reports.style import BLUE, VERMILION, in_style, shortened, titled_figure

FEW_POINTS = 30
LINEAR_RATIO = 4
"""Losses whose largest is less than this many times their smallest get a linear axis."""


@in_style
def write_loss_curves(path: Path, progress: Progress) -> None:
    """The model is named after the run's folder, which holds `path`."""
    config = progress.config
    facts = (
        f"A network of the kind {config.network.kind}, after {progress.done:,} of {progress.steps:,} steps of "
        f"{config.schedule.batch} frames, with seed {progress.seed}."
    )
    figure = titled_figure(f"The training of {shortened(path.resolve().parent.name, 60)}", [facts], height_in=2.4)
    centre_axes, offset_axes = figure.subplots(1, 2)
    _draw_losses(centre_axes, "(a) Finding people", progress, lambda point: point.centre)
    _draw_losses(offset_axes, "(b) Placing their joints", progress, lambda point: point.offset)
    save_figure(figure, path)


def _draw_losses(axes: Axes, title: str, progress: Progress, loss_of: Callable[[LossPoint], float]) -> None:
    for name, curve, colour in (("training", progress.training, BLUE), ("validation", progress.validation, VERMILION)):
        if curve:
            steps = [point.step for point in curve]
            marker = "o" if len(curve) <= FEW_POINTS else ""
            label = f"{name}, ending at {loss_of(curve[-1]):.3g}"
            axes.plot(steps, list(map(loss_of, curve)), color=colour, marker=marker, label=label, clip_on=False)
    axes.set(title=title, xlabel="training step", ylabel="loss for each person", xlim=(0, progress.steps))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    losses = [loss_of(point) for point in (*progress.training, *progress.validation)]
    if not losses:
        return
    axes.legend(loc="upper right")
    if 0 < LINEAR_RATIO * min(losses) < max(losses):
        axes.set(yscale="log", ylabel="loss for each person (log scale)")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(losses) < 1000 * min(losses) else (1,)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
