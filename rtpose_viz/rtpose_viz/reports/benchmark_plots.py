"""A benchmark as one picture: each model's errors and cost, and the errors by action."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from rtpose_inference.benchmark.published import COMPARISONS, ERRORS
from rtpose_inference.benchmark.tables import Report, Row
from rtpose_viz.reports.benchmark_text import heading, seed_deviation
from rtpose_viz.reports.saving import save_figure


def write_plots(path: Path, report: Report) -> None:
    models = _model_rows(report)
    (action_table,) = (table for table in report.tables if table.heading == "action")
    actions = [row for row in action_table.rows if row.figures]

    figure = Figure(figsize=(14, 3 + 0.35 * (len(models) + len(actions))), layout="constrained")
    data = "Simulated data" if report.plan.simulated else "Real data"
    figure.suptitle(f"{data}, size {report.plan.size}, {report.plan.steps:,} steps of {report.plan.batch}")
    halves = figure.add_gridspec(2, height_ratios=[len(models) + 3, len(actions) + 3])
    top = figure.add_subfigure(halves[0])
    bottom = figure.add_subfigure(halves[1])
    _draw_columns(top, models, (*ERRORS, "latency_ms"))
    _draw_columns(bottom, actions, (*ERRORS, "wrist_cm"))
    bottom.suptitle(action_table.title, parse_math=False)
    handles, _ = top.axes[1].get_legend_handles_labels()
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    save_figure(figure, path)


def _model_rows(report: Report) -> list[Row]:
    """Each model's row from the first table that compares it."""
    by_name: dict[str, Row] = {}
    for table in report.tables:
        if table.number in COMPARISONS:
            for row in table.rows:
                by_name.setdefault(row.name, row)
    return list(by_name.values())


def _draw_columns(figure: SubFigure, rows: list[Row], columns: tuple[str, ...]) -> None:
    for axes, column in zip(figure.subplots(1, len(columns), sharey=True), columns, strict=True):
        _draw_bars(axes, rows, column)


def _draw_bars(axes: Axes, rows: list[Row], column: str) -> None:
    positions = np.arange(len(rows))
    by_seed = [row.figures.get(column, [np.nan]) for row in rows]
    means = [np.mean(values) for values in by_seed]
    deviations = [seed_deviation(values) or 0 for values in by_seed]
    axes.barh(positions, means, xerr=deviations, label="measured here, with the seeds' spread")
    published = [row.published.get(column, np.nan) for row in rows]
    axes.plot(published, positions, "D", color="tab:orange", label="published in the paper, on its real data")
    axes.set_yticks(positions, [row.name[:40] for row in rows], parse_math=False)
    title = "latency, ms" if column == "latency_ms" else f"{heading(column)}, cm"
    axes.set(title=title, ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x", alpha=0.3)
