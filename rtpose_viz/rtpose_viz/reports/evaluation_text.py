"""An evaluation as plain tables, like the paper's Tables 3 and 4."""

from collections.abc import Mapping, Sequence

from rtpose_core.errors import printable
from rtpose_inference.evaluation.metrics import JOINT_GROUPS, Scores, shown
from rtpose_inference.evaluation.results import Evaluation

COLUMNS = (*JOINT_GROUPS, "MRPE", "MPJPE", "Abs-MPJPE", "precision", "recall", "people")


def report(evaluations: Mapping[str, Evaluation]) -> str:
    """The tables of each model, by its name. Several models are also compared, in a last table."""
    first, *others = evaluations.values()
    if not others:
        return _tables(first)
    parts = [f"== {name} ==\n\n{_tables(evaluation)}" for name, evaluation in evaluations.items()]
    rows = [[name, *_cells(evaluation.overall)] for name, evaluation in evaluations.items()]
    parts += [
        "== Side by side ==",
        _table(["model", *COLUMNS], rows),
        "\n".join([scope(first), *warnings(evaluations)]),
    ]
    return "\n\n".join(parts)


def scope(evaluation: Evaluation) -> str:
    """What was scored, as a sentence."""
    sequences = "1 sequence" if len(evaluation.runs) == 1 else f"{len(evaluation.runs)} sequences"
    return f"Scored on {evaluation.split}: {evaluation.frames:,} frames of {sequences}."


def warnings(evaluations: Mapping[str, Evaluation]) -> list[str]:
    """Every warning once. One that holds for only some of the models starts with their names."""
    names_by_warning: dict[str, list[str]] = {}
    for name, evaluation in evaluations.items():
        for warning in evaluation.warnings():
            names_by_warning.setdefault(warning, []).append(name)
    return [
        warning if len(names) == len(evaluations) else f"{', '.join(names)}: {warning}"
        for warning, names in names_by_warning.items()
    ]


def _tables(evaluation: Evaluation) -> str:
    """A summary, a table for each breakdown of the scores, and the error of each joint."""
    overall = evaluation.overall
    parts = ["\n".join([overall.summary(), *overall.sigma_summary(), scope(evaluation), *evaluation.warnings()])]
    for title, breakdown in evaluation.breakdowns().items():
        rows = [[printable(name), *_cells(scores)] for name, scores in breakdown.items()]
        parts.append(_table([title, *COLUMNS], rows))
    if overall.joint_error_cm:
        rows = [[name, shown(error_cm)] for name, error_cm in overall.joint_error_cm.items()]
        parts.append(_table(["joint", "error"], rows))
    parts.append("Errors are in cm; those of single joints are pelvis-aligned.")
    return "\n\n".join(parts)


def _cells(scores: Scores) -> list[str]:
    errors = [*scores.group_errors_cm(), scores.mrpe_cm, scores.mpjpe_cm, scores.abs_mpjpe_cm]
    return [
        *map(shown, errors),
        shown(scores.precision, 3),
        shown(scores.recall, 3),
        str(scores.matched + scores.missed),
    ]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is aligned to the left, and the others to the right."""
    name_width, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    lines = []
    for name, *cells in (header, *rows):
        numbers = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        lines.append("  ".join([name.ljust(name_width), *numbers]))
    return "\n".join(lines)
