"""One person's 3D poses over a run of frames.

ZeDO's loop makes several hypotheses for each frame: a step of the denoiser, then a step toward the evidence, with
less noise each time. Then one path through the hypotheses is chosen, and the whole run is fitted at once.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from jaxtyping import Float64, Int64
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from rtpose_core.compute.parallel import parallel_map, slices
from rtpose_core.people.skeleton import MIRRORED, Joint, bone_lengths
from rtpose_dataset.annotation.lifting.body import COORDINATES, LINKS
from rtpose_dataset.annotation.lifting.evidence import (
    POSES_PER_TASK,
    Evidence,
    LinkLengths,
    NormalEquations,
    Pose,
    normal_equations,
)
from rtpose_dataset.annotation.lifting.prior import Prior

# The hypotheses.
HEADINGS = 12
KEPT_HYPOTHESES = 4
BEHIND_M = 0.4
NEIGHBOUR_OFFSETS = (-3, -1, 1, 3)
FIRST_NOISE_LEVELS_M = np.geomspace(0.25, 0.04, 12)
LATER_NOISE_LEVELS_M = np.geomspace(0.08, 0.04, 4)
ADDED_NOISE_SHARE = 0.7
SWEEPS = 2

# Standard deviations of what a pose is held to.
PRIOR_ERROR_M = 0.06
PLACE_ERROR_M = 0.5
PAPER_PLACE_ERROR_M = 0.005
UNKNOWN_LINK_ERROR_M = 0.06
MEASURED_LINK_ERRORS_M = np.where(np.isin(LINKS, [Joint.THORAX, Joint.HEAD]).any(axis=1), 0.015, 0.008)

# The path through the hypotheses, and the smoothing.
JUMP_M = 0.08
JUMP_COST = 1.5
SMOOTHING_STEPS = 8
SECOND_DIFFERENCE = (1, -2, 1)
USUAL_SECOND_DIFFERENCES_M = np.array([1, 1.2, 3, 5, 1.2, 3, 5, 1.2, 1.6, 1.4, 2.5, 4, 1.4, 2.5, 4]) * 0.012
"""How much each joint's step usually changes from one frame to the next, at 10 Hz."""

# A label's expected error. These weights were chosen on simulated scenes with one camera and poor keypoints.
FEW_RAYS_ERROR_M = 0.06
ENOUGH_RAYS = 10
DISAGREEMENT_WEIGHT = 0.4
MAX_DISAGREEMENT_M = 0.15
UNUSUAL_POSE_WEIGHT = 0.55
SINGLE_FRAME_ERROR_M = 0.16
UNCERTAINTY_WEIGHT = 0.2
HIDDEN_JOINT_ERROR_M = 0.1
"""The frames before and after place a joint that nothing sees to within this."""
USUAL_COST = 10
USUAL_POINT_COST = 0.2
USUAL_RAY_COST = 1.5
MISFIT_ERROR_M = 0.04
"""A fit that costs twice the usual counts as this much error."""
HALF_SCORE_ERROR_M = 0.08

MAX_ALTERNATIVES = 3
DISTINCT_M = 0.1
"""An alternative must have a joint this far from where each likelier pose has it."""

Poses = Float64[np.ndarray, "pose 15 3"]
PosesByFrame = Float64[np.ndarray, "frame hypothesis 15 3"]
ByFrame = Float64[np.ndarray, " frame"]


class Lifted(NamedTuple):
    """For each frame of a run: the pose, its score from 0 to 1, and other poses that the sensors allow."""

    poses: Poses
    scores: ByFrame
    alternatives: list[list[Pose]]


class _Hypotheses(NamedTuple):
    poses: PosesByFrame
    costs: Float64[np.ndarray, "frame hypothesis"]

    def cheapest(self, count: int) -> "_Hypotheses":
        frames = np.arange(len(self.costs))[:, None]
        order = self.costs.argsort(axis=1)[:, :count]
        return _Hypotheses(self.poses[frames, order], self.costs[frames, order])


def _midpoint_hessian() -> Float64[np.ndarray, "45 45"]:
    """It holds the pelvis between the hips to 3 mm, and the thorax between the shoulders to 25 mm."""
    at = np.eye(len(Joint))
    pelvis = (at[Joint.PELVIS] - (at[Joint.LEFT_HIP] + at[Joint.RIGHT_HIP]) / 2) / 0.003
    thorax = (at[Joint.THORAX] - (at[Joint.LEFT_SHOULDER] + at[Joint.RIGHT_SHOULDER]) / 2) / 0.025
    return np.kron(np.outer(pelvis, pelvis) + np.outer(thorax, thorax), np.eye(3))


