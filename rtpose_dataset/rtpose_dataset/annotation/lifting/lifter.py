"""One person's poses over a run of frames.

ZeDO's loop makes several hypotheses for each frame: a step toward the evidence, then a step of the denoiser, with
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
from rtpose_dataset.annotation.lifting.evidence import LINKS, POSES_PER_TASK, SIZE, Normal, Observed, normal_terms
from rtpose_dataset.annotation.lifting.prior import Prior

J = Joint
HEADINGS, STARTS = 12, 4
FROM_SCRATCH_M, FROM_NEIGHBOUR_M = np.geomspace(0.25, 0.04, 12), np.geomspace(0.08, 0.04, 4)
BEHIND_M, NEIGHBOURS = 0.4, (-3, -1, 1, 3)
NOISE_SHARE, PRIOR_M = 0.7, 0.06
PLACE_ERROR_M, PINNED_M = 0.5, 0.005
ANY_BONE_M = 0.06
BONE_ERROR_M = np.where(np.isin(LINKS, [J.THORAX, J.HEAD]).any(axis=1), 0.015, 0.008)
JUMP_M, JUMP_COST = 0.08, 1.5
BEND_M = np.array([1, 1.2, 3, 5, 1.2, 3, 5, 1.2, 1.6, 1.4, 2.5, 4, 1.4, 2.5, 4]) * 0.012
"""How much each joint's step usually changes from one frame to the next, at 10 Hz."""
SWEEPS, SMOOTHING_STEPS = 2, 8
DISTINCT_M, ALTERNATIVES = 0.1, 3
BRIDGED_M = 0.1
"""What the frames before and after tell of a joint that nothing sees."""
USUAL_COSTS, MISFIT_M = np.array([10, 0.2, 1.5]), 0.04
"""Of a good fit: in all, for each point and for each ray. Twice that is worth this much error."""
RIVAL_SHARE, UNUSUAL_SHARE, LOOSE_SHARE, LONE_FRAME_M, FARTHEST_RIVAL_M = 0.4, 0.55, 0.2, 0.16, 0.15
UNSEEN_M, ENOUGH_RAYS = 0.06, 10
"""How much of each turns into error. Chosen on simulated scenes with one camera and poor keypoints."""
DOUBT_M = 0.08
"""The expected error at which a label's score is 1/2."""

Poses = Float64[np.ndarray, "pose 15 3"]


class Lifted(NamedTuple):
    poses: Poses
    scores: Float64[np.ndarray, " frame"]
    alternatives: list[list[Float64[np.ndarray, "15 3"]]]


def _ties() -> Float64[np.ndarray, "45 45"]:
    """The pelvis is between the hips, and the thorax near the middle of the shoulders."""
    at = np.eye(len(J))
    pelvis = (at[J.PELVIS] - (at[J.LEFT_HIP] + at[J.RIGHT_HIP]) / 2) / 0.003
    thorax = (at[J.THORAX] - (at[J.LEFT_SHOULDER] + at[J.RIGHT_SHOULDER]) / 2) / 0.025
    return np.kron(np.outer(pelvis, pelvis) + np.outer(thorax, thorax), np.eye(3))


TIES, SHAPE = _ties(), np.kron(np.eye(len(J)) - 1 / len(J), np.eye(3))


