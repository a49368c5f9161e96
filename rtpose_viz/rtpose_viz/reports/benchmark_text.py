"""A benchmark's tables as Markdown and CSV."""

import csv
import re
import statistics
from pathlib import Path

from rtpose_core.files.outputs import atomic_output
from rtpose_inference.benchmark.tables import Report, Row, Table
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
    """The short name under which a column is shown."""
    return HEADINGS.get(column, column.removesuffix("_cm"))


def seed_deviation(values: list[float]) -> float | None:
    """The standard deviation between seeds, or None if there are fewer than two."""
    return statistics.stdev(values) if len(values) > 1 else None


def markdown(report: Report) -> str:
    """The whole report: how it was measured, and then each table."""
    parts = _introduction(report)
    for table in report.tables:
        parts.append(f"## Table {table.number}: {_escaped(table.title)}")
        parts.append(_markdown_table(table))
    return "\n\n".join(parts) + "\n"


def _introduction(report: Report) -> list[str]:
    plan = report.plan
    if plan.simulated:
        title = [
            "# Benchmark on simulated data",
            "**This data is simulated. The figures are not accuracy on a real radar.**",
        ]
    else:
        title = ["# Benchmark"]
    seeds = f"Mean ± standard deviation of {report.seeds} seeds." if report.seeds > 1 else "One seed."
    setting = (
        f"Size `{plan.size}`. Every model was trained for {plan.steps:,} steps of {plan.batch} on "
        f"{plan.training_sequences:,} sequences ({plan.training_frames:,} frames), and scored on "
        f"{plan.test_frames:,} other frames, of {plan.test_sequences:,} sequences. {report.split} {seeds}"
    )
    protocol = (
        "Errors are in cm, by the paper's protocol: the best detection of each frame, however far off. Of the labelled "
        f"people, those with no tracked skeleton within {GATE_M} m are missed; other skeletons are false. "
        f"GFLOP and ms are for one frame, from tensor or points to skeletons, on {report.hardware}."
    )
    credit = (
        "The last column is not ours: it quotes Ho et al., RT-Pose (ECCV 2024), on their real dataset. "
        "The baselines here are re-implementations."
    )
    return [*title, setting, protocol, credit]


def _markdown_table(table: Table) -> str:
    published = " / ".join(map(heading, table.published_columns))
    header = [table.heading, *map(heading, table.columns), f"published in the paper: {published}"]
    lines = [header, ["---"] * len(header)]
    lines += [_markdown_cells(table, row) for row in table.rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _markdown_cells(table: Table, row: Row) -> list[str]:
    measured = [_mean_and_deviation(column, row.figures.get(column, [])) for column in table.columns]
    published = NOTHING
    if row.published:
        published = " / ".join(f"{row.published[column]:g}" for column in table.published_columns)
    return [_escaped(row.name), *measured, published]


def _mean_and_deviation(column: str, values: list[float]) -> str:
    if not values:
        return NOTHING
    style = FORMATS.get(column, ".1f")
    text = f"{statistics.mean(values):{style}}"
    if len(set(values)) > 1:
        text += f" ± {seed_deviation(values):{style}}"
    return text


def _escaped(name: str) -> str:
    """A dataset's own words must not become markup."""
    return re.sub(r"([\\`*_\[\]<>|&!~#$])", r"\\\1", " ".join(name.split()))


def write_csv(path: Path, table: Table, *, simulated: bool) -> None:
    """One table, with a mean and a standard deviation for each measured column."""
    header = [table.heading, "data"]
    for column in table.columns:
        header += [column, f"{column}_sd"]
    header += [f"published_{column}" for column in table.published_columns]
    data = "simulated" if simulated else "real"
    with atomic_output(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in table.rows:
            name = re.sub(r"^(?=\s*[=+\-@])", "'", row.name)  # or a spreadsheet would run it as a formula
            writer.writerow([name, data, *_csv_numbers(table, row)])


def _csv_numbers(table: Table, row: Row) -> list[float | None]:
    numbers: list[float | None] = []
    for column in table.columns:
        values = row.figures.get(column, [])
        numbers.append(statistics.mean(values) if values else None)
        numbers.append(seed_deviation(values))
    numbers += [row.published.get(column) for column in table.published_columns]
    return [None if number is None else round(number, 4) for number in numbers]
