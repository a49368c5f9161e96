"""A standing person who is moved by adding to their joint angles. The basic actions are made this way."""

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import Joint
from rtpose_driver.simulator.acting.axes import Axes, Vectors, upper_arm_axes
from rtpose_driver.simulator.acting.build import ANKLE_HEIGHT_M, HEAD_FORWARD_M, SHOULDER_RISE_M, Build
from rtpose_driver.simulator.people.limbs import HIPS, LEFT, OUTWARD, RIGHT, SHOULDERS, SIDES
from rtpose_driver.simulator.people.motion import SAMPLE_RATE_HZ
from rtpose_driver.simulator.signals import Period, Signal

Angles = Float64[np.ndarray, "angle time"]

# The rows of an actor's trunk, of each leg, and of each arm.
BEND, LEAN, TWIST = range(3)
LEG_SWING, LEG_SPREAD, KNEE = range(3)
ARM_SWING, ARM_LIFT, ARM_ROLL, ELBOW = range(4)

SUPPORT_BLEND_M = 0.01
"""The weight passes from one foot to the other while their heights differ by about this much."""


class Actor:
    """Angles are radians from standing with the arms down. Positive is forward, or outward.

    A new actor stands and fidgets. The lower foot always rests on the floor, unless `airborne_m` lifts it.
    """

    def __init__(self, rng: np.random.Generator, laps: int, lap_s: float) -> None:
        self.rng = rng
        self.lap_s = lap_s
        self.build = Build.drawn(rng)
        self.period = Period(rng, laps * lap_s, SAMPLE_RATE_HZ)
        self.seat_m: Float64[np.ndarray, "3"] | None = None

        self._restlessness = np.exp(rng.uniform(-4, 0))
        self.place_m = self._restlessness * 0.015 * self.period.noises(0.5, 2)
        self.airborne_m = np.zeros_like(self.period.time_s)
        self.heading = self._restlessness * 0.05 * self.period.noise(0.3)
        self.trunk = self._fidgeting([0, 0, 0], 0.04)
        self.legs = np.array([self._fidgeting([0.03, 0.03, 0.1], 0.03) for _ in SIDES])
        self.arms = np.array([self._fidgeting([0, 0.15, 0, 0.3], 0.07) for _ in SIDES])

    def _fidgeting(self, usual_angles: list[float], spread: float) -> Angles:
        angles = []
        for usual in usual_angles:
            own = usual + self.rng.normal(0, spread)
            angles.append(own + self._restlessness * spread * self.period.noise(0.5))
        return np.array(angles)

    def step_back(self, distance_m: Signal) -> None:
        self.place_m -= distance_m * np.array([np.cos(self.heading), np.sin(self.heading)])

    def steady_laps(self) -> Signal:
        """How many laps someone has walked who keeps a nearly even speed."""
        return self.period.time_s / self.lap_s + 0.008 * self.period.noise(0.2) + self.rng.random()

    def walk(self, laps: Signal, size: float = 1.0) -> int:
        """Follow an oval, with `laps` saying how far round. Returns 1 if it runs anticlockwise, and else -1."""
        along_m, across_m = size * self.rng.uniform([1.2, 0.4], [2.4, 1.1])
        direction = int(self.rng.choice([-1, 1]))
        across_m *= direction
        angle = 2 * np.pi * laps
        tangent_x, tangent_y = -along_m * np.sin(angle), across_m * np.cos(angle)
        self.place_m += [along_m * np.cos(angle), across_m * np.sin(angle)]
        self.heading += np.unwrap(np.arctan2(tangent_y, tangent_x))
        self._stride(np.hypot(tangent_x, tangent_y) * np.gradient(angle, self.period.time_s))
        return direction

    def _stride(self, speed_mps: Signal) -> None:
        """Swing the limbs to suit the speed, with a whole number of strides in the period."""
        stride_m = self.rng.uniform(1.0, 1.3) * np.sqrt(np.maximum(speed_mps, 1e-6))
        strides = np.cumsum(speed_mps / stride_m) / SAMPLE_RATE_HZ
        gait = 2 * np.pi * (strides - strides[0]) * round(strides[-1]) / (strides[-1] - strides[0])
        leg_swing = stride_m / 4 / self.build.leg_m
        arm_swing = self.rng.uniform(0.3, 1.3) * leg_swing
        for side, phase in ((LEFT, gait), (RIGHT, gait + np.pi)):
            self.legs[side, LEG_SWING] += leg_swing * (np.sin(phase) + 0.45)
            self.legs[side, KNEE] += leg_swing * (0.4 + 2.8 * np.maximum(np.cos(phase + 0.45), 0) ** 2)
            self.arms[side, ARM_SWING] -= arm_swing * np.sin(phase)
            self.arms[side, ELBOW] += arm_swing * (1 - np.sin(phase)) / 2
        self.trunk[TWIST] += 0.3 * leg_swing * np.sin(gait)

    def joints(self) -> Float64[np.ndarray, "time 15 3"]:
        build = self.build
        hips = Axes.facing(self.heading)
        chest = hips.pitched(self.trunk[BEND]).rolled(self.trunk[LEAN]).yawed(self.trunk[TWIST])
        joints = np.zeros((len(Joint), 3, len(self.heading)))
        joints[Joint.THORAX] = build.spine_m * chest.up
        joints[Joint.HEAD] = (build.spine_m + build.neck_m) * chest.up + HEAD_FORWARD_M * chest.forward
        for side in SIDES:
            outward = OUTWARD[side]
            leg = self.legs[side]
            thigh = hips.pitched(-leg[LEG_SWING]).rolled(outward * leg[LEG_SPREAD])
            hip_m = outward * build.hip_m * hips.left
            joints[HIPS[side] : HIPS[side] + 3] = _limb(hip_m, thigh, build.thigh_m, leg[KNEE], build.shin_m)

            arm = self.arms[side]
            upper_arm = upper_arm_axes(chest, outward, arm[:ELBOW])
            shoulder_m = outward * build.shoulder_m * chest.left + (build.spine_m + SHOULDER_RISE_M) * chest.up
            joints[SHOULDERS[side] : SHOULDERS[side] + 3] = _limb(
                shoulder_m, upper_arm, build.upper_arm_m, -arm[ELBOW], build.forearm_m
            )

        # This is a soft minimum, because a corner in the height would be a jump in speed.
        left_m, right_m = joints[Joint.LEFT_ANKLE, 2], joints[Joint.RIGHT_ANKLE, 2]
        lowest_m = -SUPPORT_BLEND_M * np.logaddexp(-left_m / SUPPORT_BLEND_M, -right_m / SUPPORT_BLEND_M)
        joints += np.vstack([self.place_m, ANKLE_HEIGHT_M + self.airborne_m - lowest_m])
        return np.ascontiguousarray(joints.transpose(2, 0, 1))


def _limb(root_m: Vectors, upper: Axes, upper_m: float, bend: Signal, lower_m: float) -> list[Vectors]:
    """The three joints of an arm or a leg. A positive bend takes its end backward."""
    middle_m = root_m - upper_m * upper.up
    return [root_m, middle_m, middle_m - lower_m * upper.pitched(bend).up]
