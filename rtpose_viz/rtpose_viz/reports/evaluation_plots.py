"""The scores of one model or several as one figure, with the models side by side in each panel."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from rtpose_core.people.skeleton import Joint
from rtpose_inference.evaluation.metrics import GATE_M, Scores
from rtpose_inference.evaluation.results import Evaluation
from rtpose_viz.reports import evaluation_examples
from rtpose_viz.reports.evaluation_text import scope, warnings
from rtpose_viz.reports.saving import save_figure
from rtpose_viz.reports.style import COLOURS, FAINT_INK, GREY, INK, add_legend, in_style, shortened, titled_figure

ROW_HEIGHT_IN = 1.85
LEGEND_HEIGHT_IN = 0.3
NAME_LETTERS = 36
MAX_ACTION_BARS = 16
JOINTS = (
    "head", "thorax", "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
    "left_hip", "right_hip", "left_knee", "right_knee", "left_ankle", "right_ankle",
)  # fmt: skip
"""From the head down. The pelvis is left out, since its aligned error is zero by definition."""


class _Model(NamedTuple):
    """One model's results. They are slow to work out, so it is done once."""

    colour: str
    evaluation: Evaluation
    overall: Scores
    by_action: dict[str, Scores]
    by_distance: dict[str, Scores]


class _Panel(NamedTuple):
    title: str
    draw: Callable[[Axes, Sequence[_Model]], None]
    width: float


@in_style
def write_plots(path: Path, evaluations: Mapping[str, Evaluation]) -> None:
    """The evaluations are of the same frames, and the keys are the models' names."""
    models = []
    for index, evaluation in enumerate(evaluations.values()):
        tables = evaluation.breakdowns()
        colour = COLOURS[index % len(COLOURS)]
        models.append(_Model(colour, evaluation, evaluation.overall, tables["action"], tables["distance"]))
    rows = _rows_of_panels(models)
    examples = evaluation_examples.choose(list(evaluations.values()))
    heights_in = [ROW_HEIGHT_IN] * len(rows) + evaluation_examples.row_heights_in(examples)

    names = [shortened(name, NAME_LETTERS) for name in evaluations]
    title = f"Pose errors of the model {names[0]}"
    if len(names) > 1:
        title = f"Pose errors of the models {', '.join(names[:-1])} and {names[-1]}"
    figure = titled_figure(title, _notes(evaluations), sum(heights_in) + LEGEND_HEIGHT_IN)
    parts = figure.subfigures(len(heights_in), height_ratios=heights_in, squeeze=False)[:, 0].tolist()
    letters = (f"({letter})" for letter in ascii_lowercase)
    for part, panels in zip(parts, rows, strict=False):
        (row,) = part.subplots(1, len(panels), width_ratios=[panel.width for panel in panels], squeeze=False)
        for axes, panel in zip(row, panels, strict=True):
            axes.set_title(f"{next(letters)} {panel.title}")
            panel.draw(axes, models)
    evaluation_examples.draw(parts[len(rows) :], examples, [model.colour for model in models], letters)
    _add_key(figure, models, names, with_examples=bool(examples))
    save_figure(figure, path)


def _notes(evaluations: Mapping[str, Evaluation]) -> list[str]:
    first, *_ = evaluations.values()
    if first.paper_protocol:
        protocol = "Errors are those of each frame's best detection, however far off, as in the RT-Pose paper."
    else:
        protocol = f"Errors are those of people found within {GATE_M:g} m."
    return [
        f"{scope(first)} {protocol}",
        "MRPE is the error of the pelvis, MPJPE that of the joints around the pelvis, and Abs-MPJPE that in the room.",
        *warnings(evaluations),
    ]


def _rows_of_panels(models: Sequence[_Model]) -> list[list[_Panel]]:
    """A panel that would compare nothing is left out."""
    found = _Panel("Finding people", _draw_detection, 2)
    if not any(model.overall.matched for model in models):
        return [[found._replace(title="Finding people: nobody was matched, so there are no errors to show")]]
    overall = [
        _Panel("Mean errors", _draw_means, 3),
        _Panel("Share of joints within an error", _draw_shares_within, 3),
        found,
    ]
    details = [_Panel("Error of each joint, around the pelvis", _draw_joints, 2)]
    if len(_scored_groups([model.by_distance for model in models])) > 1:
        details.append(_Panel("Error by distance", _draw_distances, 1))
    rows = [overall, details]
    actions = _scored_groups([model.by_action for model in models])
    if len(actions) > MAX_ACTION_BARS:
        rows.append([_Panel(f"Error by action: the first {MAX_ACTION_BARS} of {len(actions)}", _draw_actions, 1)])
    elif len(actions) > 1:
        rows.append([_Panel("Error by action", _draw_actions, 1)])
    return rows


def _scored_groups(tables: Sequence[Mapping[str, Scores]]) -> list[str]:
    """The groups in which any model matched someone. Sorting also puts the spans of distance in order."""
    return sorted({name for table in tables for name, scores in table.items() if scores.matched})