class Lifter:
    def __init__(self, prior: Prior, seen: Observed, period_s: float, *, paper: bool = False) -> None:
        """The paper's recipe stops after the hypotheses, and pins the pelvis to the middle of the LiDAR's box."""
        self._prior, self._seen, self._period_s, self._paper = prior, seen, period_s, paper
        self._frames, self._rng = np.arange(len(seen.places)), np.random.default_rng(0)
        self._lengths = np.stack(
            [bone_lengths(prior.standing, LINKS), np.full(len(LINKS), np.inf if paper else ANY_BONE_M)]
        )

    def __call__(self) -> Lifted:
        choices, costs = self._hypotheses(self._starts(), FROM_SCRATCH_M)
        poses = choices[self._frames, costs.argmin(axis=1)]
        if self._paper:
            return self._rated(poses, choices, costs)
        for _ in range(SWEEPS):
            self._measure_bones(poses)
            starts = [
                poses[(self._frames + step).clip(0, len(poses) - 1)] + self._travel(step)[:, None]
                for step in NEIGHBOURS
            ]
            choices, costs = self._hypotheses(
                np.concatenate([choices, np.stack(starts, axis=1)], axis=1), FROM_NEIGHBOUR_M
            )
            poses = self._smoothed(choices[self._frames, _best_path(choices, costs)])
            kept = self._frames[:, None], costs.argsort(axis=1)[:, :STARTS]
            choices, costs = choices[kept], costs[kept]
        return self._rated(poses, choices, costs)

    def _travel(self, step: int) -> Float64[np.ndarray, "frame 3"]:
        places = self._seen.places
        return (places - places[(self._frames + step).clip(0, len(places) - 1)]) * [1, 1, 0]

    def _starts(self) -> Float64[np.ndarray, "frame start 15 3"]:
        """A standing pose, turned the ways that fit best."""
        turns = Rotation.from_euler("z", 2 * np.pi * np.arange(HEADINGS)[:, None] / HEADINGS).as_matrix()
        turned = (self._prior.standing - self._prior.standing[J.PELVIS]) @ turns.swapaxes(1, 2)
        starts = self._seen.places[:, None, None] + turned
        costs = [normal_terms(starts[:, h], self._frames, self._seen, self._lengths, 0.3).cost for h in range(HEADINGS)]
        # Neighbouring headings would end in the same pose, so each quarter of the circle gives its best.
        best = np.transpose(costs).reshape(-1, STARTS, HEADINGS // STARTS).argmin(axis=2)
        starts = starts[self._frames[:, None], best + np.arange(0, HEADINGS, HEADINGS // STARTS)]
        if self._paper:
            return starts
        # Of someone who bends toward the rig, the LiDAR finds the head, and the pelvis is behind that.
        away = (self._seen.places - self._seen.lidar) * [1, 1, 0]
        behind_m = BEHIND_M * away / np.linalg.norm(away, axis=1, keepdims=True)
        return np.concatenate([starts, starts + behind_m[:, None, None]], axis=1)

    def _terms(
        self, poses: Poses, frames: Int64[np.ndarray, " pose"], likely: Poses, noise_m: float, slack_m: float
    ) -> Normal:
        """The evidence, with a pull toward the shape of `likely` and toward the person's place."""
        matrix, gradient, cost = normal_terms(poses, frames, self._seen, self._lengths, slack_m)
        flat, pin = poses.reshape(-1, SIZE), (PINNED_M if self._paper else PLACE_ERROR_M) ** -2
        pull = (flat - likely.reshape(-1, SIZE)) @ SHAPE / noise_m
        matrix += TIES + SHAPE / noise_m**2 + np.diag(pin * (np.arange(SIZE) < 3))
        gradient += flat @ TIES + pull / noise_m
        gradient[:, :3] += pin * (flat[:, :3] - self._seen.places[frames])
        return Normal(matrix, gradient, cost + (pull**2).sum(axis=1))

    def _hypotheses(
        self, starts: np.ndarray, noises_m: np.ndarray
    ) -> tuple[np.ndarray, Float64[np.ndarray, "frame start"]]:
        poses, frames = starts.reshape(-1, len(J), 3), np.repeat(self._frames, starts.shape[1])
        for noise_m in noises_m:
            poses = self._prior.denoised(
                poses + NOISE_SHARE * noise_m * self._rng.standard_normal(poses.shape), noise_m
            )
            matrix, gradient, _ = self._terms(poses, frames, poses, noise_m, noise_m)
            poses = poses - _solved(matrix, gradient).reshape(poses.shape)
        costs = self._terms(poses, frames, self._prior.denoised(poses, PRIOR_M), PRIOR_M / 2, 0.02).cost
        return poses.reshape(starts.shape), costs.reshape(starts.shape[:2])

    def _measure_bones(self, poses: Poses) -> None:
        """The same throughout, and on both sides."""
        both = np.concatenate([poses, poses[:, MIRRORED]])
        self._lengths = np.stack([np.median(bone_lengths(both, LINKS), axis=0), BONE_ERROR_M])

    def _smoothed(self, poses: Poses) -> Poses:
        """Gauss-Newton on the whole run. Frames couple only to the two on each side, so the system is banded."""
        count, usual_m = len(poses), BEND_M * (self._period_s / 0.1) ** 1.5
        row, column = np.tril_indices(SIZE)
        for _ in range(SMOOTHING_STEPS):
            matrix, gradient, _ = self._terms(
                poses, self._frames, self._prior.denoised(poses, PRIOR_M / 2), PRIOR_M, 0.01
            )
            bands, bends = np.zeros((2 * SIZE + 1, count, SIZE)), np.diff(poses, 2, axis=0)
            bands[row - column, :, column] = matrix[:, row, column].T
            # Student's weights: a real swing of the arm costs little more than a twitch.
            weights = np.repeat(1 / (usual_m**2 + (bends**2).sum(axis=-1) / 4), 3, axis=1)
            for first, share in enumerate((1, -2, 1)):
                gradient[first : first + len(bends)] += share * weights * bends.reshape(weights.shape)
                for apart, other in enumerate((1, -2, 1)[first:]):
                    bands[apart * SIZE, first : first + len(bends)] += share * other * weights
            step = scipy.linalg.solveh_banded(
                bands.reshape(len(bands), -1)[: count * SIZE], gradient.ravel(), lower=True
            )
            poses = poses - step.reshape(poses.shape)
        return poses

    def _expected_error_m(self, poses: Poses, choices: np.ndarray, costs: np.ndarray) -> Float64[np.ndarray, " frame"]:
        """From unseen joints, likely rivals, an unusual pose, and how loosely and how badly the evidence holds."""
        matrix, _, cost = self._terms(poses, self._frames, poses, 3 * PRIOR_M, 0.01)
        variances = np.linalg.inv(matrix + np.eye(SIZE) / BRIDGED_M**2).diagonal(axis1=1, axis2=2)
        loose_m = np.sqrt(variances.reshape(poses.shape).sum(axis=-1)).mean(axis=1)
        rays = np.count_nonzero(self._seen.sharpness, axis=(1, 2))
        misfit_m = MISFIT_M * np.maximum(cost / (USUAL_COSTS @ [np.ones(len(cost)), self._seen.counts, rays]) - 1, 0)

        odds = np.exp((costs.min(axis=1, keepdims=True) - costs) / 8)
        rivals_m = np.average(np.linalg.norm(choices - poses[:, None], axis=-1).mean(axis=-1), axis=1, weights=odds)
        # One vague frame is bridged by its neighbours, and several in a row are not.
        rivals_m = gaussian_filter1d(np.minimum(rivals_m, FARTHEST_RIVAL_M), 0.12 / self._period_s, mode="nearest")
        unusual_m = np.linalg.norm(self._prior.denoised(poses, PRIOR_M) - poses, axis=-1).mean(axis=1)
        unseen = gaussian_filter1d(np.maximum(1 - rays / ENOUGH_RAYS, 0), 0.25 / self._period_s, mode="nearest")
        guessed_m = UNSEEN_M * unseen + RIVAL_SHARE * rivals_m + UNUSUAL_SHARE * unusual_m + LONE_FRAME_M / len(poses)
        return np.linalg.norm([guessed_m, LOOSE_SHARE * loose_m, misfit_m], axis=0)

    def _rated(self, poses: Poses, choices: np.ndarray, costs: np.ndarray) -> Lifted:
        alternatives = []
        for pose, others, cost in zip(poses, choices, costs, strict=True):
            kept = [pose]
            for other in others[cost.argsort()]:
                kept += [other] * all(np.linalg.norm(other - one, axis=-1).max() > DISTINCT_M for one in kept)
            alternatives.append(kept[1 : 1 + ALTERNATIVES])
        return Lifted(poses, 1 / (1 + (self._expected_error_m(poses, choices, costs) / DOUBT_M) ** 2), alternatives)


def _solved(matrices: Float64[np.ndarray, "pose 45 45"], vectors: Float64[np.ndarray, "pose 45"]) -> np.ndarray:
    parts = slices(len(matrices), POSES_PER_TASK)
    return np.concatenate(parallel_map(lambda part: np.linalg.solve(matrices[part], vectors[part, :, None]), parts))


def _best_path(choices: Float64[np.ndarray, "frame start 15 3"], costs: np.ndarray) -> Int64[np.ndarray, " frame"]:
    """Viterbi. Joints that jump within the body cost, and so does a body that jumps."""
    centres, total, came_from = choices.mean(axis=2), costs[0], []
    shapes = choices - centres[:, :, None]
    for frame, cost in enumerate(costs[1:], start=1):
        within, whole = (((part[frame] - part[frame - 1, :, None]) ** 2).sum(axis=-1) for part in (shapes, centres))
        jumps = total[:, None] + JUMP_COST * np.log1p(within / JUMP_M**2).sum(axis=-1) + whole / JUMP_M**2
        came_from.append(jumps.argmin(axis=0))
        total = jumps.min(axis=0) + cost
    path = [total.argmin()]
    for choice in reversed(came_from):
        path.append(choice[path[-1]])
    return np.array(path[::-1])
