"""People placed in a room, in the rig's base frame."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import Mount
from rtpose_driver.simulator.actions import LAP_S, acted, improvised
from rtpose_driver.simulator.body import Body
from rtpose_driver.simulator.motion import Motion, read_motions
from rtpose_driver.simulator.options import PAPER_ACTIONS, Action, SceneOptions
from rtpose_driver.simulator.rays import Solids
from rtpose_driver.simulator.room import Room
from rtpose_driver.simulator.variation import varied

RANGE_M = (2.0, 8.0)
HALF_WIDTH_M = 4.5
AZIMUTH_RAD, WIDE_AZIMUTH_RAD = math.radians(36), math.radians(55)
PERSONAL_SPACE_M = 0.75
FACING_SHARE, FACING_RAD = 0.7, math.radians(75)
"""That share of the people who stay in one place face the rig, to within that angle."""
IMPROVISED_SHARE = 0.25
MAX_LAPS = 6
PLACES_TRIED, MOTIONS_TRIED, CASTS_TRIED = 400, 5, 40


@dataclass(frozen=True)
class Scene:
    motions: tuple[Motion, ...]
    bodies: tuple[Body, ...]
    room: Room

    @classmethod
    def drawn(cls, options: SceneOptions, radar: Mount) -> "Scene":
        rng = np.random.default_rng([options.seed, 0])
        time_s = np.arange(0, min(options.seconds, 2 * MAX_LAPS * LAP_S) + 0.2, 0.1)
        under_radar = Mount(xyz_m=(*radar.xyz_m[:2], 0), rpy_rad=(0, 0, radar.rpy_rad[2])).matrix
        motions = tuple(motion.moved(under_radar) for motion in _cast(rng, options, time_s))
        visited_m = np.concatenate([np.empty((0, 2)), *(motion.floor_track(time_s) for motion in motions)])
        room = Room.drawn(rng, visited_m, [motion.seat_m for motion in motions if motion.seat_m is not None])
        return cls(motions, tuple(Body.drawn(rng) for _ in motions), room)

    def joints(self, time_s: float) -> list[Float64[np.ndarray, "15 3"]]:
        return [motion.joints(np.array([time_s]))[0] for motion in self.motions]

    def solids(self, time_s: float) -> Solids:
        capsules = [body.capsules(joints) for body, joints in zip(self.bodies, self.joints(time_s), strict=True)]
        return Solids(
            capsules=np.concatenate([np.empty((0, 7)), *capsules]),
            capsule_colours=np.concatenate([np.empty((0, 3)), *(body.colours for body in self.bodies)]),
            boxes=self.room.boxes,
            box_colours=self.room.colours,
        )


def _cast(rng: np.random.Generator, options: SceneOptions, time_s: np.ndarray) -> list[Motion]:
    """Everyone's motion, in front of a radar at the origin."""
    clips = [clip for path in options.motions for clip in read_motions(path)]
    for _ in range(CASTS_TRIED):
        placed: list[Motion] = []
        for _ in range(options.people * MOTIONS_TRIED):
            if len(placed) < options.people:
                motion = _motion(rng, options, clips, first=not placed)
                others = [other.floor_track(time_s) for other in placed]
                if (matrix := _place(rng, motion, time_s, others, options.wide)) is not None:
                    placed.append(motion.moved(matrix))
        if len(placed) == options.people:
            return placed
    raise InputError(
        f"this motion does not let {options.people} stay between {RANGE_M[0]:g} and {RANGE_M[1]:g} m without "
        "colliding; use fewer --people, fewer --seconds or a clip that travels less"
    )


def _motion(rng: np.random.Generator, options: SceneOptions, clips: list[Motion], *, first: bool) -> Motion:
    if options.wide and rng.random() < IMPROVISED_SHARE:
        motion = improvised(rng)
    elif clips and (not options.actions or rng.random() < 0.5):
        weight = np.sqrt([len(clip.samples) for clip in clips])
        motion = clips[rng.choice(len(clips), p=weight / weight.sum())]
    else:
        actions = options.actions or ((Action.WALK,) if first else PAPER_ACTIONS)
        laps = min(math.ceil(options.seconds / LAP_S), MAX_LAPS)
        motion = acted(actions[rng.integers(len(actions))], rng, laps)
    return varied(rng, motion, options.seconds) if options.wide else motion


def _place(
    rng: np.random.Generator, motion: Motion, time_s: np.ndarray, others: list[np.ndarray], wide: bool
) -> Float64[np.ndarray, "4 4"] | None:
    """A turn and a shift that keep the motion in view and clear of the others. Places are complex numbers."""
    track, limit = motion.floor_track(time_s) @ [1, 1j], WIDE_AZIMUTH_RAD if wide else AZIMUTH_RAD
    bearing, turn = rng.uniform([-limit, -np.pi], [limit, np.pi], (PLACES_TRIED, 2)).T
    if np.abs(track - track.mean()).max() < 0.3 and rng.random() < FACING_SHARE:
        left = (motion.samples[:, Joint.LEFT_HIP] - motion.samples[:, Joint.RIGHT_HIP]).mean(axis=0)
        turn = bearing + np.pi + turn * FACING_RAD / np.pi - np.arctan2(-left[0], left[1])
    shift = rng.uniform(*RANGE_M, PLACES_TRIED) * np.exp(1j * bearing) - track.mean() * np.exp(1j * turn)
    tried = np.outer(np.exp(1j * turn), track) + shift[:, None]
    fits = (np.abs(tried) >= RANGE_M[0]) & (np.abs(tried) <= RANGE_M[1])
    fits &= (np.abs(np.angle(tried)) <= limit) & (np.abs(tried.imag) <= HALF_WIDTH_M)
    for other in others:
        fits &= np.abs(tried - other @ [1, 1j]) >= PERSONAL_SPACE_M
    if not fits.all(axis=1).any():
        return None
    best = fits.all(axis=1).argmax()
    return Mount(xyz_m=(shift[best].real, shift[best].imag, 0), rpy_rad=(0, 0, turn[best] % math.tau)).matrix
