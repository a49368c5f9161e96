"""What every reader of a radar's own points checks, and what it says when something is missing."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Float

from rtpose_core.errors import InputError
from rtpose_core.rig.transforms import MAX_PLACE_M

DEFAULT_SNR_DB = 15.0
NO_STRENGTH = f"it gives no strength for its points, so each gets an snr_db of {DEFAULT_SNR_DB:g}"
NO_ELEVATION = "its points have no elevation (z is always 0), so they show where people are, but not their poses"
MAX_MEDIAN_RANGE_M = 100.0
"""Even a car's radar finds most of its points nearer than this."""
POINTS_TO_JUDGE_AXES = 50


def no_velocity(origin: object, found: Iterable[str]) -> InputError:
    """The error for points that have only the `found` fields."""
    return InputError(
        f"{origin} has no velocity, only {', '.join(found) or 'nothing'}. People are told from furniture by their "
        "Doppler, so supply each point's radial velocity in m/s, positive when receding"
    )


def has_elevation(table: Float[np.ndarray, "point 5"]) -> bool:
    """Whether any point has a z other than 0. A radar that found no points is assumed to measure elevation."""
    return len(table) == 0 or bool(table[:, 2].any())


def check_points(table: Float[np.ndarray, "point 5"], origin: object) -> None:
    """Refuse points that cannot be in metres and in our axes. The check is more reliable with many frames' points."""
    if len(table) == 0:
        return
    if not (np.abs(table) <= MAX_PLACE_M).all():
        raise InputError(f"{origin}: a point is NaN, infinite or huge")
    median_range = float(np.median(np.linalg.norm(table[:, :3], axis=1)))
    if median_range > MAX_MEDIAN_RANGE_M:
        raise InputError(
            f"{origin}: half of its points are over {median_range:,.0f} away, which looks like millimetres or "
            "centimetres; x, y and z must be in metres"
        )
    share_behind = np.mean(table[:, 0] < 0)
    share_to_the_right = np.mean(table[:, 1] < 0)
    if len(table) >= POINTS_TO_JUDGE_AXES and share_behind > 0.2 and share_to_the_right < 0.01:
        raise InputError(
            f"{origin}: {share_behind:.0%} of its points lie behind the radar, and all to its left, which looks like "
            "TI's axes. Here x is forward and y to the left, so TI's (x, y, z) is our (y, -x, z)"
        )
