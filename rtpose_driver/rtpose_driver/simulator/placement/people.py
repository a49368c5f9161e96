"""Chooses each person's motion, and puts it where they stay in view and collide with nothing.

Places are measured from the floor under the radar, with x along the radar's heading.
"""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Complex128, Float64

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint
from rtpose_driver.simulator.acting.actions import BY_KEY_POSES, LAP_S, acted, improvised
from rtpose_driver.simulator.geometry import Spot
from rtpose_driver.simulator.options import DISTANCE_LIMITS_M, PAPER_ACTIONS, Action, SceneOptions
from rtpose_driver.simulator.people.motion import Motion
from rtpose_driver.simulator.people.motion_files import read_motions
from rtpose_driver.simulator.people.stature import pace_of, resized
from rtpose_driver.simulator.people.variation import varied
from rtpose_driver.simulator.placement.view import View, on_floor
from rtpose_driver.simulator.signals import Signal

USUAL_DISTANCE_M = (2.0, 8.0)
PERSONAL_SPACE_M = 0.75
"""Between two pelvises."""
LIMB_SPACE_M = 0.3
"""Between any joints of two people, and between anyone and the rig."""
FURNITURE_SPACE_M = 0.1
IN_ONE_PLACE_M = 0.3
FACING_SHARE = 0.7
FACING_RAD = math.radians(75)
"""Of the people who stay in one place, `FACING_SHARE` face the rig, to within this angle."""
IMPROVISED_SHARE = 0.25
MAX_LAPS = 6
PLACES_TRIED = 400
PLACES_CHECKED = 40
MOTIONS_TRIED = 5
GROUPS_TRIED = 40
STRICT_GROUPS = 10
"""The first tries keep every trunk in the beam. If the mount does not allow that, any part of a body will do."""

Tracks = Complex128[np.ndarray, "candidate time"]


def laps_for(seconds: float) -> int:
    """The motion of a scene of this length repeats after so many laps."""
    return min(math.ceil(seconds / LAP_S), MAX_LAPS)


def placed_people(rng: np.random.Generator, options: SceneOptions, view: View, time_s: Signal) -> list[Motion]:
    """Everyone's motion. The rules are checked at the given times."""
    clips = [clip for path in options.motions for clip in read_motions(path)]
    for attempt in range(GROUPS_TRIED):
        rules = _Rules(view, options.distance_m or USUAL_DISTANCE_M, time_s, whole_trunk=attempt < STRICT_GROUPS)
        people: list[Motion] = []
        for _ in range(options.people * MOTIONS_TRIED):
            motion = _drawn_motion(rng, options, clips, first=not people)
            placed = rules.placed(rng, motion, people)
            if placed is not None:
                people.append(placed)
            if len(people) == options.people:
                break
        if len(people) == options.people:
            return people

    nearest_m, furthest_m = options.distance_m or USUAL_DISTANCE_M
    where = f"at {nearest_m:g} m" if nearest_m == furthest_m else f"between {nearest_m:g} and {furthest_m:g} m"
    raise InputError(
        f"this motion does not let {options.people} stay {where} and in the radar's view without colliding; use "
        "fewer --people, fewer --seconds, a wider --distance, another --tilt, or motion that travels less"
    )


def _drawn_motion(rng: np.random.Generator, options: SceneOptions, clips: list[Motion], *, first: bool) -> Motion:
    stature_m = rng.uniform(*options.stature_m) if options.stature_m else None
    if options.wide and rng.random() < IMPROVISED_SHARE:
        motion = improvised(rng)
    elif clips and (not options.actions or rng.random() < 0.5):
        weights = np.sqrt([len(clip.samples) for clip in clips])
        motion = clips[rng.choice(len(clips), p=weights / weights.sum())]
    else:
        actions = options.actions
        if not actions:
            actions = (Action.WALK,) if first else PAPER_ACTIONS
        action = actions[rng.integers(len(actions))]
        if not options.wide:
            return acted(action, rng, laps_for(options.seconds), stature_m)
        motion = acted(action, rng, laps_for(options.seconds))

    if stature_m is None:
        return varied(rng, motion, options.seconds) if options.wide else motion
    if options.wide:
        motion = varied(rng, motion, options.seconds * pace_of(stature_m))
    return resized(motion, stature_m)


