"""Decides for each frame whether the radar moves, and takes that motion out of its points."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_inference.networks.general.steps import VELOCITY, Cloud
from rtpose_inference.runtime.still_world import Fit, StillWorld, Velocity, sight_lines

AT_REST: Velocity = np.zeros(2)
FINEST_DOPPLER_MPS, COARSEST_DOPPLER_MPS = 0.03, 0.7
FINE_DOPPLER_MPS = 0.045
"""With steps this fine, limbs spread a person's points so widely that people cannot pass for a room."""
FEWEST_THINGS, SEVERAL_THINGS, WHOLE_ROOM = 2.3, 3.5, 9.0
"""Amounts of support, in things that agree."""
USUAL_SHARE, CONVINCING_SHARE = 0.35, 0.55
"""Of all things in view."""
LEAST_STEPS = 2.5
"""Furniture flickers by a Doppler step, so a slower start is believed only from a radar that has seen it stand."""
PROOF_FRAMES, PROOF_S = 3, 0.28
STEADY_MPS, JOLT_MPS = 0.12, 0.4
"""How much the velocity may change from frame to frame: to prove a start, and once under way."""
SLOWEST_MPS, SLOWEST_RADPS = 0.02, 0.02
LONGEST_GAP_S = 1.0
SETTLING_S = 1.0
"""For this long after it last moved, a radar may still be creeping by less than Doppler shows."""
DOUBT_S = 3.0
"""A radar that moved, and sees nothing to go by for this long, has stopped: some firmware then reports nothing."""
STILL_STEPS, STILL_MPS, STILL_SHARE = 1.2, 0.02, 0.05
"""A point is still within the sum of so many Doppler steps, this speed, and this share of the radar's own."""
CANNOT_BE_TOLD = (
    "The radar's own motion cannot be told: it was moving, and now sees too little that stands still. "
    "No new people are reported meanwhile. Odometry would help."
)


class Odometry(NamedTuple):
    """In level axes."""

    velocity_mps: Velocity
    turning_radps: float


class Move(NamedTuple):
    """What the radar has done since the frame before."""

    velocity_mps: Velocity = AT_REST
    before_to_now: Float64[np.ndarray, "4 4"] | None = None
    """Takes what stands still from the axes of that frame to those of this one. None for a radar that stands."""
    is_known: bool = True
    """If not, a radar that moves is taken to go on as it did, and one that stands may just have started."""


