"""The built-in actions, as joint angles over one repeating period."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from jaxtyping import Float64
from scipy.spatial.transform import Rotation

from rtpose_core.people.skeleton import Joint
from rtpose_driver.simulator.motion import SAMPLE_RATE_HZ, Motion
from rtpose_driver.simulator.options import Action

LAP_S = 10.0
"""Walkers are back where they began after each lap, so a recording of whole laps loops without a jump."""
ANKLE_HEIGHT_M = 0.07
LEFT, RIGHT = 0, 1

Signal = Float64[np.ndarray, " time"]


@dataclass(frozen=True)
class _Build:
    """Lengths in metres."""

    hip: float
    thigh: float
    shin: float
    spine: float
    neck: float
    shoulder: float
    upper_arm: float
    forearm: float

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "_Build":
        typical = np.array([0.1, 0.43, 0.42, 0.46, 0.225, 0.19, 0.29, 0.22])
        return cls(*typical * rng.uniform(0.88, 1.1) * rng.normal(1, 0.04, len(typical)))


class _Actor:
    """Angles are radians from standing with the arms down. Positive is forward, or outward."""

    def __init__(self, rng: np.random.Generator, laps: int) -> None:
        self.rng, self.period_s, self.build = rng, laps * LAP_S, _Build.drawn(rng)
        self.time = np.arange(round(self.period_s * SAMPLE_RATE_HZ) + 1) / SAMPLE_RATE_HZ
        self.seat_m: Float64[np.ndarray, "3"] | None = None
        sway = np.exp(rng.uniform(-4, 0))

        def fidgeting(rest: list[float], spread: float) -> Float64[np.ndarray, "angle time"]:
            return np.array([a + rng.normal(0, spread) + sway * spread * self.wander(0.5) for a in rest])

        self.place = sway * 0.015 * np.array([self.wander(0.5), self.wander(0.5)])
        self.airborne_m = np.zeros_like(self.time)
        self.heading = sway * 0.05 * self.wander(0.3)
        self.trunk = fidgeting([0, 0, 0], 0.04)  # forward, sideways, twist
        self.legs = np.array([fidgeting([0.03, 0.03, 0.1], 0.03) for _ in range(2)])  # swing, spread, knee
        self.arms = np.array([fidgeting([0, 0.15, 0, 0.3], 0.07) for _ in range(2)])  # swing, lift, roll, elbow

    def wander(self, top_hz: float) -> Signal:
        """Smooth, periodic noise of about unit size."""
        cycles = self.rng.integers(1, max(2, round(top_hz * self.period_s)), 4, endpoint=True)
        phases = 2 * np.pi * (np.outer(self.time / self.period_s, cycles) + self.rng.random(4))
        return np.sin(phases).sum(axis=1) / np.sqrt(2)

    def cycle(self, hz: float) -> Signal:
        """A phase in radians that completes a whole number of turns in the period."""
        return 2 * np.pi * (max(1, round(hz * self.period_s)) * self.time / self.period_s + self.rng.random())

    def walk(self, laps: Signal, size: float = 1.0) -> None:
        """Follow an oval, `laps` saying how far round at each moment."""
        rng, turn = self.rng, 2 * np.pi * laps
        along, across = size * rng.uniform([1.2, 0.4], [2.4, 1.1]) * [1, rng.choice([-1, 1])]
        self.place += [along * np.cos(turn), across * np.sin(turn)]
        self.heading += np.unwrap(np.arctan2(across * np.cos(turn), -along * np.sin(turn)))
        speed = np.hypot(along * np.sin(turn), across * np.cos(turn)) * np.gradient(turn, self.time)
        stride_m = rng.uniform(1.0, 1.3) * np.sqrt(np.maximum(speed, 1e-6))
        strides = np.cumsum(speed / stride_m) / SAMPLE_RATE_HZ
        gait = 2 * np.pi * (strides - strides[0]) * round(strides[-1]) / (strides[-1] - strides[0])
        swing, arm_share = stride_m / 4 / (self.build.thigh + self.build.shin), rng.uniform(0.3, 1.3)
        for side, phase in ((LEFT, gait), (RIGHT, gait + np.pi)):
            self.legs[side, 0] += swing * (np.sin(phase) + 0.45)
            self.legs[side, 2] += swing * (0.4 + 2.8 * np.maximum(np.cos(phase + 0.45), 0) ** 2)
            self.arms[side, 0] -= arm_share * swing * np.sin(phase)
            self.arms[side, 3] += arm_share * swing * (1 - np.sin(phase)) / 2
        self.trunk[2] += 0.3 * swing * np.sin(gait)

    def steady_laps(self) -> Signal:
        return self.time / LAP_S + 0.008 * self.wander(0.2) + self.rng.random()

    def wave(self) -> None:
        rng = self.rng
        for side in [[LEFT], [RIGHT], [LEFT, RIGHT]][rng.choice(3, p=[0.4, 0.4, 0.2])]:
            beat = np.sin(self.cycle(rng.uniform(0.6, 1.8)))
            self.arms[side] = [
                rng.uniform(-0.2, 0.4) + 0.1 * self.wander(0.3),
                rng.uniform(1.0, 2.3) + rng.uniform(0.05, 0.45) * beat + 0.15 * self.wander(0.3),
                rng.uniform(0.8, 1.6) + 0.1 * self.wander(0.3),
                rng.uniform(0.5, 1.4) + rng.uniform(0.2, 0.5) * beat,
            ]

    def lift_legs(self) -> None:
        rng, phase = self.rng, self.cycle(self.rng.uniform(0.2, 0.45))
        lifted = np.array([rng.uniform(0.5, 1.5), rng.uniform(0, 0.4), 0])
        lifted[2] = lifted[0] * rng.uniform(0.1, 1.2)
        for side, sign in ((LEFT, 1), (RIGHT, -1)):
            self.legs[side] += np.outer(lifted, np.maximum(sign * np.sin(phase), 0) ** 2)

    def strike_poses(self) -> None:
        """Stretch, bend, twist and squat, holding each pose for a moment."""
        rng, count = self.rng, round(self.period_s / self.rng.uniform(2, 4))
        index, part = np.divmod((self.time / self.period_s + rng.random()) * count, 1)
        blend, index = _ramp(part, 0, rng.uniform(0.45, 0.9)), index.astype(int)

        def between(low: list[float], high: list[float], chance: float) -> Float64[np.ndarray, "angle time"]:
            poses = rng.uniform(low, high, (count, len(low))) * (rng.random((count, 1)) < chance)
            return poses[index % count].T * (1 - blend) + poses[(index + 1) % count].T * blend

        self.trunk += between([-0.2, -0.4, -0.7], [0.3, 0.4, 0.7], 0.6)
        self.trunk[0] += between([0.3], [1.1], 0.15)[0]
        self.legs += np.array([[1.0], [0.15], [1.9]]) * between([0.2], [1.0], 0.15)
        for side in (LEFT, RIGHT):
            self.arms[side] += between([-0.4, 0, -0.5, 0], [1.0, 2.6, 1.5, 1.5], 0.5)
            self.arms[side, 0] += between([0.3], [2.2], 0.3)[0]

    def roaming(self, top_hz: float, middles: list[float], spreads: list[float]) -> Float64[np.ndarray, "angle time"]:
        noise = np.array([self.wander(top_hz) for _ in middles])
        return self.rng.uniform(0.3, 1.1) * (np.c_[middles] + np.c_[spreads] * np.tanh(noise))

    def improvise(self) -> None:
        """Every joint wanders by itself, so that a network must read each limb and cannot guess it."""
        rng, roaming = self.rng, partial(self.roaming, self.rng.uniform(0.3, 1.1))
        self.trunk += roaming([0.2, 0, 0], [0.45, 0.25, 0.45])
        arms = [roaming([0.6, 0.9, 0.5, 0.9], [1.1, 1.0, 0.9, 1.0]) for _ in range(2)]
        self.arms += arms[0] if rng.random() < 0.25 else arms
        feet = rng.random()
        if feet < 0.3:
            self.walk(self.steady_laps(), size=rng.uniform(0.3, 1))
        elif feet < 0.75:
            self.legs += [roaming([0.25, 0.15, 0.5], [0.65, 0.22, 0.55]) for _ in range(2)]
            self.legs += np.array([[1.0], [0.15], [1.9]]) * roaming([0.5], [0.5]) * (rng.random() < 0.3)
            self.heading += rng.uniform(0, 1.2) * self.wander(0.3)
            self.place += rng.uniform(0, 0.4) * np.array([self.wander(0.3), self.wander(0.3)])

    def exercise(self) -> None:
        """One of: bend and crouch, hop, jog, or turn about with hands at work."""
        rng, roaming = self.rng, partial(self.roaming, self.rng.uniform(0.3, 0.9))
        kind, crouch = rng.random(), np.zeros_like(self.time)
        hands = [roaming([0.5, 0.2, 0, 1.2], [0.7, 0.35, 0.7, 0.9]) for _ in range(2)]
        if kind < 0.4:
            down = _ramp(self.wander(0.4), -1.2, 0.6)
            bend, crouch = rng.uniform(0.3, 1.6) * down, rng.uniform(0, 1.3) * down
            self.trunk += roaming([0, 0, 0], [0.15, 0.2, 0.35]) + np.outer([1, 0, 0], bend)
            self.arms += rng.uniform(0.2, 1) * np.array(hands) + np.outer([rng.uniform(0.3, 1), 0, 0, 0], bend)
            self.legs += [np.outer([0.18, 0, 0], bend) + roaming([0, 0.15, 0.1], [0.25, 0.1, 0.1]) for _ in range(2)]
            self.place -= 0.15 * bend * np.array([np.cos(self.heading), np.sin(self.heading)])
        elif kind < 0.55:
            beat = np.sin(self.cycle(rng.uniform(0.6, 1.8)))
            self.airborne_m += rng.uniform(0.05, 0.35) * np.maximum(beat, 0) ** 2
            crouch = rng.uniform(0.2, 0.9) * np.maximum(-beat, 0) ** 2
            self.trunk[0] += rng.uniform(0.2, 0.9) * crouch
            self.arms += np.outer(rng.uniform(0, [1.0, 1.2, 0, 0.6]) * rng.random(), 1 + beat)
            self.legs[rng.integers(2)] += np.c_[rng.uniform([-0.4, 0, 0.6], [0.9, 0.3, 1.6])] * (rng.random() < 0.4)
            self.place += rng.uniform(0, 0.5) * np.array([self.wander(0.2), self.wander(0.2)])
        elif kind < 0.7:
            self.walk(rng.integers(2, 4) * self.steady_laps())
            self.arms[:, 3] += rng.uniform(0.6, 1.5)
            self.trunk[0] += rng.uniform(0.05, 0.3)
            crouch += rng.uniform(0, 0.25)
        else:
            self.arms += hands
            self.trunk += roaming([0.2, 0, 0], [0.3, 0.2, 0.6])
            self.legs += [roaming([0.1, 0.15, 0.2], [0.45, 0.15, 0.2]) for _ in range(2)]
            self.heading += rng.uniform(0, 1.5) * self.wander(0.3)
            self.place += rng.uniform(0, 0.3) * np.array([self.wander(0.4), self.wander(0.4)])
            crouch = roaming([0.2], [0.2])[0]
        self.legs += np.outer([1.0, 0.15, 1.8], crouch)

    def walk_and_sit(self) -> None:
        """Each lap ends beside a chair: turn, sit, stand up, turn back."""
        lap, part = np.divmod(self.time / LAP_S + self.rng.random(), 1)
        self.walk(lap + _ramp(part, 0, 0.62), size=0.4)
        self.heading += np.pi / 2 * (_ramp(part, 0.56, 0.66) - _ramp(part, 0.94, 1))
        seated = _ramp(part, 0.64, 0.75) - _ramp(part, 0.86, 0.96)
        self.legs += np.outer([1.42, 0.08, 1.35], seated)
        self.arms += np.outer([0.3, 0, 0, 0.7], seated)
        self.trunk[0] += 2.4 * seated * (1 - seated)
        self.place -= self.build.thigh * seated * np.array([np.cos(self.heading), np.sin(self.heading)])
        self.seat_m = np.append(self.place[:, seated.argmax()], self.build.shin - 0.02)

    def joints(self) -> Float64[np.ndarray, "time 15 3"]:
        b, joints = self.build, np.zeros((len(self.time), len(Joint), 3))
        hips = Rotation.from_euler("z", self.heading[:, None])
        chest = hips * Rotation.from_euler("YXZ", self.trunk.T)
        joints[:, Joint.THORAX] = chest.apply([0, 0, b.spine])
        joints[:, Joint.HEAD] = chest.apply([0.02, 0, b.spine + b.neck])
        for side, out, hip, shoulder in (
            (LEFT, 1, Joint.LEFT_HIP, Joint.LEFT_SHOULDER),
            (RIGHT, -1, Joint.RIGHT_HIP, Joint.RIGHT_SHOULDER),
        ):
            swing, spread, knee = self.legs[side]
            thigh = hips * Rotation.from_euler("YX", np.stack([-swing, out * spread], axis=1))
            joints[:, hip : hip + 3] = _limb(hips.apply([0, out * b.hip, 0]), thigh, b.thigh, knee, b.shin)
            swing, lift, roll, elbow = self.arms[side]
            arm = chest * Rotation.from_euler("YXZ", np.stack([-swing, out * lift, out * roll], axis=1))
            root = chest.apply([0, out * b.shoulder, b.spine + 0.01])
            joints[:, shoulder : shoulder + 3] = _limb(root, arm, b.upper_arm, -elbow, b.forearm)
        ankles = joints[:, [Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE], 2]
        lowest = -np.logaddexp(*(-ankles.T * 100)) / 100  # a soft minimum: a kink would be a jump in speed
        return joints + np.vstack([self.place, ANKLE_HEIGHT_M + self.airborne_m - lowest]).T[:, None]


def _limb(root: np.ndarray, upper: Rotation, upper_m: float, bend: Signal, lower_m: float) -> np.ndarray:
    middle = root + upper.apply([0, 0, -upper_m])
    end = middle + (upper * Rotation.from_euler("y", bend[:, None])).apply([0, 0, -lower_m])
    return np.stack([root, middle, end], axis=1)


def _ramp(x: Signal, start: float, stop: float) -> Signal:
    share = np.clip((x - start) / (stop - start), 0, 1)
    return share * share * (3 - 2 * share)


def improvised(rng: np.random.Generator) -> Motion:
    actor = _Actor(rng, 1)
    actor.improvise()
    return Motion("improvised", actor.joints(), repeats=True)


def acted(action: Action, rng: np.random.Generator, laps: int) -> Motion:
    actor = _Actor(rng, laps)
    match action:
        case Action.WALK:
            actor.walk(actor.steady_laps())
        case Action.WALK_WAVE:
            actor.walk(actor.steady_laps())
            actor.wave()
        case Action.WALK_SIT:
            actor.walk_and_sit()
        case Action.WAVE:
            actor.wave()
        case Action.LIFT_LEG:
            actor.lift_legs()
        case Action.RANDOM_POSE:
            actor.strike_poses()
        case Action.EXERCISE:
            actor.exercise()
        case Action.STILL:
            if rng.random() < 0.5:
                actor.strike_poses()
            return Motion(action.value, np.repeat(actor.joints()[:1], len(actor.time), axis=0), repeats=True)
    return Motion(action.value, actor.joints(), repeats=True, seat_m=actor.seat_m)
