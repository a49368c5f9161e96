"""The people of a training scene: what they do, how they are built and where they go."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float64
from scipy.spatial.transform import Rotation

from rtpose_core.people.skeleton import BONES, MIRRORED, Joint
from rtpose_driver.simulator.acting.actions import acted, improvised
from rtpose_driver.simulator.draws import log_uniform
from rtpose_driver.simulator.options import Action
from rtpose_driver.simulator.people.motion import Motion
from rtpose_driver.simulator.people.stature import above_floor, resized, with_bones_stretched

ACTION_SHARES = {
    Action.WALK: 7, Action.PACE: 11, Action.WALK_STOP: 6, Action.WALK_WAVE: 4, Action.WALK_SIT: 4, Action.WAVE: 4,
    Action.LIFT_LEG: 3, Action.RANDOM_POSE: 5, Action.EXERCISE: 6, Action.WORKOUT: 10, Action.BEND: 3, Action.SIT: 3,
    Action.SIT_STILL: 2, Action.STAND_STILL: 4, Action.FALL: 4, Action.LIE: 4,
}  # fmt: skip
RECORDED_SHARE, IMPROVISED_SHARE, CHILD_SHARE = 0.36, 0.08, 0.12
CHILD_STATURE_M = (1.0, 1.55)
SLOWED_SHARE = 0.06
"""This share of the people move at a few percent of their pace, so that they barely move in any pose."""
LAID_SHARE = 0.05
"""This share are laid on the floor or on a bed, in any pose."""
CROWD_SHARES = (0.1, 0.47, 0.26, 0.11, 0.06)
"""Of scenes with nobody, one person, and up to four."""
NEAREST_M, FARTHEST_M = 0.7, 10.5
PERSONAL_SPACE_M = 0.55
MEETING_SHARE, FACING_SHARE = 0.35, 0.45
KEPT_MOTIONS, FRESH_SHARE = 300, 0.3
PLACES_TRIED = 24
ANKLES = [Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE]


class Repertoire:
    """Motions to draw from. Making one takes longer than simulating it, so each is used several times."""

    def __init__(self, clips: Sequence[Motion]) -> None:
        self._clips = clips
        self._kept: list[Motion] = []

    def drawn(self, rng: np.random.Generator) -> Motion:
        if len(self._kept) < KEPT_MOTIONS:
            self._kept.append(self._fresh(rng))
            return self._kept[-1]
        index = rng.integers(KEPT_MOTIONS)
        if rng.random() < FRESH_SHARE:
            self._kept[index] = self._fresh(rng)
        return self._kept[index]

    def _fresh(self, rng: np.random.Generator) -> Motion:
        if self._clips and rng.random() < RECORDED_SHARE:
            weights = np.array([clip.seconds for clip in self._clips]) ** 0.7
            motion = self._clips[rng.choice(len(weights), p=weights / weights.sum())]
        elif rng.random() < IMPROVISED_SHARE:
            motion = improvised(rng)
        else:
            shares = np.array(list(ACTION_SHARES.values()))
            action = list(ACTION_SHARES)[rng.choice(len(shares), p=shares / shares.sum())]
            motion = acted(action, rng, laps=1 + int(action in (Action.PACE, Action.WALK_STOP, Action.FALL)))
        if rng.random() < CHILD_SHARE:
            return resized(motion, rng.uniform(*CHILD_STATURE_M))
        return motion


def cast(
    rng: np.random.Generator, repertoire: Repertoire, time_s: Float64[np.ndarray, " time"], half_view_rad: float
) -> list[Float64[np.ndarray, "time 15 3"]]:
    """Each person's joints, on the floor in front of a radar at the origin. People may walk out of its view."""
    people: list[np.ndarray] = []
    for _ in range(rng.choice(len(CROWD_SHARES), p=CROWD_SHARES)):
        is_laid = rng.random() < LAID_SHARE
        is_slowed = rng.random() < (0.6 if is_laid else SLOWED_SHARE)
        pace = log_uniform(rng, 0.01, 0.25) if is_slowed else log_uniform(rng, 0.75, 1.2)
        joints = _performed(rng, repertoire.drawn(rng), pace * time_s)
        placed = _placed(rng, _laid_down(rng, joints) if is_laid else joints, people, half_view_rad)
        if placed is not None:
            people.append(placed)
    return people