class OwnMotion:
    """It serves one stream, whose clouds are in level axes on the floor under the radar.

    Walkers and their ghosts can look like a room that moves, but not for long and not at one velocity. So it takes
    much to believe that a radar has started, and little to believe that it goes on.
    """

    def __init__(self, radar_height_m: float) -> None:
        self._radar_height_m = radar_height_m
        self._doppler_step_mps = COARSEST_DOPPLER_MPS
        self._has_seen_a_still_room = False
        self._signs_of_a_start: list[tuple[float, Velocity]] = []
        """The times and fits of the latest frames in a row that looked like motion."""
        self._velocity_mps = AT_REST
        self._last_s: float | None = None
        self._moved_s = -math.inf
        self._is_in_doubt = False

    @property
    def has_fine_doppler(self) -> bool:
        return self._doppler_step_mps < FINE_DOPPLER_MPS

    def update(self, time_s: float, cloud: Cloud, odometry: Odometry | None) -> Move:
        elapsed_s = 0.0 if self._last_s is None else min(time_s - self._last_s, LONGEST_GAP_S)
        self._last_s = time_s
        self._doppler_step_mps = max(_least_gap_mps(cloud, self._doppler_step_mps), FINEST_DOPPLER_MPS)

        world = StillWorld(cloud, self._radar_height_m, self._doppler_step_mps)
        assumed = world.at(odometry.velocity_mps if odometry else AT_REST)
        found_mps: Velocity | None
        if self._is_in_doubt or time_s - self._moved_s <= SETTLING_S:
            found_mps = self._going_on(time_s, world, assumed, has_odometry=odometry is not None)
        else:
            found_mps = self._starting(time_s, world, assumed)
        self._is_in_doubt = found_mps is None

        velocity_mps = self._velocity_mps if found_mps is None else found_mps
        shift_m = (self._velocity_mps + velocity_mps) / 2 * elapsed_s
        self._velocity_mps = velocity_mps
        turning_radps = odometry.turning_radps if odometry else 0.0
        if found_mps is not None and (math.hypot(*found_mps) > SLOWEST_MPS or abs(turning_radps) > SLOWEST_RADPS):
            self._moved_s = time_s
            self._signs_of_a_start = []
        if self._is_in_doubt or time_s - self._moved_s <= SETTLING_S:
            return Move(velocity_mps, _before_to_now(shift_m, turning_radps * elapsed_s), not self._is_in_doubt)
        return Move(is_known=not self._signs_of_a_start)

    def _starting(self, time_s: float, world: StillWorld, assumed: Fit) -> Velocity:
        """The velocity of a radar that stood until now. It is the assumed one, until a start is proven."""
        if assumed.support >= max(SEVERAL_THINGS, CONVINCING_SHARE * world.things):
            self._has_seen_a_still_room = True
        fit = self._convincing_fit(world, assumed)
        if fit is None:
            self._signs_of_a_start = []
            return assumed.velocity_mps
        if self._signs_of_a_start and math.dist(fit.velocity_mps, self._signs_of_a_start[-1][1]) > STEADY_MPS:
            self._signs_of_a_start = []
        self._signs_of_a_start.append((time_s, fit.velocity_mps))

        has_lasted = len(self._signs_of_a_start) >= PROOF_FRAMES and time_s - self._signs_of_a_start[0][0] >= PROOF_S
        if has_lasted or fit.support >= WHOLE_ROOM or self.has_fine_doppler:
            return fit.velocity_mps
        return assumed.velocity_mps

    def _convincing_fit(self, world: StillWorld, assumed: Fit) -> Fit | None:
        fewest = FEWEST_THINGS if self.has_fine_doppler else SEVERAL_THINGS
        least_support = max(fewest, CONVINCING_SHARE * world.things, 2 * assumed.support)
        if world.things < least_support:
            return None
        fit = world.best_fit(assumed.velocity_mps)
        is_quick = math.hypot(*fit.velocity_mps) > LEAST_STEPS * self._doppler_step_mps
        if fit.support >= least_support and (is_quick or self._has_seen_a_still_room):
            return fit
        return None

    def _going_on(self, time_s: float, world: StillWorld, assumed: Fit, *, has_odometry: bool) -> Velocity | None:
        """The velocity of a radar that was just moving, or None if nothing tells."""
        least_support = max(FEWEST_THINGS, USUAL_SHARE * world.things)
        if world.things >= least_support:
            fit = world.best_fit(self._velocity_mps)
            is_likely = math.dist(fit.velocity_mps, self._velocity_mps) < JOLT_MPS or fit.support >= WHOLE_ROOM
            # With coarse Doppler, the odometry is the more exact of the two wherever they agree.
            if is_likely and fit.support >= max(least_support, 1.15 * assumed.support):
                return fit.velocity_mps
        if has_odometry or assumed.support >= least_support:
            return assumed.velocity_mps
        if time_s - self._moved_s < DOUBT_S or world.things >= WHOLE_ROOM:
            return None
        return AT_REST

    def removed(self, cloud: Cloud, velocity_mps: Velocity) -> Cloud:
        """The points that a radar at rest in the same place would give."""
        forward, left, _ = sight_lines(cloud, self._radar_height_m)
        over_ground_mps = cloud[:, VELOCITY] + forward * velocity_mps[0] + left * velocity_mps[1]
        # An error in a point's direction leaves some of the radar's speed in it. Directions are worst at the sides.
        misplaced_mps = STILL_SHARE * math.hypot(*velocity_mps) / np.maximum(forward, 0.3) ** 2
        still_mps = STILL_STEPS * self._doppler_step_mps + STILL_MPS + misplaced_mps
        result = cloud.copy()
        result[:, VELOCITY] = np.where(np.abs(over_ground_mps) < still_mps, 0, over_ground_mps)
        return result


def _least_gap_mps(cloud: Cloud, so_far_mps: float) -> float:
    """The least difference between two velocities, with zero among them.

    The networks are told the least speed instead. That cannot serve here, since a moving radar may show no slow point.
    """
    velocities_mps = np.sort(np.concatenate([cloud[:, VELOCITY], [0.0]]))
    gaps_mps = velocities_mps[1:] - velocities_mps[:-1]
    return float(gaps_mps[gaps_mps > 0].min(initial=so_far_mps))


def _before_to_now(shift_m: Float64[np.ndarray, "2"], turn_rad: float) -> Float64[np.ndarray, "4 4"]:
    """The radar turns by half, shifts, and turns by the other half, which is very nearly its arc."""
    half_turn = np.eye(4)
    cos = math.cos(turn_rad / 2)
    sin = math.sin(turn_rad / 2)
    half_turn[:2, :2] = [[cos, sin], [-sin, cos]]
    shift = np.eye(4)
    shift[:2, 3] = -shift_m
    return half_turn @ shift @ half_turn