def _draw_bars(
    axes: Axes, models: Sequence[_Model], labels: Sequence[str], values: Callable[[_Model], Sequence[float | None]]
) -> None:
    """A group of bars for each label, with one bar for each model. Where there is room, they carry their values."""
    width = min(0.8 / len(models), 0.55)
    panel_in = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    has_room = width * panel_in / len(labels) > 0.13
    for index, model in enumerate(models):
        heights = np.array(values(model), float)
        is_known = np.isfinite(heights)
        places = np.flatnonzero(is_known) + width * (index - (len(models) - 1) / 2)
        bars = axes.bar(places, heights[is_known], 0.92 * width, color=model.colour)
        if has_room:
            texts = [f"{height:.1f}".replace("100.0", "100") for height in heights[is_known]]
            axes.bar_label(bars, texts, padding=1.5, size=6)
    axes.set_xticks(range(len(labels)), labels)
    axes.set_xlim(-0.55, len(labels) - 0.45)
    axes.margins(y=0.12)
    axes.tick_params(axis="x", length=0)
    axes.grid(axis="x", visible=False)


def _draw_means(axes: Axes, models: Sequence[_Model]) -> None:
    def errors_cm(model: _Model) -> list[float | None]:
        return [model.overall.mrpe_cm, model.overall.mpjpe_cm, model.overall.abs_mpjpe_cm]

    _draw_bars(axes, models, ["MRPE", "MPJPE", "Abs-MPJPE"], errors_cm)
    # Each model has its own mean pose, of the people whom it found. The line is that of the one which found most.
    mean_pose_cm = max(models, key=lambda model: model.overall.matched).overall.mean_pose_mpjpe_cm or 0
    axes.hlines(mean_pose_cm, 0.55, 1.45, color=INK, linestyle="--", linewidth=0.9)
    axes.set_ylabel("error, cm")


def _draw_detection(axes: Axes, models: Sequence[_Model]) -> None:
    def shares(model: _Model) -> list[float | None]:
        return [None if share is None else 100 * share for share in (model.overall.precision, model.overall.recall)]

    _draw_bars(axes, models, ["precision", "recall"], shares)
    axes.set(ylabel="people, %", ylim=(0, 112), yticks=range(0, 101, 25))


def _draw_shares_within(axes: Axes, models: Sequence[_Model]) -> None:
    shares = np.linspace(0, 100, 201)
    ends_cm = [1.0]
    for model in models:
        pairs = np.array([pair for _, tally in model.evaluation.runs for pair in tally.pairs])
        if len(pairs) > 0:
            offsets_m = pairs[:, 0] - pairs[:, 1]
            aligned_m = np.delete(offsets_m - offsets_m[:, Joint.PELVIS, None], Joint.PELVIS, axis=1)
            errors_cm = np.percentile(100 * np.linalg.norm(aligned_m, axis=-1), shares)
            axes.plot(errors_cm, shares, color=model.colour)
            ends_cm.append(errors_cm[-3])
    axes.set(xlabel="error around the pelvis, cm", ylabel="joints, %", xlim=(0, max(ends_cm)), ylim=(0, 102))


def _draw_joints(axes: Axes, models: Sequence[_Model]) -> None:
    def errors_cm(model: _Model) -> list[float | None]:
        return [(model.overall.joint_error_cm or {}).get(joint) for joint in JOINTS]

    _draw_bars(axes, models, [joint.replace("_", " ") for joint in JOINTS], errors_cm)
    for label in axes.get_xticklabels():
        label.set(rotation=35, ha="right", rotation_mode="anchor")
    axes.set_ylabel("error, cm")


def _draw_distances(axes: Axes, models: Sequence[_Model]) -> None:
    spans = _scored_groups([model.by_distance for model in models])
    for model in models:
        rows = [model.by_distance.get(span) for span in spans]
        axes.plot(np.array([row and row.mpjpe_cm for row in rows], float), "o-", color=model.colour)
        axes.plot(np.array([row and row.mrpe_cm for row in rows], float), "s:", color=model.colour, mfc="white")
    axes.set_xticks(range(len(spans)), [span.removesuffix(" m").replace("-", "\N{EN DASH}") for span in spans])
    axes.set(xlabel="distance, m", ylabel="error, cm", xlim=(-0.3, len(spans) - 0.7), ylim=(0, 1.3 * axes.dataLim.y1))
    styles = [Line2D([], [], color=FAINT_INK, marker="o"), Line2D([], [], color=FAINT_INK, marker="s", ls=":", mfc="w")]
    axes.legend(styles, ["MPJPE", "MRPE"], loc="upper left", ncols=2, borderaxespad=0, columnspacing=1, frameon=False)


def _draw_actions(axes: Axes, models: Sequence[_Model]) -> None:
    actions = _scored_groups([model.by_action for model in models])[:MAX_ACTION_BARS]

    def errors_cm(model: _Model) -> list[float | None]:
        return [model.by_action[action].mpjpe_cm for action in actions]

    letters = 115 // len(actions)
    _draw_bars(axes, models, [textwrap.fill(shortened(action, 30), letters) for action in actions], errors_cm)
    axes.set_ylabel("MPJPE, cm")


def _add_key(figure: Figure, models: Sequence[_Model], names: Sequence[str], *, with_examples: bool) -> None:
    handles: list[Artist] = [Patch(color=model.colour) for model in models]
    labels = list(names)
    if with_examples:
        handles += [Line2D([], [], color=GREY, linewidth=4), Line2D([], [], color=INK, linestyle="--", linewidth=0.9)]
        labels += ["truth", "MPJPE of a constant mean pose"]
    add_legend(figure, handles, labels, columns=4 if sum(map(len, labels)) < 90 else 2)
