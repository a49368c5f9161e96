"""An evaluation as one picture: errors by joint and distance, and for each action a path and a pose."""

from pathlib import Path

import numpy as np
from jaxtyping import Float64
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d import Axes3D

from rtpose_core.people.skeleton import BONES, Joint
from rtpose_inference.evaluation.metrics import Tally
from rtpose_inference.evaluation.results import Evaluation, grouped
from rtpose_viz.reports.saving import save_figure

MAX_ACTIONS = 8
ESTIMATE_COLOUR = "tab:red"
TRUTH_COLOUR = "tab:blue"

Poses = Float64[np.ndarray, "pose 15 3"]


def write_plots(path: Path, evaluation: Evaluation) -> None:
    examples = _examples_by_action(evaluation)
    figure = Figure(figsize=(max(11, 2.8 * len(examples)), 10), layout="constrained")
    title = evaluation.overall.summary()
    if any(info.simulated for info, _ in evaluation.runs):
        title = f"Simulated data. {title}"
    figure.suptitle(title)
    halves = figure.add_gridspec(2, height_ratios=[1, 2])
    top = figure.add_subfigure(halves[0])
    bottom = figure.add_subfigure(halves[1])
    _draw_errors_by_joint(top.add_subplot(1, 2, 1), evaluation)
    _draw_errors_by_distance(top.add_subplot(1, 2, 2), evaluation)

    columns = len(examples)
    for column, (action, tally) in enumerate(examples, start=1):
        estimates, truths = np.array(tally.pairs).swapaxes(0, 1)
        plan = bottom.add_subplot(2, columns, column)
        plan.set_title(action, parse_math=False)
        _draw_paths(plan, estimates, truths)
        if column == 1:
            plan.legend(markerscale=2)
        _draw_typical_pose(bottom.add_subplot(2, columns, columns + column, projection="3d"), estimates, truths)
    save_figure(figure, path)


def _examples_by_action(evaluation: Evaluation) -> list[tuple[str, Tally]]:
    """For each action, the sequence in which the most people were found."""
    examples = []
    for action, tallies in grouped(evaluation.runs, lambda metadata: metadata.action).items():
        longest = max(tallies, key=lambda tally: len(tally.pairs))
        if longest.pairs:
            examples.append((action, longest))
    return examples[:MAX_ACTIONS]


def _draw_errors_by_joint(axes: Axes, evaluation: Evaluation) -> None:
    errors_cm = evaluation.overall.joint_error_cm or {}
    axes.bar([name.replace("_", " ") for name in errors_cm], list(errors_cm.values()))
    axes.set(title="Pelvis-aligned error by joint", ylabel="cm")
    axes.tick_params(axis="x", rotation=60)


def _draw_errors_by_distance(axes: Axes, evaluation: Evaluation) -> None:
    by_distance = {name: scores for name, scores in evaluation.breakdowns()["distance"].items() if scores.matched}
    curves = {
        "MRPE": [scores.mrpe_cm for scores in by_distance.values()],
        "MPJPE": [scores.mpjpe_cm for scores in by_distance.values()],
        "Abs-MPJPE": [scores.abs_mpjpe_cm for scores in by_distance.values()],
    }
    for label, errors_cm in curves.items():
        axes.plot(list(by_distance), np.array(errors_cm, float), "o-", label=label)
    axes.set(title="Error by distance", ylabel="cm", ylim=(0, None))
    axes.legend()


def _draw_paths(axes: Axes, estimates: Poses, truths: Poses) -> None:
    """The pelvis, from above."""
    for poses, label, colour in ((estimates, "estimate", ESTIMATE_COLOUR), (truths, "truth", TRUTH_COLOUR)):
        axes.scatter(poses[:, Joint.PELVIS, 1], poses[:, Joint.PELVIS, 0], s=6, color=colour, label=label)
    axes.set(xlabel="y, m", ylabel="x, m", aspect="equal", adjustable="datalim")
    axes.invert_xaxis()


def _draw_typical_pose(axes: Axes3D, estimates: Poses, truths: Poses) -> None:
    """The pose with the median error."""
    errors_m = np.linalg.norm(estimates - truths, axis=-1).mean(axis=1)
    typical = np.argsort(errors_m)[len(errors_m) // 2]
    for pose, colour in ((estimates[typical], ESTIMATE_COLOUR), (truths[typical], TRUTH_COLOUR)):
        for bone in pose[BONES]:
            axes.plot(*bone.T, color=colour)
    x, y, z = truths[typical].mean(axis=0)
    axes.set(xlim=(x - 0.7, x + 0.7), ylim=(y - 0.7, y + 0.7), zlim=(z - 1.1, z + 0.9), box_aspect=(1.4, 1.4, 2))
    axes.locator_params(nbins=3)
    axes.view_init(elev=12, azim=-155)
