"""Seats, the ways that people sit on them, and the actions that stay seated."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rtpose_driver.simulator.acting import postures
from rtpose_driver.simulator.acting.build import ANKLE_HEIGHT_M, Build
from rtpose_driver.simulator.acting.pose import Arm, Pose
from rtpose_driver.simulator.acting.script import Move, Script
from rtpose_driver.simulator.geometry import Block
from rtpose_driver.simulator.people.limbs import OUTWARD, SIDES

EDGE_M = -0.18
"""The x of a seat's front edge. Whoever is about to sit on it stands at the origin, facing along x."""
PELVIS_ABOVE_SEAT_M = 0.09

ON_LAP = Arm(swing=0.2, lift=0.1, roll=-0.4, elbow=0.9)
ON_ARMREST = Arm(swing=0.05, lift=0.35, elbow=1.45)
ON_KNEE = Arm(swing=0.75, lift=0.05, roll=-0.6, elbow=1.4)
AT_CHIN = Arm(swing=0.6, lift=0.05, roll=-0.5, elbow=2.45)
AT_DESK = Arm(swing=0.45, lift=0.15, roll=-0.35, elbow=1.25)
RESTING_ARMS = (
    (ON_LAP, ON_LAP),
    (ON_LAP, ON_LAP),
    (ON_ARMREST, ON_ARMREST),
    (ON_ARMREST, ON_LAP),
    (postures.FOLDED, postures.FOLDED),
    (AT_CHIN, ON_LAP),
    (postures.AT_EAR, ON_LAP),
    (postures.HOLDING, postures.HOLDING),
)
RECLINING_ARMS = (*RESTING_ARMS, (postures.BEHIND_HEAD, postures.BEHIND_HEAD))
WORKING_ARMS = ((AT_DESK, AT_DESK), (AT_DESK, postures.HOLDING), (postures.HOLDING, postures.HOLDING))


@dataclass(frozen=True)
class Seat:
    height_m: float
    pelvis_x_m: float
    """Of someone who sits upright."""
    blocks: tuple[Block, ...]

    @classmethod
    def drawn(cls, rng: np.random.Generator, build: Build) -> "Seat":
        """A sofa, a chair, or a stool with no back."""
        kind = rng.choice(["sofa", "chair", "stool"], p=[0.35, 0.55, 0.1])
        if kind == "sofa":
            height_m = rng.uniform(0.33, 0.46)
            left_m, right_m = rng.uniform(0.35, 1.1, 2)
            back_thickness_m = 0.2
        else:
            height_m = rng.uniform(0.4, 0.53) if kind == "chair" else rng.uniform(0.3, 0.62)
            left_m = right_m = rng.uniform(0.2, 0.27)
            back_thickness_m = 0.04
        pelvis_x_m = EDGE_M - 0.6 * build.thigh_m
        rear_m = pelvis_x_m - 0.19
        blocks = [Block.between([rear_m, -right_m, 0], [EDGE_M, left_m, height_m])]
        if kind != "stool":
            top_m = height_m + rng.uniform(0.3, 0.5)
            blocks.append(Block.between([rear_m - back_thickness_m, -right_m, 0], [rear_m, left_m, top_m]))
        return cls(height_m, pelvis_x_m, tuple(blocks))


def upright(seat: Seat, stands: Pose) -> Pose:
    """Just after sitting down, with the feet where they stood."""
    return replace(
        stands,
        pelvis_m=(seat.pelvis_x_m, 0, seat.height_m + PELVIS_ABOVE_SEAT_M),
        arms=(ON_LAP, ON_LAP),
        bend=0.1,
        sway_m=stands.sway_m / 3,
    )


def sitting_down(rng: np.random.Generator, seat: Seat, stands: Pose) -> list[Move]:
    seconds = rng.uniform(1.1, 1.7)
    return [Move(_over_feet(rng, seat, stands), 0.55 * seconds), Move(upright(seat, stands), 0.45 * seconds)]


def standing_up(rng: np.random.Generator, seat: Seat, stands: Pose) -> list[Move]:
    seconds = rng.uniform(1.1, 1.7)
    leaning = replace(upright(seat, stands), pitch=0.4)
    return [
        Move(leaning, 0.3 * seconds),
        Move(_over_feet(rng, seat, stands), 0.25 * seconds),
        Move(stands, 0.45 * seconds),
    ]


def _over_feet(rng: np.random.Generator, seat: Seat, stands: Pose) -> Pose:
    """Just off the seat, and leaning forward to keep the balance."""
    height_m = seat.height_m + PELVIS_ABOVE_SEAT_M
    height_m += 0.3 * (stands.pelvis_m[2] - height_m)
    arms = postures.arms_like(rng, Arm(swing=0.5, elbow=0.6), Arm(swing=0.5, elbow=0.6), 0.15)
    return replace(stands, pelvis_m=(0.62 * seat.pelvis_x_m, 0, height_m), pitch=rng.uniform(0.5, 0.8), arms=arms)


