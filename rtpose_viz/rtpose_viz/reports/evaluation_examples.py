"""The foot of an evaluation's figure: for each action, where a person went, and a typical pose."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.patches import Circle

from rtpose_core.people.body import Joints, facing_axes
from rtpose_core.people.skeleton import BONES, Joint
from rtpose_core.rig.transforms import transformed
from rtpose_inference.evaluation.results import Evaluation, grouped
from rtpose_viz.reports.style import GREY, add_heading, shortened

MAX_ACTIONS = 6
MOST_IN_ONE_ROW = 2
"""So few examples have their paths and their poses in one row. More get a row for each."""
HEAD_RADIUS_M = 0.09
LEAST_PATH_SPAN_M = 1.1
UP = np.array([0.0, 0, 1])
AHEAD, ACROSS = range(2)
"""The level axes of a body."""

Pairs = Float64[np.ndarray, "pair estimate_truth=2 15 3"]


class Example(NamedTuple):
    """One sequence, in level axes on the floor under the radar."""

    action: str
    pairs_by_model: list[Pairs]


def choose(evaluations: Sequence[Evaluation]) -> list[Example]:
    """For each action, the sequence in which the most people were found. Of many actions, some from all through."""
    runs_by_model = [evaluation.runs for evaluation in evaluations]
    infos = [info for info, _ in runs_by_model[0]]
    found = [sum(len(runs[index][1].pairs) for runs in runs_by_model) for index in range(len(infos))]
    with_people = [(info, index) for index, info in enumerate(infos) if found[index]]
    actions = list(grouped(with_people, lambda metadata: metadata.action).items())
    examples = []
    for place in np.linspace(0, len(actions) - 1, min(len(actions), MAX_ACTIONS)):
        action, indices = actions[round(place)]
        index = max(indices, key=found.__getitem__)
        to_floor = infos[index].radar.mount.to_floor
        pairs = [np.reshape(runs[index][1].pairs, (-1, 2, len(Joint), 3)) for runs in runs_by_model]
        examples.append(Example(action, [transformed(to_floor, model_pairs) for model_pairs in pairs]))
    return examples


def row_heights_in(examples: Sequence[Example]) -> list[float]:
    if not examples:
        return []
    return [2.3] if len(examples) <= MOST_IN_ONE_ROW else [1.8, 2.15]


def draw(
    rows: Sequence[SubFigure], examples: Sequence[Example], colours: Sequence[str], letters: Iterator[str]
) -> None:
    """`rows` have the heights of `row_heights_in`, and `letters` label the panels."""
    if not examples:
        return
    paths_part, poses_part = rows if len(rows) == 2 else rows[0].subfigures(1, 2, squeeze=False).flat
    add_heading(paths_part, f"{next(letters)} The pelvis, from above")
    add_heading(poses_part, f"{next(letters)} The pose with the median error")
    (path_axes,) = paths_part.subplots(1, len(examples), squeeze=False)
    for axes, example in zip(path_axes, examples, strict=True):
        _draw_paths(axes, example, colours)
    poses = [(example, ACROSS) for example in examples]
    if len(examples) == 1:  # there is room for the view from the side too
        poses.append((examples[0], AHEAD))
    for axes, (example, body_axis) in zip(poses_part.subplots(1, len(poses), sharey=True), poses, strict=True):
        _draw_typical_pose(axes, example, colours, body_axis)
    path_axes[0].set_ylabel("forward, m")
    poses_part.axes[0].set_ylabel("height, m")


def _name_action(axes: Axes, example: Example) -> None:
    axes.set_title(textwrap.fill(shortened(example.action, 34), 18), loc="center", size=7, weight="normal")


def _draw_paths(axes: Axes, example: Example, colours: Sequence[str]) -> None:
    """The dots are many, so even a PDF holds them as a picture."""
    pelvises_m = np.concatenate(example.pairs_by_model)[:, :, Joint.PELVIS, :2]
    truth_x, truth_y = pelvises_m[:, 1].T
    axes.plot(truth_y, truth_x, "o", color=GREY, markersize=4, markeredgewidth=0, rasterized=True)
    for pairs, colour in zip(example.pairs_by_model, colours, strict=True):
        x, y = pairs[:, 0, Joint.PELVIS, :2].T
        axes.plot(y, x, "o", color=colour, markersize=1.5, markeredgewidth=0, rasterized=True)
    middle_m = np.array([truth_y.mean(), truth_x.mean()])
    axes.update_datalim([middle_m - LEAST_PATH_SPAN_M / 2, middle_m + LEAST_PATH_SPAN_M / 2])
    axes.set(xlabel="left, m", aspect="equal", adjustable="datalim")
    axes.invert_xaxis()
    _name_action(axes, example)
    axes.locator_params(steps=[1, 2, 5, 10])


def _draw_typical_pose(axes: Axes, example: Example, colours: Sequence[str], body_axis: int) -> None:
    """`body_axis` runs to the right in the plot. The pelvises are aligned, as they are for MPJPE."""
    truth, estimates = _typical_pose(example)
    to_view = np.array([facing_axes(truth, UP)[:, body_axis], UP])
    pelvis_m = np.array([0, truth[Joint.PELVIS, 2]])

    def flat(joints: Joints) -> Float64[np.ndarray, "15 2"]:
        return (joints - joints[Joint.PELVIS]) @ to_view.T + pelvis_m

    axes.plot(*flat(truth)[BONES].T, color=GREY, linewidth=4, solid_capstyle="round")
    axes.add_patch(Circle(flat(truth)[Joint.HEAD].tolist(), HEAD_RADIUS_M, color=GREY, zorder=2))
    widths = [0.9 + 0.6 * later for later in reversed(range(len(colours)))]  # so that no model hides another
    for estimate, colour, width in zip(estimates, colours, widths, strict=True):
        if estimate is not None:
            axes.plot(*flat(estimate)[BONES].T, color=colour, linewidth=width, solid_capstyle="round")
            head_m = flat(estimate)[Joint.HEAD].tolist()
            axes.add_patch(Circle(head_m, HEAD_RADIUS_M, fill=False, color=colour, linewidth=width, zorder=3))
    axes.update_datalim([(-0.7, 0), (0.7, 1.9)])
    axes.set(xlabel="across, m" if body_axis == ACROSS else "ahead, m", aspect="equal", adjustable="datalim")
    axes.set_xticks([-0.5, 0, 0.5], ["\N{MINUS SIGN}0.5", "0", "0.5"])
    _name_action(axes, example)


def _typical_pose(example: Example) -> tuple[Joints, list[Joints | None]]:
    """A true pose, and each model's estimate of it. Of those that most models found, it has the median error."""
    truths = {}
    estimates: dict[bytes, dict[int, Joints]] = {}
    for model, pairs in enumerate(example.pairs_by_model):
        for estimate, truth in pairs:
            truths[truth.tobytes()] = truth
            estimates.setdefault(truth.tobytes(), {})[model] = estimate

    def error_m(key: bytes) -> float:
        offsets_m = np.array(list(estimates[key].values())) - truths[key]
        return float(np.linalg.norm(offsets_m - offsets_m[:, Joint.PELVIS, None], axis=-1).mean())

    most_models = max(map(len, estimates.values()))
    candidates = sorted((key for key in truths if len(estimates[key]) == most_models), key=error_m)
    typical = candidates[len(candidates) // 2]
    return truths[typical], [estimates[typical].get(model) for model in range(len(example.pairs_by_model))]
