"""Walking along a route, step by step, with each foot planted while it bears weight."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float64

from rtpose_driver.simulator.acting import pose
from rtpose_driver.simulator.acting.build import ANKLE_HEIGHT_M, Build
from rtpose_driver.simulator.geometry import Spot
from rtpose_driver.simulator.people.limbs import LEFT, OUTWARD, RIGHT, SIDES
from rtpose_driver.simulator.signals import Signal, blurred, ramp

KEYS_HZ = 30.0
SPEED_CHANGE_S = 0.8
"""How long it takes to start, to stop, or to round a corner."""
SHUFFLE_M = 0.6
"""People do not turn to face a place that is nearer than this. They step sideways or backward."""

Route = Float64[np.ndarray, "3 time"]
"""The x, y and heading of a walker."""


@dataclass(frozen=True)
class Gait:
    """One person's way of walking."""

    speed_mps: float
    steps_hz: float
    half_turn_s: float
    """How long they stay in one place to turn round."""
    foot_lift: float
    """How high the ankle rises, for each metre of a step's length."""
    arm_swing: tuple[float, float]
    """For each arm, how far it swings for each radian that the other side's leg does."""
    lean_rad: float
    bob_s: float
    """How many metres the pelvis sinks in each step, for each m/s of speed."""

    @classmethod
    def drawn(cls, rng: np.random.Generator, build: Build, speed_mps: float) -> "Gait":
        # Step length and step rate each grow with about the root of the speed: 0.73 m and 1.9 Hz at 1.4 m/s.
        steps_hz = 1.65 * speed_mps**0.42 * math.sqrt(0.85 / build.leg_m) * rng.uniform(0.94, 1.1)
        left, right = rng.uniform(0.3, 1.1) * rng.uniform(0.75, 1.25, 2)
        return cls(
            speed_mps=speed_mps,
            steps_hz=steps_hz,
            half_turn_s=rng.uniform(1.0, 1.4) / steps_hz,
            foot_lift=rng.uniform(0.19, 0.27),
            arm_swing=(left, right),
            lean_rad=rng.uniform(0, 0.08) * speed_mps,
            bob_s=rng.uniform(0.02, 0.038),
        )


def route(gait: Gait, start: Spot, stops: list[Spot]) -> Route:
    """From standing at the start, through each stop, to standing at the last. Only the last one's heading counts."""
    corners = [start]
    times_s = [SPEED_CHANGE_S / 2]

    def turn_to(heading_rad: float) -> None:
        turn_rad = corners[-1].turn_to_rad(heading_rad)
        corners.append(corners[-1].offset(turn_rad=turn_rad))
        times_s.append(times_s[-1] + gait.half_turn_s * abs(turn_rad) / math.pi)

    for stop in stops:
        x_m, y_m = stop.x_m - corners[-1].x_m, stop.y_m - corners[-1].y_m
        distance_m = math.hypot(x_m, y_m)
        speed_mps = min(gait.speed_mps, 0.6)
        if distance_m > SHUFFLE_M:
            turn_to(math.atan2(y_m, x_m))
            speed_mps = gait.speed_mps
        corners.append(Spot(stop.x_m, stop.y_m, corners[-1].heading_rad))
        times_s.append(times_s[-1] + distance_m / speed_mps)
    turn_to(stops[-1].heading_rad)

    time_s = np.arange(math.ceil((times_s[-1] + SPEED_CHANGE_S / 2) * KEYS_HZ) + 1) / KEYS_HZ
    abrupt = np.array([np.interp(time_s, times_s, values) for values in np.transpose(corners)])
    return blurred(abrupt, round(SPEED_CHANGE_S / 2 * KEYS_HZ))


