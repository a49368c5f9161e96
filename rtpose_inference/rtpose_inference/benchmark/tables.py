"""The results of all runs, arranged as the paper's Tables 2 to 7."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rtpose_inference.evaluation.benchmark import published
from rtpose_inference.evaluation.benchmark.costs import Costs
from rtpose_inference.evaluation.benchmark.folder import Outcome, Plan, Result
from rtpose_inference.evaluation.benchmark.published import BASE, COMPARISONS, ERRORS
from rtpose_inference.evaluation.metrics import JOINT_GROUPS

CONSTANT = "constant mean pose and position"
JOINTS = tuple(f"{group}_cm" for group in JOINT_GROUPS)
MAE = "mae_cm"
COUNTS = ("labelled", "missed", "false_detections")


class Row(NamedTuple):
    name: str
    figures: Mapping[str, list[float]]
    """By column: one for each seed that has it."""
    published: Mapping[str, float]


class Table(NamedTuple):
    number: int
    title: str
    heading: str
    columns: tuple[str, ...]
    published_columns: tuple[str, ...]
    rows: list[Row]


class Report(NamedTuple):
    plan: Plan
    seeds: int
    hardware: str
    split: str
    """How the sequences were split, and whether that is the paper's way, in sentences."""
    tables: list[Table]


def tables(
    size: str, results: Mapping[str, list[Result]], costs: Mapping[str, Costs], constant: Outcome
) -> list[Table]:
    """`size` is also HRRadarPose's preset. Users' own presets join Table 2."""
    known = {name for comparison in COMPARISONS.values() for name in comparison.figures} | {size}
    arranged = []
    for number, (title, figures) in COMPARISONS.items():
        theirs = {size if name == BASE else name: values for name, values in figures.items()}
        rows, names = [], [name for name in theirs if name in results]
        if number == min(COMPARISONS):
            rows, names = [_row(CONSTANT, [constant], ())], names + [name for name in results if name not in known]
        for name in names:
            row = _row(_shown(name, size), [result.overall for result in results[name]], theirs.get(name, ()))
            rows.append(row._replace(figures={**row.figures, **{k: [v] for k, v in costs[name]._asdict().items()}}))
        columns = *ERRORS, MAE, *COUNTS, *Costs._fields
        arranged.append(Table(number, title, "model", columns, ERRORS[-len(figures[BASE]) :], rows))

    subject = size if size in results else next(iter(results))

    def breakdown(part: Callable[[Result], dict[str, Outcome]], theirs: Mapping[str, tuple[float, ...]]) -> list[Row]:
        groups = [part(result) for result in results[subject]]
        return [
            _row(name, [group[name] for group in groups if name in group], theirs.get(name, ()) * (subject == size))
            for name in dict.fromkeys([*theirs, *groups[0]])
        ]

    by_action = breakdown(lambda result: result.by_action, published.BY_ACTION)
    by_occlusion = breakdown(lambda result: result.by_occlusion, published.BY_OCCLUSION)
    name = _shown(subject, size)
    arranged += [
        Table(3, f"{name} by action", "action", (*JOINTS, *ERRORS, *COUNTS), (*JOINTS, *ERRORS), by_action),
        Table(4, f"{name} by occlusion", "view", (*ERRORS, *COUNTS), ERRORS[1:], by_occlusion),
    ]
    return sorted(arranged, key=lambda table: table.number)


def _shown(preset: str, size: str) -> str:
    return f"{BASE} ({size})" if preset == size else preset


def _row(name: str, outcomes: Sequence[Outcome], theirs: tuple[float, ...]) -> Row:
    figures: dict[str, list[float]] = {}
    for outcome in outcomes:
        errors, found = outcome.errors, outcome.detection
        values = [*errors.group_errors_cm(), *(getattr(errors, column) for column in (*ERRORS, MAE))]
        values += [found.matched + found.missed, found.missed, found.false_detections]
        for column, value in zip((*JOINTS, *ERRORS, MAE, *COUNTS), values, strict=True):
            if value is not None:
                figures.setdefault(column, []).append(value)
    return Row(name, figures, dict(zip(reversed((*JOINTS, *ERRORS)), reversed(theirs), strict=False)))
