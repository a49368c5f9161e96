"""Moving one sensor until its measurements agree with another's, and how well they pin it down."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from rtpose_core.errors import InputError

AXES = ("x", "y", "z", "roll", "pitch", "yaw")
FREE, HELD = np.array([1.0] * 3 + [0.3] * 3), np.full(6, 1e-7)
"""Standard deviations of the starting pose, in metres and radians along the base frame's axes."""
MOST_ERRORS = np.array([0.03] * 3 + [np.radians(1.0)] * 3)

Pose = Float64[np.ndarray, "4 4"]


class PoseFit(NamedTuple):
    pose: Pose
    extras: Float64[np.ndarray, " extra"]
    change: Float64[np.ndarray, "6"]
    errors: Float64[np.ndarray, "6"]
    """One standard deviation."""

    def check_determined(self, advice: str) -> None:
        if (loose := np.flatnonzero(self.errors > MOST_ERRORS)).size:
            raise InputError(f"this data does not determine {described(self.errors, loose, '±')}. {advice}")


def described(values: Float64[np.ndarray, "6"], axes: np.ndarray | range = range(6), sign: str = "") -> str:
    flag = "" if sign else "+"
    amounts = [f"{100 * m:{flag}.1f} cm" for m in values[:3]] + [f"{np.degrees(rad):{flag}.2f}°" for rad in values[3:]]
    return ", ".join(f"{AXES[axis]} {sign}{amounts[axis]}" for axis in axes)


def change_between(old: Pose, new: Pose) -> Float64[np.ndarray, "6"]:
    return np.append(new[:3, 3] - old[:3, 3], Rotation.from_matrix(new[:3, :3] @ old[:3, :3].T).as_rotvec())


def fit_pose(
    start: Pose, residuals: Callable[[Pose, np.ndarray], np.ndarray], priors: Float64[np.ndarray, " 6+extra"]
) -> PoseFit:
    """`residuals` are in standard deviations. It also gets the extra unknowns, which start at zero."""

    def moved(values: np.ndarray) -> Pose:
        pose = start.copy()
        pose[:3, :3] = Rotation.from_rotvec(values[3:6]).as_matrix() @ start[:3, :3]
        pose[:3, 3] += values[:3]
        return pose

    def everything(scaled: np.ndarray) -> np.ndarray:
        return np.concatenate([np.ravel(residuals(moved(scaled * priors), (scaled * priors)[6:])), scaled])

    found = least_squares(everything, np.zeros(len(priors)), loss="soft_l1", f_scale=2.0)
    values, errors = found.x * priors, priors * np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)))
    return PoseFit(moved(values), values[6:], values[:6], errors[:6])