def seated(rng: np.random.Generator, build: Build, seat: Seat, stands: Pose, working_share: float) -> Pose:
    """Any way to sit. In `working_share` of them the hands are at work."""
    pose = replace(upright(seat, stands), twist=rng.normal(0, 0.1), nod=rng.uniform(-0.1, 0.4))
    trunk = rng.choice(["upright", "slouched", "forward", "sideways"], p=[0.35, 0.3, 0.2, 0.15])
    arms = postures.any_arms(rng, RESTING_ARMS)
    if trunk == "upright":
        pose = replace(pose, bend=rng.uniform(-0.03, 0.2))
    elif trunk == "slouched":
        slide_m = rng.uniform(0.1, 0.2)
        pitch = -math.asin(slide_m / build.spine_m) - 0.1
        pose = replace(pose, pelvis_m=(seat.pelvis_x_m + slide_m, 0, pose.pelvis_m[2]), pitch=pitch, nod=-0.9 * pitch)
        arms = postures.any_arms(rng, RECLINING_ARMS)
    elif trunk == "forward":
        pose = replace(pose, pitch=0.2, bend=rng.uniform(0.2, 0.6), nod=rng.uniform(-0.3, 0.2))
        arms = postures.any_arms(rng, ((ON_KNEE, ON_KNEE), (ON_KNEE, AT_CHIN._replace(swing=0.9))))
    else:
        pose = replace(pose, bend=rng.uniform(-0.05, 0.15), lean=rng.choice([-1, 1]) * rng.uniform(0.15, 0.4))

    pose = replace(pose, arms=arms)
    if rng.random() < working_share:
        pose = replace(pose, arms=postures.any_arms(rng, WORKING_ARMS), gestures=rng.uniform(0.02, 0.22))
    return _with_any_legs(rng, build, pose, may_cross=trunk != "forward")


def _with_any_legs(rng: np.random.Generator, build: Build, pose: Pose, *, may_cross: bool) -> Pose:
    pelvis_x_m, _, pelvis_z_m = pose.pelvis_m
    furthest_m = pelvis_x_m + math.sqrt((0.985 * build.leg_m) ** 2 - (pelvis_z_m - ANKLE_HEIGHT_M) ** 2)
    nearest_m = EDGE_M + 0.07
    legs = rng.random()
    if legs < 0.2:  # Both are stretched out, and may cross at the ankles.
        half_width_m = -0.04 if rng.random() < 0.5 else rng.uniform(0.08, 0.25)
        return replace(pose, ankles_m=postures.feet_at(furthest_m - rng.uniform(0, 0.08), half_width_m))
    if legs < 0.4 and may_cross:  # One knee is over the other.
        upper = int(rng.integers(2))
        knee_x_m = pelvis_x_m + build.thigh_m
        pose = replace(pose, ankles_m=postures.feet_at(knee_x_m, 0.02), knees_out=-0.2)
        hanging_m = (knee_x_m + rng.uniform(0.1, 0.22), -OUTWARD[upper] * 0.15, rng.uniform(0.24, 0.32))
        return postures.with_foot(pose, upper, hanging_m)

    half_width_m = rng.uniform(0.07, 0.25)
    for side in SIDES:
        x_m = nearest_m + (furthest_m - nearest_m) * rng.beta(2, 3)
        pose = postures.with_foot(pose, side, (x_m, OUTWARD[side] * half_width_m, ANKLE_HEIGHT_M))
    return replace(pose, knees_out=rng.uniform(-0.1, 0.45))


def sit(script: Script) -> None:
    """Stay seated, and now and then change the posture."""
    rng = script.rng
    seat = Seat.drawn(rng, script.build)
    script.furniture += seat.blocks
    first = seated(rng, script.build, seat, script.stance, working_share=0.45)
    script.begin(first)
    script.rest(rng.uniform(0.3, 1))
    for _ in range(rng.integers(1, max(1, round(script.seconds / 8)), endpoint=True)):
        other = seated(rng, script.build, seat, script.stance, working_share=0.45)
        if rng.random() < 0.5:
            other = replace(first, arms=other.arms, gestures=other.gestures, twist=other.twist)
        script.move(other, rng.uniform(1.0, 2.0))
        script.rest(rng.uniform(0.3, 2))
    script.move(first, rng.uniform(1.0, 2.0))
    script.rest(rng.uniform(0.3, 1))


def sit_still(script: Script) -> None:
    """Stay seated in one posture, and only breathe and sway by millimetres."""
    seat = Seat.drawn(script.rng, script.build)
    script.furniture += seat.blocks
    pose = seated(script.rng, script.build, seat, script.stance, working_share=0.2)
    script.begin(replace(pose, sway_m=script.rng.uniform(0.0002, 0.002), gestures=0))
    script.rest()