@dataclass(frozen=True)
class _Rules:
    view: View
    distance_m: tuple[float, float]
    time_s: Signal
    whole_trunk: bool

    def placed(self, rng: np.random.Generator, motion: Motion, others: list[Motion]) -> Motion | None:
        """The motion, turned and shifted to a random place that keeps the rules. None if no such place is found."""
        joints = motion.nearest_samples(self.time_s)
        track_m = on_floor(joints[:, Joint.PELVIS])
        turns_rad, shifts_m = self._candidates(rng, motion, track_m)
        tracks_m = np.outer(np.exp(1j * turns_rad), track_m) + shifts_m[:, None]

        # The pelvis is tested for all candidates at once, and the whole body only for those that pass.
        fits = self._in_range(tracks_m) & self.view.covers(tracks_m)
        for other in others:
            fits &= np.abs(tracks_m - on_floor(other.floor_track(self.time_s))) >= PERSONAL_SPACE_M
        passed = np.flatnonzero(fits.all(axis=1))
        passed = passed[self._in_beam(tracks_m[passed], joints[..., 2])]
        for index in passed[:PLACES_CHECKED]:
            spot = Spot(shifts_m[index].real, shifts_m[index].imag, turns_rad[index])
            placed = motion.moved(spot.matrix)
            if self._clear_of_rig(placed) and not any(self._collide(placed, other) for other in others):
                return placed
        return None

    def _candidates(
        self, rng: np.random.Generator, motion: Motion, track_m: np.ndarray
    ) -> tuple[Float64[np.ndarray, " candidate"], Complex128[np.ndarray, " candidate"]]:
        """Turns, and the shifts that then take the middle of the track to random places in view."""
        limit_rad = self.view.azimuth_rad
        bearings_rad, turns_rad = rng.uniform([-limit_rad, -np.pi], [limit_rad, np.pi], (PLACES_TRIED, 2)).T
        middle_m = track_m.mean()
        if np.abs(track_m - middle_m).max() < IN_ONE_PLACE_M and rng.random() < FACING_SHARE:
            left = (motion.samples[:, Joint.LEFT_HIP] - motion.samples[:, Joint.RIGHT_HIP]).mean(axis=0)
            heading_rad = np.arctan2(-left[0], left[1])
            turns_rad = bearings_rad + np.pi + turns_rad * FACING_RAD / np.pi - heading_rad
        places_m = rng.uniform(*self.distance_m, PLACES_TRIED) * np.exp(1j * bearings_rad)
        return turns_rad, places_m - middle_m * np.exp(1j * turns_rad)

    def _in_range(self, tracks_m: Tracks) -> Bool[np.ndarray, "candidate time"]:
        nearest_m, furthest_m = self.distance_m
        if nearest_m == furthest_m:
            # That distance is for the middle of the path. The margin lets someone who stands at a limit sway.
            nearest_m = DISTANCE_LIMITS_M[0] - IN_ONE_PLACE_M
            furthest_m = DISTANCE_LIMITS_M[1] + IN_ONE_PLACE_M
        distances_m = np.abs(tracks_m)
        return (distances_m >= nearest_m) & (distances_m <= furthest_m)

    def _in_beam(self, tracks_m: Tracks, heights_m: Float64[np.ndarray, "time 15"]) -> Bool[np.ndarray, " candidate"]:
        pelvis = self.view.sees_height(tracks_m, heights_m[:, Joint.PELVIS])
        if self.whole_trunk:
            return (pelvis & self.view.sees_height(tracks_m, heights_m[:, Joint.THORAX])).all(axis=1)
        knee = self.view.sees_height(tracks_m, heights_m[:, Joint.LEFT_KNEE])
        head = self.view.sees_height(tracks_m, heights_m[:, Joint.HEAD])
        return (pelvis | knee | head).all(axis=1)

    def _clear_of_rig(self, motion: Motion) -> bool:
        points_m = np.vstack([motion.nearest_samples(self.time_s).reshape(-1, 3), motion.furniture_outline_m()])
        return bool(np.abs(on_floor(points_m)).min() >= LIMB_SPACE_M)

    def _collide(self, one: Motion, other: Motion) -> bool:
        if self._in_furniture(one, other) or self._in_furniture(other, one):
            return True
        # Upright people need only their personal space. Those who may lie or stretch out their legs need more.
        if one.action not in BY_KEY_POSES and other.action not in BY_KEY_POSES:
            return False
        these_m = on_floor(one.nearest_samples(self.time_s))
        those_m = on_floor(other.nearest_samples(self.time_s))
        return bool(np.abs(these_m[:, :, None] - those_m[:, None]).min() < LIMB_SPACE_M)

    def _in_furniture(self, visitor: Motion, owner: Motion) -> bool:
        """Whether the visitor, or their furniture, ever touches the owner's."""
        points_m = np.vstack([visitor.nearest_samples(self.time_s).reshape(-1, 3), visitor.furniture_outline_m()])
        return any(block.gap_m(points_m).min() < FURNITURE_SPACE_M for block in owner.all_furniture())
