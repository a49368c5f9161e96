"""An evaluation as plain tables, like the paper's Tables 3 and 4."""

from collections.abc import Sequence

from rtpose_core.errors import printable
from rtpose_inference.evaluation.evaluate import Evaluation
from rtpose_inference.evaluation.metrics import JOINT_GROUPS, Scores, shown

COLUMNS = (*JOINT_GROUPS, "MRPE", "MPJPE", "Abs-MPJPE", "precision", "recall", "people")


def tables(evaluation: Evaluation) -> str:
    overall = evaluation.overall
    scored = f"Scored on {evaluation.split}: {evaluation.frames:,} frames of {len(evaluation.runs)} sequences."
    parts = ["\n".join([overall.summary(), scored, *evaluation.warnings()])]
    for title, rows in evaluation.breakdowns().items():
        parts.append(_table([(title, *COLUMNS), *((printable(name), *_cells(s)) for name, s in rows.items())]))
    if overall.joint_error_cm:
        parts.append(_table([("joint", "error"), *((name, shown(cm)) for name, cm in overall.joint_error_cm.items())]))
    return "\n\n".join([*parts, "Errors are in cm; those of single joints are pelvis-aligned."])


def _cells(scores: Scores) -> list[str]:
    errors = [*scores.group_errors_cm(), scores.mrpe_cm, scores.mpjpe_cm, scores.abs_mpjpe_cm]
    return [
        *map(shown, errors),
        shown(scores.precision, 3),
        shown(scores.recall, 3),
        str(scores.matched + scores.missed),
    ]


def _table(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
