"""A benchmark's tables as Markdown and CSV."""

import csv
import re
import statistics
from pathlib import Path

from rtpose_core.files.outputs import whole
from rtpose_inference.evaluation.benchmark.tables import Report, Row, Table
from rtpose_inference.evaluation.metrics import GATE_M

HEADINGS = {
    "mrpe_cm": "MRPE",
    "mpjpe_cm": "MPJPE",
    "abs_mpjpe_cm": "Abs-MPJPE",
    "mae_cm": "MAE",
    "false_detections": "false",
    "gflop": "GFLOP",
    "latency_ms": "ms",
}
FORMATS = {
    "mae_cm": ".2f",
    "labelled": ",.0f",
    "missed": ",.0f",
    "false_detections": ",.0f",
    "parameters": ",.0f",
    "gflop": ".3g",
}
NOTHING = "-"


def heading(column: str) -> str:
    return HEADINGS.get(column, column.removesuffix("_cm"))


def spread(values: list[float]) -> float | None:
    return statistics.stdev(values) if len(values) > 1 else None


def markdown(report: Report) -> str:
    plan = report.plan
    parts = [
        "# Benchmark" + " on simulated data" * plan.simulated,
        "**This data is simulated. The figures are not accuracy on a real radar.**" * plan.simulated,
        f"Size `{plan.size}`. Every model was trained for {plan.steps:,} steps of {plan.batch} on "
        f"{plan.training_sequences:,} sequences ({plan.training_frames:,} frames), and scored on "
        f"{plan.test_frames:,} other frames, of {plan.test_sequences:,} sequences. {report.split} "
        + (f"Mean ± standard deviation of {report.seeds} seeds." if report.seeds > 1 else "One seed."),
        "Errors are in cm, by the paper's protocol: the best detection of each frame, however far off. Of the labelled "
        f"people, those with no tracked skeleton within {GATE_M} m are missed; other skeletons are false. "
        f"GFLOP and ms are for one frame, from tensor or points to skeletons, on {report.hardware}.",
        "The last column is not ours: it quotes Ho et al., RT-Pose (ECCV 2024), on their real dataset. "
        "The baselines here are re-implementations.",
    ]
    for table in report.tables:
        theirs = " / ".join(map(heading, table.published_columns))
        header = [table.heading, *map(heading, table.columns), f"published in the paper: {theirs}"]
        lines = [header, ["---"] * len(header), *(_cells(table, row) for row in table.rows)]
        parts += [f"## Table {table.number}: {_text(table.title)}", "\n".join(f"| {' | '.join(c)} |" for c in lines)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _cells(table: Table, row: Row) -> list[str]:
    cells = []
    for column in table.columns:
        style, values = FORMATS.get(column, ".1f"), row.figures.get(column, [])
        varies = f" ± {spread(values):{style}}" if len(set(values)) > 1 else ""
        cells.append(f"{statistics.mean(values):{style}}{varies}" if values else NOTHING)
    theirs = " / ".join(f"{row.published[column]:g}" for column in table.published_columns if row.published)
    return [_text(row.name), *cells, theirs or NOTHING]


def _text(name: str) -> str:
    """A dataset's own words must not become markup."""
    return re.sub(r"([\\`*_\[\]<>|&!~#$])", r"\\\1", " ".join(name.split()))


def write_csv(path: Path, table: Table, *, simulated: bool) -> None:
    with whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        ours = [name for column in table.columns for name in (column, f"{column}_sd")]
        writer.writerow([table.heading, "data", *ours, *(f"published_{column}" for column in table.published_columns)])
        for row in table.rows:
            figures = (row.figures.get(column, []) for column in table.columns)
            cells = [value for v in figures for value in (statistics.mean(v) if v else None, spread(v))]
            cells += [row.published.get(column) for column in table.published_columns]
            name = re.sub(r"^(?=\s*[=+\-@])", "'", row.name)  # or a spreadsheet would run it as a formula
            writer.writerow(
                [name, "simulated" if simulated else "real", *(c if c is None else round(c, 4) for c in cells)]
            )