MIDPOINT_HESSIAN = _midpoint_hessian()
CENTRING = np.kron(np.eye(len(Joint)) - 1 / len(Joint), np.eye(3))
"""It subtracts the mean of the joints from a flattened pose, which leaves its shape."""


class Lifter:
    """Lifts one run of frames."""

    def __init__(self, prior: Prior, evidence: Evidence, period_s: float, *, paper: bool = False) -> None:
        """The paper's recipe stops after the first hypotheses, leaves bones free, and pins the pelvis to its place."""
        self._prior = prior
        self._evidence = evidence
        self._period_s = period_s
        self._paper = paper
        self._frames = np.arange(len(evidence.places))
        self._rng = np.random.default_rng(0)
        self._place_error_m = PAPER_PLACE_ERROR_M if paper else PLACE_ERROR_M
        link_error_m = np.inf if paper else UNKNOWN_LINK_ERROR_M
        self._links = LinkLengths(bone_lengths(prior.standing, LINKS), np.full(len(LINKS), link_error_m))

    def lift(self) -> Lifted:
        hypotheses = self._optimized(self._standing_starts(), FIRST_NOISE_LEVELS_M)
        poses = hypotheses.poses[self._frames, hypotheses.costs.argmin(axis=1)]
        sweeps = 0 if self._paper else SWEEPS
        for _ in range(sweeps):
            self._links = _measured_links(poses)
            starts = np.concatenate([hypotheses.poses, self._neighbour_starts(poses)], axis=1)
            hypotheses = self._optimized(starts, LATER_NOISE_LEVELS_M)
            poses = self._smoothed(hypotheses.poses[self._frames, _best_path(hypotheses)])
            hypotheses = hypotheses.cheapest(KEPT_HYPOTHESES)
        scores = 1 / (1 + (self._expected_error_m(poses, hypotheses) / HALF_SCORE_ERROR_M) ** 2)
        return Lifted(poses, scores, _alternatives(poses, hypotheses))

    def _standing_starts(self) -> PosesByFrame:
        """A standing pose at the person's place, with the headings that fit best."""
        places = self._evidence.places
        rotations = Rotation.from_euler("z", 2 * np.pi * np.arange(HEADINGS)[:, None] / HEADINGS).as_matrix()
        standing = self._prior.standing - self._prior.standing[Joint.PELVIS]
        starts = places[:, None, None] + standing @ rotations.swapaxes(1, 2)
        costs = [
            normal_equations(starts[:, heading], self._frames, self._evidence, self._links, slack_m=0.3).cost
            for heading in range(HEADINGS)
        ]
        # Neighbouring headings would end in the same pose, so each sector of the circle gives only its best.
        sector_size = HEADINGS // KEPT_HYPOTHESES
        best_in_sector = np.transpose(costs).reshape(-1, KEPT_HYPOTHESES, sector_size).argmin(axis=2)
        starts = starts[self._frames[:, None], np.arange(0, HEADINGS, sector_size) + best_in_sector]
        if self._paper:
            return starts
        # When someone bends toward the rig, the LiDAR finds their head, and the pelvis is behind that.
        away = (places - self._evidence.lidar_position) * [1, 1, 0]
        behind_m = BEHIND_M * away / np.linalg.norm(away, axis=1, keepdims=True)
        return np.concatenate([starts, starts + behind_m[:, None, None]], axis=1)

    def _neighbour_starts(self, poses: Poses) -> PosesByFrame:
        """For each frame, the poses of nearby frames, moved over the floor to its own place."""
        places = self._evidence.places
        starts = []
        for offset in NEIGHBOUR_OFFSETS:
            neighbours = (self._frames + offset).clip(0, len(poses) - 1)
            travel_m = (places - places[neighbours]) * [1, 1, 0]
            starts.append(poses[neighbours] + travel_m[:, None])
        return np.stack(starts, axis=1)

    def _equations(
        self, poses: Poses, frames: Int64[np.ndarray, " pose"], shapes: Poses, *, shape_error_m: float, slack_m: float
    ) -> NormalEquations:
        """The evidence's terms, and those that draw each pose toward one of `shapes` and toward the person's place."""
        hessian, gradient, cost = normal_equations(poses, frames, self._evidence, self._links, slack_m)
        flat = poses.reshape(-1, COORDINATES)
        shape_residuals = (flat - shapes.reshape(-1, COORDINATES)) @ CENTRING / shape_error_m
        place_weight = self._place_error_m**-2
        pelvis = slice(0, 3)

        shared_hessian = MIDPOINT_HESSIAN + CENTRING / shape_error_m**2
        shared_hessian[pelvis, pelvis] += place_weight * np.eye(3)
        hessian += shared_hessian
        gradient += flat @ MIDPOINT_HESSIAN + shape_residuals / shape_error_m
        gradient[:, pelvis] += place_weight * (flat[:, pelvis] - self._evidence.places[frames])
        return NormalEquations(hessian, gradient, cost + (shape_residuals**2).sum(axis=1))

    def _optimized(self, starts: PosesByFrame, noise_levels_m: Float64[np.ndarray, " level"]) -> _Hypotheses:
        """Run ZeDO's loop from each start."""
        poses = starts.reshape(-1, len(Joint), 3)
        frames = np.repeat(self._frames, starts.shape[1])
        for noise_m in noise_levels_m:
            noisy = poses + ADDED_NOISE_SHARE * noise_m * self._rng.standard_normal(poses.shape)
            poses = self._prior.denoised(noisy, noise_m)
            equations = self._equations(poses, frames, poses, shape_error_m=noise_m, slack_m=noise_m)
            poses = poses - _gauss_newton_steps(equations).reshape(poses.shape)
        shapes = self._prior.denoised(poses, PRIOR_ERROR_M)
        costs = self._equations(poses, frames, shapes, shape_error_m=PRIOR_ERROR_M / 2, slack_m=0.02).cost
        return _Hypotheses(poses.reshape(starts.shape), costs.reshape(starts.shape[:2]))

    def _smoothed(self, poses: Poses) -> Poses:
        """Gauss-Newton on the whole run, with a cost for each joint's acceleration."""
        usual_m = USUAL_SECOND_DIFFERENCES_M * (self._period_s / 0.1) ** 1.5
        for _ in range(SMOOTHING_STEPS):
            shapes = self._prior.denoised(poses, PRIOR_ERROR_M / 2)
            equations = self._equations(poses, self._frames, shapes, shape_error_m=PRIOR_ERROR_M, slack_m=0.01)
            poses = poses - _smoothing_step(poses, equations, usual_m)
        return poses

    def _expected_error_m(self, poses: Poses, hypotheses: _Hypotheses) -> ByFrame:
        """Each pose's likely mean joint error, from what had to be guessed and how well the evidence holds it."""
        hessian, _, cost = self._equations(poses, self._frames, poses, shape_error_m=3 * PRIOR_ERROR_M, slack_m=0.01)
        covariances = np.linalg.inv(hessian + np.eye(COORDINATES) / HIDDEN_JOINT_ERROR_M**2)
        variances = covariances.diagonal(axis1=1, axis2=2).reshape(poses.shape)
        uncertainty_m = np.sqrt(variances.sum(axis=-1)).mean(axis=1)

        rays = np.count_nonzero(self._evidence.ray_weights, axis=(1, 2))
        usual_cost = USUAL_COST + USUAL_POINT_COST * self._evidence.point_counts + USUAL_RAY_COST * rays
        misfit_m = MISFIT_ERROR_M * np.maximum(cost / usual_cost - 1, 0)

        odds = np.exp((hypotheses.costs.min(axis=1, keepdims=True) - hypotheses.costs) / 8)
        distances_m = np.linalg.norm(hypotheses.poses - poses[:, None], axis=-1).mean(axis=-1)
        disagreement_m = np.minimum(np.average(distances_m, axis=1, weights=odds), MAX_DISAGREEMENT_M)
        missing_rays_share = np.maximum(1 - rays / ENOUGH_RAYS, 0)
        unusual_m = np.linalg.norm(self._prior.denoised(poses, PRIOR_ERROR_M) - poses, axis=-1).mean(axis=1)
        # One vague frame is bridged by its neighbours, and several in a row are not. So two terms are blurred in time.
        guessed_m = (
            FEW_RAYS_ERROR_M * self._blurred(missing_rays_share, width_s=0.25)
            + DISAGREEMENT_WEIGHT * self._blurred(disagreement_m, width_s=0.12)
            + UNUSUAL_POSE_WEIGHT * unusual_m
            + SINGLE_FRAME_ERROR_M / len(poses)
        )
        return np.linalg.norm([guessed_m, UNCERTAINTY_WEIGHT * uncertainty_m, misfit_m], axis=0)

    def _blurred(self, values: ByFrame, width_s: float) -> ByFrame:
        return gaussian_filter1d(values, width_s / self._period_s, mode="nearest")