def _performed(
    rng: np.random.Generator, motion: Motion, time_s: Float64[np.ndarray, " time"]
) -> Float64[np.ndarray, "time 15 3"]:
    """Any stretch of the motion, on a slightly different body, and maybe in a mirror."""
    joints = motion.joints(rng.uniform(0, motion.seconds) + time_s)
    size = rng.uniform(0.93, 1.08)
    stretch = size * np.append(1, rng.normal(1, 0.04, len(BONES)))
    rebuilt = with_bones_stretched(joints, size, stretch)
    rebuilt[..., 2] += (size * joints[:, ANKLES, 2] - rebuilt[:, ANKLES, 2]).mean()
    rebuilt = above_floor(rebuilt, size * joints)
    if rng.random() < 0.5:
        return rebuilt[:, MIRRORED] * [1, -1, 1]
    return rebuilt


def _laid_down(rng: np.random.Generator, joints: Float64[np.ndarray, "time 15 3"]) -> Float64[np.ndarray, "time 15 3"]:
    """The same movements with the pelvis at rest, tipped over: mostly onto the back, or else onto any side."""
    centred = joints - joints[:, Joint.PELVIS, None]
    left = centred[0, Joint.LEFT_HIP] - centred[0, Joint.RIGHT_HIP]
    turn_rad = np.pi / 2 - np.arctan2(left[1], left[0])
    turn_rad += rng.normal(0, 0.1) if rng.random() < 0.6 else rng.uniform(-np.pi, np.pi)
    laid = centred @ Rotation.from_euler("zy", [turn_rad, -np.pi / 2]).as_matrix().T
    bed_m = 0.0 if rng.random() < 0.55 else rng.uniform(0.3, 0.65)
    laid[..., 2] += bed_m + max(0.11, 0.04 - laid[..., 2].min())
    return laid


def _placed(
    rng: np.random.Generator, joints: np.ndarray, others: list[np.ndarray], half_view_rad: float
) -> Float64[np.ndarray, "time 15 3"] | None:
    """Turned and shifted to be in view at some moment, and clear of the others. Places here are complex numbers."""
    floor = joints[..., 0] + 1j * joints[..., 1]
    moment = rng.integers(len(joints))
    floor -= floor[moment, Joint.PELVIS]
    other_tracks = [other[:, Joint.PELVIS, 0] + 1j * other[:, Joint.PELVIS, 1] for other in others]

    bearings = half_view_rad * rng.triangular(-1.1, 0, 1.1, PLACES_TRIED)
    places = (NEAREST_M + (FARTHEST_M - NEAREST_M) * rng.beta(1.25, 2.1, PLACES_TRIED)) * np.exp(1j * bearings)
    if others and rng.random() < MEETING_SHARE:
        beside = rng.uniform(PERSONAL_SPACE_M, 1.5, PLACES_TRIED) * np.exp(2j * np.pi * rng.random(PLACES_TRIED))
        places = other_tracks[-1][moment] + beside
    turns = rng.uniform(-np.pi, np.pi, PLACES_TRIED)
    if rng.random() < FACING_SHARE:
        # Those on the spot face the radar. Walkers then pass along its line of sight, as in a corridor.
        left = floor[moment, Joint.LEFT_HIP] - floor[moment, Joint.RIGHT_HIP]
        turns = np.angle(places) - np.angle(left) - np.pi / 2 + rng.normal(0, 0.5, PLACES_TRIED)

    tracks = places[:, None] + np.outer(np.exp(1j * turns), floor[:, Joint.PELVIS])
    fits = np.abs(tracks) > NEAREST_M - 0.1
    for other in other_tracks:
        fits &= np.abs(tracks - other) > PERSONAL_SPACE_M
    (fitting,) = np.nonzero(fits.all(axis=1))
    if not len(fitting):
        return None
    moved = places[fitting[0]] + floor * np.exp(1j * turns[fitting[0]])
    return np.stack([moved.real, moved.imag, joints[..., 2]], axis=-1)
