"""Moves one sensor until its measurements agree with another's, and tells how well they determine its pose."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from rtpose_core.errors import InputError

AXES = ("x", "y", "z", "roll", "pitch", "yaw")
Pose = Float64[np.ndarray, "4 4"]
ByAxis = Float64[np.ndarray, "6"]
"""A value for each of `AXES` of the base frame, in metres and radians."""

# Priors are the standard deviations of the starting pose.
FREE_PRIORS = np.array([1.0, 1.0, 1.0, 0.3, 0.3, 0.3])
FIXED_PRIOR = 1e-7
MAX_ERRORS = np.array([0.03, 0.03, 0.03, *np.radians([1.0, 1.0, 1.0])])


class PoseFit(NamedTuple):
    """A sensor's fitted pose."""

    pose: Pose
    extras: Float64[np.ndarray, " extra"]
    """The other unknowns that were fitted with it."""
    change: ByAxis
    errors: ByAxis
    """One standard deviation."""

    def check_determined(self, advice: str) -> None:
        """Refuse a fit that is too uncertain along any axis."""
        uncertain = np.flatnonzero(self.errors > MAX_ERRORS).tolist()
        if uncertain:
            raise InputError(f"this data does not determine {described_errors(self.errors, uncertain)}. {advice}")


def described_change(change: ByAxis) -> str:
    """As in "x +1.2 cm, y -0.3 cm, ..."."""
    return ", ".join(f"{name} {_amount(change, axis, '+')}" for axis, name in enumerate(AXES))


def described_errors(errors: ByAxis, axes: Iterable[int]) -> str:
    """As in "z ±1.2 cm, roll ±0.30°"."""
    return ", ".join(f"{AXES[axis]} ±{_amount(errors, axis)}" for axis in axes)


def _amount(values: ByAxis, axis: int, sign: str = "") -> str:
    if axis < 3:
        return f"{100 * values[axis]:{sign}.1f} cm"
    return f"{np.degrees(values[axis]):{sign}.2f}°"


def change_between(old: Pose, new: Pose) -> ByAxis:
    translation_m = new[:3, 3] - old[:3, 3]
    rotation_rad = Rotation.from_matrix(new[:3, :3] @ old[:3, :3].T).as_rotvec()
    return np.append(translation_m, rotation_rad)


def _changed(pose: Pose, change: ByAxis) -> Pose:
    changed = pose.copy()
    changed[:3, :3] = Rotation.from_rotvec(change[3:]).as_matrix() @ pose[:3, :3]
    changed[:3, 3] += change[:3]
    return changed


def fit_pose(
    start: Pose,
    residuals: Callable[[Pose, Float64[np.ndarray, " extra"]], np.ndarray],
    noise: float | np.ndarray,
    priors: Float64[np.ndarray, " 6+extra"],
) -> PoseFit:
    """Find the pose with the smallest `residuals`, whose standard deviation is `noise`, by robust least squares.

    Priors after the sixth belong to extra unknowns. These start at zero, and `residuals` gets them with the pose.
    """

    def all_residuals(scaled: np.ndarray) -> np.ndarray:
        """The unknowns are in units of their priors, so each is also the residual of its own prior."""
        values = scaled * priors
        measured = residuals(_changed(start, values[:6]), values[6:]) / noise
        return np.concatenate([np.ravel(measured), scaled])

    solution = least_squares(all_residuals, np.zeros(len(priors)), loss="soft_l1", f_scale=2.0)
    values = solution.x * priors
    covariance = np.linalg.inv(solution.jac.T @ solution.jac)
    errors = priors * np.sqrt(np.diag(covariance))
    return PoseFit(_changed(start, values[:6]), extras=values[6:], change=values[:6], errors=errors[:6])
