"""A benchmark as one picture: each model's errors and cost, and the errors by action."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rtpose_core.files.outputs import whole
from rtpose_inference.evaluation.benchmark.published import COMPARISONS, ERRORS
from rtpose_inference.evaluation.benchmark.tables import Report, Row
from rtpose_viz.reports.benchmark_text import heading, spread


def write_plots(path: Path, report: Report) -> None:
    models: dict[str, Row] = {}
    for table in report.tables:
        models |= {row.name: row for row in table.rows if table.number in COMPARISONS and row.name not in models}
    (by_action,) = (table for table in report.tables if table.heading == "action")
    actions = [row for row in by_action.rows if row.figures]
    figure = Figure(figsize=(14, 3 + 0.35 * (len(models) + len(actions))), layout="constrained")
    data = "Simulated data" if report.plan.simulated else "Real data"
    figure.suptitle(f"{data}, size {report.plan.size}, {report.plan.steps:,} steps of {report.plan.batch}")
    halves: Any = figure.subfigures(2, height_ratios=[len(models) + 3, len(actions) + 3])
    for half, rows, last in zip(halves, ([*models.values()], actions), ("latency_ms", "wrist_cm"), strict=True):
        for axes, column in zip(half.subplots(1, 4, sharey=True), (*ERRORS, last), strict=True):
            _draw_bars(axes, rows, column)
    halves[1].suptitle(by_action.title, parse_math=False)
    figure.legend(handles=halves[0].axes[1].get_legend_handles_labels()[0], loc="outside lower center", ncols=2)
    with whole(path) as scratch:
        figure.savefig(scratch, dpi=100)


def _draw_bars(axes: Any, rows: list[Row], column: str) -> None:
    ours, places = [row.figures.get(column, [np.nan]) for row in rows], np.arange(len(rows))
    spreads = [spread(values) or 0 for values in ours]
    axes.barh(places, [np.mean(values) for values in ours], xerr=spreads, label="measured here, with the seeds' spread")
    theirs = [row.published.get(column, np.nan) for row in rows]
    axes.plot(theirs, places, "D", color="tab:orange", label="published in the paper, on its real data")
    axes.set_yticks(places, [row.name[:40] for row in rows], parse_math=False)
    axes.set(title="latency, ms" if column == "latency_ms" else f"{heading(column)}, cm", ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x", alpha=0.3)
