"""The built-in actions. Each gives a random person's motion over one repeating period."""

from collections.abc import Callable

import numpy as np

from rtpose_driver.simulator.acting import basic_actions, falling, lying, sitting, standing, walking, workout
from rtpose_driver.simulator.acting.actor import Actor
from rtpose_driver.simulator.acting.script import Script
from rtpose_driver.simulator.options import Action
from rtpose_driver.simulator.people.motion import Motion
from rtpose_driver.simulator.people.stature import pace_of, resized

LAP_S = 10.0
"""Everyone is back where they began after a whole number of laps, so such a recording loops without a jump."""

BY_JOINT_ANGLES: dict[Action, Callable[[Actor], None]] = {
    Action.WALK: basic_actions.walk,
    Action.WALK_WAVE: basic_actions.walk_and_wave,
    Action.WALK_SIT: basic_actions.walk_and_sit,
    Action.WAVE: basic_actions.wave,
    Action.LIFT_LEG: basic_actions.lift_legs,
    Action.RANDOM_POSE: basic_actions.strike_poses,
    Action.EXERCISE: basic_actions.exercise,
}
BY_KEY_POSES: dict[Action, Callable[[Script], None]] = {
    Action.SIT: sitting.sit,
    Action.SIT_STILL: sitting.sit_still,
    Action.STAND_STILL: standing.stand_still,
    Action.BEND: standing.bend,
    Action.FALL: falling.fall,
    Action.LIE: lying.lie,
    Action.WALK_STOP: walking.walk_and_stop,
    Action.WORKOUT: workout.workout,
    Action.PACE: walking.pace,
}


def acted(action: Action, rng: np.random.Generator, laps: int, stature_m: float | None = None) -> Motion:
    """A motion that repeats after `laps` times `LAP_S`. Without a stature, the person is any adult."""
    if stature_m is None:
        return _acted_by_adult(action, rng, laps, LAP_S)
    # A child does in one lap what takes an adult longer.
    motion = _acted_by_adult(action, rng, laps, round(LAP_S * pace_of(stature_m), 1))
    return resized(motion, stature_m, laps * LAP_S)


def improvised(rng: np.random.Generator) -> Motion:
    """One lap in which every joint wanders by itself."""
    actor = Actor(rng, 1, LAP_S)
    basic_actions.improvise(actor)
    return Motion("improvised", actor.joints(), repeats=True)


def _acted_by_adult(action: Action, rng: np.random.Generator, laps: int, lap_s: float) -> Motion:
    if action in BY_KEY_POSES:
        script = Script(rng, laps * lap_s)
        BY_KEY_POSES[action](script)
        return Motion(action.value, script.joints(), repeats=True, furniture=tuple(script.furniture))

    actor = Actor(rng, laps, lap_s)
    if action == Action.STILL:
        if rng.random() < 0.5:
            basic_actions.strike_poses(actor)
        joints = actor.joints()
        return Motion(action.value, np.repeat(joints[:1], len(joints), axis=0), repeats=True)
    BY_JOINT_ANGLES[action](actor)
    return Motion(action.value, actor.joints(), repeats=True, seat_m=actor.seat_m)