def _measured_links(poses: Poses) -> LinkLengths:
    """A person's links keep their lengths throughout the run, and are the same on both sides."""
    both_sides = np.concatenate([poses, poses[:, MIRRORED]])
    return LinkLengths(np.median(bone_lengths(both_sides, LINKS), axis=0), MEASURED_LINK_ERRORS_M)


def _gauss_newton_steps(equations: NormalEquations) -> Float64[np.ndarray, "pose 45 1"]:
    def solved(part: slice) -> np.ndarray:
        return np.linalg.solve(equations.hessian[part], equations.gradient[part, :, None])

    return np.concatenate(parallel_map(solved, slices(len(equations.cost), POSES_PER_TASK)))


def _smoothing_step(poses: Poses, equations: NormalEquations, usual_m: Float64[np.ndarray, "15"]) -> Poses:
    """One Gauss-Newton step for all frames. Each is coupled only to two on either side, so the system is banded."""
    # SciPy's lower banded form has the element at (row, column) in the band row - column, under the same column.
    bands = np.zeros((2 * COORDINATES + 1, len(poses), COORDINATES))
    row, column = np.tril_indices(COORDINATES)
    bands[row - column, :, column] = equations.hessian[:, row, column].T
    gradient = equations.gradient.copy()

    differences_m = np.diff(poses, 2, axis=0)
    # With Student's weights, a real swing of the arm costs little more than a twitch.
    joint_weights = 1 / (usual_m**2 + (differences_m**2).sum(axis=-1) / 4)
    weights = np.repeat(joint_weights, 3, axis=1)
    for first, factor in enumerate(SECOND_DIFFERENCE):
        frames = slice(first, first + len(differences_m))
        gradient[frames] += factor * weights * differences_m.reshape(weights.shape)
        for frames_apart, other_factor in enumerate(SECOND_DIFFERENCE[first:]):
            bands[frames_apart * COORDINATES, frames] += factor * other_factor * weights

    # A run of one or two frames has fewer unknowns than bands.
    used_bands = bands.reshape(len(bands), -1)[: poses.size]
    return scipy.linalg.solveh_banded(used_bands, gradient.ravel(), lower=True).reshape(poses.shape)


