"""A training run's losses as a picture."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from rtpose_core.files.outputs import whole
from rtpose_inference.training.run_folder import Progress


def write_loss_curves(path: Path, progress: Progress) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    titles = {"centre": "Finding people: loss for each person", "offset": "Their joints: loss for each person"}
    for axes, (loss, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for name, curve, marker in (("training", progress.training, "."), ("validation", progress.validation, "o")):
            if curve:
                axes.plot([p.step for p in curve], [getattr(p, loss) for p in curve], marker=marker, ms=3, label=name)
        axes.set(title=title, xlabel="step", yscale="log", xlim=(0, progress.steps))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5, 0.5)))
        axes.grid(alpha=0.3, which="both")
        if progress.training:
            axes.legend()
    with whole(path) as scratch:
        figure.savefig(scratch, dpi=100)
