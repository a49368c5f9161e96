"""The results of all runs, arranged as the paper's Tables 2 to 7."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rtpose_inference.benchmark.costs import Costs
from rtpose_inference.benchmark.folder import Outcome, Plan, Result
from rtpose_inference.benchmark.published import BASE, BY_ACTION, BY_OCCLUSION, COMPARISONS, ERRORS, POSE_ERRORS
from rtpose_inference.evaluation.metrics import JOINT_GROUPS

CONSTANT = "constant mean pose and position"
MAIN_TABLE = 2
JOINTS = tuple(f"{group}_cm" for group in JOINT_GROUPS)
COUNTS = ("labelled", "missed", "false_detections")
MODEL_COLUMNS = (*ERRORS, "mae_cm", *COUNTS, *Costs._fields)

Results = Mapping[str, list[Result]]
"""For each preset, the result of each seed."""


class Row(NamedTuple):
    """One model, action or view."""

    name: str
    figures: Mapping[str, list[float]]
    """For each column, our figure from each seed that has one."""
    published: Mapping[str, float]
    """For each column, the paper's figure."""


class Table(NamedTuple):
    """One of the paper's tables, with our figures and the paper's."""

    number: int
    title: str
    heading: str
    """The heading above the rows' names."""
    columns: tuple[str, ...]
    published_columns: tuple[str, ...]
    rows: list[Row]


class Report(NamedTuple):
    """Everything that a benchmark's files show."""

    plan: Plan
    seeds: int
    hardware: str
    split: str
    """How the sequences were split, and whether that is the paper's way, in sentences."""
    tables: list[Table]


def arrange_tables(size: str, results: Results, costs: Mapping[str, Costs], constant: Outcome) -> list[Table]:
    """HRRadarPose's own preset has the name of the size. `constant` is the outcome of the constant answer."""
    comparisons = [_comparison(number, size, results, costs, constant) for number in COMPARISONS]
    return sorted([*comparisons, *_breakdowns(size, results)], key=lambda table: table.number)


def _comparison(number: int, size: str, results: Results, costs: Mapping[str, Costs], constant: Outcome) -> Table:
    """The main table also gets the constant answer, and every preset that the paper does not have."""
    comparison = COMPARISONS[number]
    published = {size if name == BASE else name: figures for name, figures in comparison.figures.items()}
    presets = [preset for preset in published if preset in results]
    rows = []
    if number == MAIN_TABLE:
        rows.append(Row(CONSTANT, _figures([constant]), {}))
        presets += [preset for preset in results if preset != size and not _is_in_paper(preset)]
    for preset in presets:
        figures = _figures([result.overall for result in results[preset]])
        figures |= {column: [cost] for column, cost in costs[preset]._asdict().items()}
        rows.append(Row(_model_name(preset, size), figures, _by_column(comparison.columns, published.get(preset))))
    return Table(number, comparison.title, "model", MODEL_COLUMNS, comparison.columns, rows)


def _is_in_paper(preset: str) -> bool:
    return any(preset in comparison.figures for comparison in COMPARISONS.values())


def _breakdowns(size: str, results: Results) -> list[Table]:
    """Tables 3 and 4 are about HRRadarPose. If it was not run, they show the first preset, without the paper's."""
    preset = size if size in results else next(iter(results))
    name = _model_name(preset, size)
    action_columns = (*JOINTS, *ERRORS)
    by_action = _group_rows([result.by_action for result in results[preset]], action_columns, BY_ACTION)
    by_occlusion = _group_rows([result.by_occlusion for result in results[preset]], POSE_ERRORS, BY_OCCLUSION)
    if preset != size:
        by_action = [row._replace(published={}) for row in by_action]
        by_occlusion = [row._replace(published={}) for row in by_occlusion]
    return [
        Table(3, f"{name} by action", "action", (*action_columns, *COUNTS), action_columns, by_action),
        Table(4, f"{name} by occlusion", "view", (*ERRORS, *COUNTS), POSE_ERRORS, by_occlusion),
    ]


def _group_rows(
    seeds: Sequence[Mapping[str, Outcome]], columns: tuple[str, ...], published: Mapping[str, tuple[float, ...]]
) -> list[Row]:
    """One row for each of the paper's groups, and then for each other group that the data has."""
    names = [*published, *(name for name in seeds[0] if name not in published)]
    rows = []
    for name in names:
        outcomes = [groups[name] for groups in seeds if name in groups]
        rows.append(Row(name, _figures(outcomes), _by_column(columns, published.get(name))))
    return rows


def _model_name(preset: str, size: str) -> str:
    return f"{BASE} ({size})" if preset == size else preset


def _by_column(columns: tuple[str, ...], figures: tuple[float, ...] | None) -> dict[str, float]:
    return dict(zip(columns, figures, strict=True)) if figures else {}


def _figures(outcomes: Sequence[Outcome]) -> dict[str, list[float]]:
    figures: dict[str, list[float]] = {}
    for outcome in outcomes:
        errors = outcome.errors
        detection = outcome.detection
        values = dict(zip(JOINTS, errors.group_errors_cm(), strict=True)) | {
            "mrpe_cm": errors.mrpe_cm,
            "mpjpe_cm": errors.mpjpe_cm,
            "abs_mpjpe_cm": errors.abs_mpjpe_cm,
            "mae_cm": errors.mae_cm,
            "labelled": detection.matched + detection.missed,
            "missed": detection.missed,
            "false_detections": detection.false_detections,
        }
        for column, value in values.items():
            if value is not None:
                figures.setdefault(column, []).append(value)
    return figures