def _best_path(hypotheses: _Hypotheses) -> Int64[np.ndarray, " frame"]:
    """One hypothesis for each frame, by Viterbi. Jumps of the whole body, and of joints within it, add to the cost."""
    centres = hypotheses.poses.mean(axis=2)
    shapes = hypotheses.poses - centres[:, :, None]
    totals = hypotheses.costs[0]
    best_previous = []
    for frame in range(1, len(shapes)):
        # The first axis of these is the previous frame's hypothesis, and the second is this frame's.
        joint_jumps = ((shapes[frame] - shapes[frame - 1, :, None]) ** 2).sum(axis=-1) / JUMP_M**2
        body_jumps = ((centres[frame] - centres[frame - 1, :, None]) ** 2).sum(axis=-1) / JUMP_M**2
        candidates = totals[:, None] + JUMP_COST * np.log1p(joint_jumps).sum(axis=-1) + body_jumps
        best_previous.append(candidates.argmin(axis=0))
        totals = candidates.min(axis=0) + hypotheses.costs[frame]
    path = [totals.argmin()]
    for previous in reversed(best_previous):
        path.append(previous[path[-1]])
    return np.array(path[::-1])


def _alternatives(poses: Poses, hypotheses: _Hypotheses) -> list[list[Pose]]:
    """For each frame, the cheapest hypotheses that differ clearly from its pose and from each other."""
    alternatives = []
    for pose, candidates, costs in zip(poses, hypotheses.poses, hypotheses.costs, strict=True):
        distinct: list[Pose] = []
        for candidate in candidates[costs.argsort()]:
            if all(np.linalg.norm(candidate - other, axis=-1).max() > DISTINCT_M for other in (pose, *distinct)):
                distinct.append(candidate)
        alternatives.append(distinct[:MAX_ALTERNATIVES])
    return alternatives
