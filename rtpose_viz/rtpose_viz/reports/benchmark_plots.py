"""A benchmark as one figure: each model's errors and cost, and the errors by action."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from rtpose_inference.benchmark.published import COMPARISONS, ERRORS
from rtpose_inference.benchmark.tables import Report, Row
from rtpose_viz.reports.benchmark_text import heading, seed_deviation
from rtpose_viz.reports.saving import save_figure
from rtpose_viz.reports.style import BLUE, VERMILION, add_heading, add_legend, in_style, shortened, titled_figure

ROW_HEIGHT_IN = 0.22
AXES_HEIGHT_IN = 0.8
"""The room that each half needs besides its rows."""


@in_style
def write_plots(path: Path, report: Report) -> None:
    models = _model_rows(report)
    (action_table,) = (table for table in report.tables if table.heading == "action")
    actions = [row for row in action_table.rows if row.figures]

    heights_in = [AXES_HEIGHT_IN + ROW_HEIGHT_IN * len(rows) for rows in (models, actions)]
    data = "simulated" if report.plan.simulated else "real"
    figure = titled_figure(f"Benchmark on {data} data", [_conditions(report)], sum(heights_in) + 0.3)
    top, bottom = figure.subfigures(2, height_ratios=heights_in, squeeze=False).flat
    _draw_columns(top, "(a) Models", models, (*ERRORS, "latency_ms"))
    _draw_columns(bottom, f"(b) {action_table.title}", actions, (*ERRORS, "wrist_cm"))
    measured = "measured here"
    if report.seeds > 1:
        measured += f": mean and standard deviation of {report.seeds} seeds"
    handles = [Patch(color=BLUE), Line2D([], [], linewidth=2, color=VERMILION)]
    add_legend(figure, handles, [measured, "published in the RT-Pose paper, on its real data"], columns=2)
    save_figure(figure, path)


def _conditions(report: Report) -> str:
    plan = report.plan
    text = (
        f"Each model has the size {plan.size}, was trained for {plan.steps:,} steps of {plan.batch}, and was scored on "
        f"{plan.test_frames:,} other frames. Latency is for one frame, on {report.hardware}."
    )
    if plan.simulated:
        text += " The blue bars are not accuracy on a real radar."
    return text


def _model_rows(report: Report) -> list[Row]:
    """Each model's row from the first table that compares it."""
    by_name: dict[str, Row] = {}
    for table in report.tables:
        if table.number in COMPARISONS:
            for row in table.rows:
                by_name.setdefault(row.name, row)
    return list(by_name.values())


def _draw_columns(figure: SubFigure, title: str, rows: list[Row], columns: tuple[str, ...]) -> None:
    add_heading(figure, title)
    for axes, column in zip(figure.subplots(1, len(columns), sharey=True), columns, strict=True):
        _draw_bars(axes, rows, column)


def _draw_bars(axes: Axes, rows: list[Row], column: str) -> None:
    """Our figure is a thick bar, with the paper's as a thin one under it."""
    for position, row in enumerate(rows):
        if column in row.published:
            axes.barh(position + 0.3, row.published[column], 0.16, color=VERMILION)
        if row.figures.get(column):
            mean = float(np.mean(row.figures[column]))
            deviation = seed_deviation(row.figures[column])
            bar = axes.barh(position - 0.1, mean, 0.52, xerr=deviation, color=BLUE, error_kw={"linewidth": 0.8})
            axes.bar_label(bar, fmt="%.1f", padding=3, size=6.5, color=BLUE)
    axes.set_yticks(range(len(rows)), [shortened(row.name, 32) for row in rows])
    label = "latency, ms" if column == "latency_ms" else f"{heading(column)}, cm"
    axes.margins(x=0.25)
    axes.set(xlabel=label, xlim=(0, None), ylim=(len(rows) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=3)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
