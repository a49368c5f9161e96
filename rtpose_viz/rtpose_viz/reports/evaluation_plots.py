"""An evaluation as one picture: errors by joint and distance, and for each action a path and a pose."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rtpose_core.files.outputs import whole
from rtpose_core.people.skeleton import BONES, Joint
from rtpose_inference.evaluation.evaluate import Evaluation, grouped
from rtpose_inference.evaluation.metrics import Tally

MAX_ACTIONS = 8
STYLES = (("estimate", "tab:red"), ("truth", "tab:blue"))


def write_plots(path: Path, evaluation: Evaluation) -> None:
    longest = {
        action: max(tallies, key=lambda tally: len(tally.pairs))
        for action, tallies in grouped(evaluation.runs, lambda metadata: metadata.action).items()
    }
    shown = [(action, tally) for action, tally in longest.items() if tally.pairs][:MAX_ACTIONS]
    figure = Figure(figsize=(max(11, 2.8 * len(shown)), 10), layout="constrained")
    simulated = any(info.simulated for info, _ in evaluation.runs)
    figure.suptitle(("Simulated data. " if simulated else "") + evaluation.overall.summary())
    rows = figure.add_gridspec(2, height_ratios=[1, 2])
    top, bottom = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
    _draw_errors(top.add_subplot(1, 2, 1), top.add_subplot(1, 2, 2), evaluation)
    for column, (action, tally) in enumerate(shown, start=1):
        plan = bottom.add_subplot(2, len(shown), column)
        plan.set_title(action, parse_math=False)
        _draw_action(plan, bottom.add_subplot(2, len(shown), len(shown) + column, projection="3d"), tally)
        if column == 1:
            plan.legend(markerscale=2)
    with whole(path) as scratch:
        figure.savefig(scratch, dpi=100)


def _draw_errors(joints: Any, distances: Any, evaluation: Evaluation) -> None:
    errors = evaluation.overall.joint_error_cm or {}
    joints.bar([name.replace("_", " ") for name in errors], list(errors.values()))
    joints.set(title="Pelvis-aligned error by joint", ylabel="cm")
    joints.tick_params(axis="x", rotation=60)
    rows = {name: scores for name, scores in evaluation.breakdowns()["distance"].items() if scores.matched}
    for field, label in (("mrpe_cm", "MRPE"), ("mpjpe_cm", "MPJPE"), ("abs_mpjpe_cm", "Abs-MPJPE")):
        distances.plot(list(rows), [getattr(scores, field) for scores in rows.values()], "o-", label=label)
    distances.set(title="Error by distance", ylabel="cm", ylim=(0, None))
    distances.legend()


def _draw_action(plan: Any, pose: Any, tally: Tally) -> None:
    """The pose is the one with the median error, so that it is typical."""
    pairs = np.array(tally.pairs)
    typical = pairs[np.argsort(np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=-1).mean(axis=1))[len(pairs) // 2]]
    for which, (label, colour) in enumerate(STYLES):
        plan.scatter(pairs[:, which, Joint.PELVIS, 1], pairs[:, which, Joint.PELVIS, 0], s=6, color=colour, label=label)
        for bone in typical[which][BONES]:
            pose.plot(*bone.T, color=colour)
    plan.set(xlabel="y, m", ylabel="x, m", aspect="equal", adjustable="datalim")
    plan.invert_xaxis()
    x, y, z = typical[1].mean(axis=0)
    pose.set(xlim=(x - 0.7, x + 0.7), ylim=(y - 0.7, y + 0.7), zlim=(z - 1.1, z + 0.9), box_aspect=(1.4, 1.4, 2))
    pose.locator_params(nbins=3)
    pose.view_init(elev=12, azim=-155)