def walking(gait: Gait, build: Build, stance: pose.Pose, path: Route, first_side: int) -> pose.Channels:
    """Poses at `KEYS_HZ` along the path. They begin and end in the stance, whose feet must be side by side."""
    count = path.shape[1]
    step_count = max(2, round((count - 1) / KEYS_HZ * gait.steps_hz))
    steps = np.linspace(0, step_count, count)
    forward = np.array([np.cos(path[2]), np.sin(path[2])])
    left = np.array([-forward[1], forward[0]])
    speed_mps = np.hypot(*np.gradient(path[:2], axis=1)) * KEYS_HZ
    under_way = ramp(steps, 0, 0.7) * ramp(steps, step_count, step_count - 0.7)

    channels = np.repeat(stance.channels(), count, axis=1)
    channels[pose.HEADING] = path[2]
    channels[pose.BEND] += gait.lean_rad * speed_mps / gait.speed_mps
    # The feet land closer to the middle line than they stand.
    half_width_m = stance.ankles_m[LEFT][1] * (1 - 0.35 * ramp(speed_mps, 0.1, 0.8))
    for side in SIDES:
        beside_m = path[:2] + OUTWARD[side] * half_width_m * left
        first_step = 0 if side == first_side else 1
        channels[pose.ANKLES[side]] = _ankle(gait, steps, beside_m, first_step)

    # The weight shifts over the foot that is on the ground.
    shift_m = -OUTWARD[first_side] * 0.022 * under_way * np.sin(np.pi * steps)
    channels[pose.PELVIS][:2] = path[:2] + shift_m * left
    apart_m = (channels[pose.ANKLES[LEFT]] - channels[pose.ANKLES[RIGHT]])[:2]
    left_leg_rad = blurred((apart_m * forward).sum(axis=0, keepdims=True), 4)[0] * under_way / (2 * build.leg_m)
    _swing_upper_body(channels, gait, left_leg_rad)
    # The pelvis is lowest while both feet are down.
    channels[pose.PELVIS][2] -= under_way * gait.bob_s * speed_mps * np.cos(np.pi * steps) ** 2
    channels[pose.PELVIS][2] -= under_way * _dip_m(build, channels, left)
    return channels


def _ankle(gait: Gait, steps: Signal, beside_m: np.ndarray, first_step: int) -> Float64[np.ndarray, "3 time"]:
    """One ankle, which moves in every second step. `beside_m` is where it would stand at each moment."""
    own_steps = np.arange(first_step, round(steps[-1]), 2)
    # A foot lands where the body will be a third of a step later.
    landings = np.append(own_steps[:-1] + 1.33, steps[-1])
    prints_m = np.array([np.interp(np.append(0, landings), steps, values) for values in beside_m])
    strides_m = np.diff(prints_m, axis=1)

    # The heel rises before the step begins, and the ankle is highest early in the swing.
    phase = steps - own_steps[:, None]
    from_rest = ramp(steps, 0, 0.4)
    travelled = ramp(phase, -0.08, 0.97) * from_rest
    raised = ramp(phase, -0.42, 0.22) * ramp(phase, 0.97, 0.15) * from_rest
    lifts_m = 0.02 + gait.foot_lift * np.hypot(*strides_m) / 2
    return np.vstack([prints_m[:, :1] + strides_m @ travelled, ANKLE_HEIGHT_M + lifts_m @ raised])


def _swing_upper_body(channels: pose.Channels, gait: Gait, left_leg_rad: Signal) -> None:
    """The hips turn with the legs, and the chest and the arms go against them."""
    channels[pose.SPIN] -= 0.2 * left_leg_rad
    channels[pose.TWIST] += 0.35 * left_leg_rad
    for side in SIDES:
        swing, _, _, elbow = channels[pose.ARMS[side]]
        # An arm that carries something swings little.
        freedom = 1.0 if elbow[0] < 0.8 else 0.15
        forward_rad = -OUTWARD[side] * freedom * gait.arm_swing[side] * left_leg_rad
        swing += forward_rad
        elbow += 0.4 * forward_rad + 1.2 * forward_rad**2


def _dip_m(build: Build, channels: pose.Channels, left: np.ndarray) -> Signal:
    """How much further the pelvis must sink for both legs to reach their ankles."""
    pelvis_m = channels[pose.PELVIS]
    dip_m = np.full(pelvis_m.shape[1], 0.004)
    for side in SIDES:
        ankle_m = channels[pose.ANKLES[side]]
        away_m = np.hypot(*(pelvis_m[:2] + OUTWARD[side] * build.hip_m * left - ankle_m[:2]))
        highest_m = ankle_m[2] + np.sqrt(np.maximum(build.leg_m**2 - away_m**2, (0.8 * build.leg_m) ** 2))
        dip_m = np.maximum(dip_m, pelvis_m[2] - highest_m)
    return 1.25 * blurred(dip_m[None], 6)[0]
