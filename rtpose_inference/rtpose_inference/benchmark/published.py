"""The figures of Ho et al., RT-Pose (ECCV 2024), Tables 2 to 7. They were measured on the real dataset, in cm."""

from typing import NamedTuple

BASE = "HRRadarPose"
ERRORS = ("mrpe_cm", "mpjpe_cm", "abs_mpjpe_cm")
POSE_ERRORS = ("mpjpe_cm", "abs_mpjpe_cm")


class Comparison(NamedTuple):
    """A table that has one row for each of several models."""

    title: str
    columns: tuple[str, ...]
    figures: dict[str, tuple[float, ...]]
    """For each preset, one figure for each column."""


COMPARISONS = {
    2: Comparison(
        "HRRadarPose and the baselines",
        ERRORS,
        {
            "mm-pose": (102.28, 21.26, 102.7),
            "mmmesh": (62.69, 13.78, 66.24),
            "rf-pose3d": (29.17, 18.43, 38.05),
            BASE: (9.91, 9.93, 14.73),
        },
    ),
    5: Comparison("Without and with Doppler", POSE_ERRORS, {"no-doppler": (11.31, 22.34), BASE: (9.91, 14.73)}),
    6: Comparison("HRNet's block and the paper's", POSE_ERRORS, {"batch-norm": (10.35, 17.59), BASE: (9.93, 14.73)}),
    7: Comparison(
        "RF-Pose3D's head and the paper's", POSE_ERRORS, {"joint-heatmaps": (15.52, 18.08), BASE: (10.24, 17.63)}
    ),
}
BY_ACTION = {
    "wave": (2.95, 3.97, 3.61, 25.65, 3.35, 6.91, 7.97),
    "lift-leg": (6.12, 7.92, 12.24, 8.88, 7.55, 7.06, 10.37),
    "random-pose": (7.78, 11.21, 11.75, 32.12, 7.67, 12.47, 15.12),
    "walk": (4.31, 6.69, 13.52, 15.98, 13.67, 8.93, 16.92),
    "walk-sit": (9.36, 13.03, 13.93, 10.77, 14.11, 9.44, 16.83),
    "walk-wave": (5.74, 10.37, 13.53, 43.16, 12.82, 15.28, 21.22),
}
"""The errors of thorax, head, ankle and wrist, and then `ERRORS`."""
CLEAR = "not occluded"
OCCLUDED = "occluded"
BY_OCCLUSION = {CLEAR: (9.84, 14.52), OCCLUDED: (11.57, 18.55)}
"""The `POSE_ERRORS`."""

_ACTION_WORDS = ("walk", "wav", "leg", "random", "sit")


def paper_action(name: str | None) -> str | None:
    """Our name for one of the paper's six, however a dataset spells it. Other actions keep their names."""
    for action in BY_ACTION:
        if _action_words(action) == _action_words(name or ""):
            return action
    return name


def _action_words(text: str) -> set[str]:
    return {word for word in _ACTION_WORDS if word in text.lower()}


def paper_occlusion(name: str | None) -> str | None:
    """Which row of the paper's Table 4 a dataset's name belongs to. The download calls a clear view "Nothing"."""
    if not name:
        return None
    return CLEAR if name.lower() in ("nothing", "none", "no", "unoccluded") else OCCLUDED
