"""Lying on the floor or on a bed, getting into bed, and getting up from the floor."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rtpose_driver.simulator.acting import postures, sitting
from rtpose_driver.simulator.acting.build import ANKLE_HEIGHT_M, Build
from rtpose_driver.simulator.acting.pose import Arm, Pose
from rtpose_driver.simulator.acting.script import Move, Script
from rtpose_driver.simulator.geometry import Block, Spot

QUARTER_TURN = math.pi / 2
BED_HEIGHT_M = (0.35, 0.6)
ROLLING_RADIUS_M = 0.12
"""A body that rolls over moves sideways like a wheel of this radius."""


def lie(script: Script) -> None:
    """Stay on the floor or on a bed. Most people move a limb now and then, or roll over and back."""
    rng = script.rng
    ground_m = 0.0
    if rng.random() < 0.5:
        ground_m = rng.uniform(*BED_HEIGHT_M)
        half_width_m = rng.uniform(0.5, 0.9)
        script.furniture.append(Block.between([-0.95, -half_width_m, 0], [1.1, half_width_m, ground_m]))

    first_spin = QUARTER_TURN * rng.choice([0, 1, -1, 2], p=[0.45, 0.18, 0.18, 0.19])
    poses = [postures.lying(rng, script.build, -1, first_spin, ground_m)]
    for _ in range(rng.integers(max(1, round(script.seconds / 12)), endpoint=True)):
        last = poses[-1]
        spin = last.spin
        if rng.random() < 0.4:
            # A second roll goes back, so that nobody rolls off the bed.
            spin = first_spin
            if last.spin == first_spin:
                spin += rng.choice([-1, 1]) * QUARTER_TURN
        other = postures.lying(rng, script.build, -1, spin, ground_m)
        other = other.placed(Spot(y_m=ROLLING_RADIUS_M * (spin - first_spin)))
        poses.append(other if spin != last.spin else with_a_limb_of(rng, last, other))

    script.begin(poses[0])
    script.rest(rng.uniform(0.3, 1))
    there_and_back = poses + poses[-2::-1]
    for before, after in pairwise(there_and_back):
        script.play(shifting(before, after, rng.uniform(1.4, 2.6)))
        script.rest(rng.uniform(0.3, 1))


def shifting(before: Pose, after: Pose, seconds: float) -> list[Move]:
    """From one way of lying to another. To roll over, the arms first go along the body, or they would be in the way."""
    if before.spin == after.spin:
        return [Move(after, seconds)]
    tucked = (Arm(swing=0.1, lift=0.15, roll=-0.5, elbow=0.4),) * 2
    return [
        Move(replace(before, arms=tucked), 0.4 * seconds),
        Move(replace(after, arms=tucked), 0.6 * seconds),
        Move(after, 0.4 * seconds),
    ]


def with_a_limb_of(rng: np.random.Generator, pose: Pose, other: Pose) -> Pose:
    """The pose, with one arm or one leg as in the other."""
    side = int(rng.integers(2))
    if rng.random() < 0.6:
        return postures.with_arm(pose, side, other.arms[side])
    return postures.with_foot(pose, side, other.ankles_m[side])


@dataclass(frozen=True)
class Bed:
    """Its long side is a seat. The pillow is to the left of whoever sits there if `pillow_y` is 1, and else right."""

    edge: sitting.Seat
    pillow_y: int

    @classmethod
    def drawn(cls, rng: np.random.Generator, build: Build) -> "Bed":
        height_m = rng.uniform(*BED_HEIGHT_M)
        pillow_y = int(rng.choice([-1, 1]))
        far_side_m = sitting.EDGE_M - rng.uniform(0.95, 1.7)
        block = Block.between([far_side_m, -1.1 * pillow_y, 0], [sitting.EDGE_M, 0.95 * pillow_y, height_m])
        return cls(sitting.Seat(height_m, sitting.EDGE_M - 0.6 * build.thigh_m, (block,)), pillow_y)


def lie_down_and_sit_up(script: Script, bed: Bed) -> None:
    """From sitting on the edge, tip sideways and lift the legs onto the bed. Rest there, and come back the same way."""
    rng = script.rng
    build = script.build
    height_m = bed.edge.height_m
    sits = replace(sitting.upright(bed.edge, script.stance), ground_m=height_m - 0.05)
    # The heading turns to the foot of the bed and the spin undoes that, so a pitch now tips the body to the pillow.
    along = -bed.pillow_y * QUARTER_TURN
    tipping = replace(sits, heading=along, spin=-along, pitch=-0.15)
    feet_y_m = -0.45 * bed.pillow_y
    left_m = (0.1, feet_y_m + 0.08, height_m + 0.15)
    right_m = (0.1, feet_y_m - 0.08, height_m + 0.15)
    legs_up = replace(tipping, pitch=-0.85, spin=-0.7 * along, ankles_m=(left_m, right_m), ground_m=height_m)
    spin = rng.choice([0, -along, along], p=[0.55, 0.3, 0.15])
    lies = postures.lying(rng, build, -1, spin, height_m).placed(Spot(sitting.EDGE_M - 0.48, 0, along))

    slowness = rng.uniform(1, 1.4)
    script.play([Move(tipping, 0.5 * slowness), Move(legs_up, 0.9 * slowness), Move(lies, 1.3 * slowness)])
    script.rest(6)
    script.play([Move(legs_up, 1.3 * slowness), Move(tipping, 0.9 * slowness), Move(sits, 0.5 * slowness)])


def get_up(script: Script, toward: int, slowness: float) -> None:
    """From `postures.lying` at the script's spot to the stance, which becomes its spot.

    Someone whose head points along the spot gets up by kneeling, and the others by sitting.
    """
    stands_at_m, moves = _by_kneeling(script) if toward > 0 else _by_sitting(script)
    script.spot = script.spot.offset(stands_at_m)
    for pose, seconds in moves:
        script.move(pose, seconds * slowness)


def _by_kneeling(script: Script) -> tuple[float, list[Move]]:
    """How far ahead of the lying pelvis they will stand, and the moves in the axes of that place."""
    build = script.build
    stands = script.stance
    stands_at_m = postures.KNEELS_BEHIND_M - build.thigh_m
    pushing = Arm(swing=0.6, lift=0.5, elbow=1.5)
    propped = replace(
        postures.kneeling(build, stands, 1.3),
        pelvis_m=(-stands_at_m - 0.02, 0, 0.13),
        arms=(pushing, pushing),
        knees_out=0.4,
    )
    front_side = int(script.rng.integers(2))
    return stands_at_m, [
        Move(propped, 0.8),
        Move(postures.kneeling(build, stands, script.rng.uniform(1.2, 1.4)), 0.8),
        Move(postures.on_one_knee(build, stands, front_side, script.rng.uniform(0.3, 0.8)), 0.8),
        Move(postures.half_risen(build, stands, front_side), 0.55),
        Move(stands, 0.55),
    ]


def _by_sitting(script: Script) -> tuple[float, list[Move]]:
    rng = script.rng
    build = script.build
    stands = script.stance
    stands_at_m = 0.48 * build.leg_m
    behind = Arm(swing=-0.75, lift=0.35, elbow=0.9)
    on_elbows = replace(
        stands,
        pelvis_m=(-stands_at_m, 0, 0.11),
        ankles_m=postures.feet_at(0.25, 0.13, ANKLE_HEIGHT_M),
        arms=(behind, behind),
        pitch=-1.05,
        nod=0.4,
        knees_out=0.3,
    )
    propping = Arm(swing=-0.4, lift=0.35)
    sits = replace(on_elbows, ankles_m=stands.ankles_m, arms=(propping, propping), pitch=-0.2, bend=0.25, nod=0.2)
    squats = postures.lowered(stands, stands.pelvis_m[2] - 0.33, pitch=0.45, bend=0.35)
    squats = replace(squats, arms=postures.arms_like(rng, Arm(swing=1.3, elbow=0.6), Arm(swing=0.4, lift=0.4)))
    rising = replace(postures.lowered(stands, 0.22, pitch=0.6, bend=0.2), arms=(Arm(swing=0.6, elbow=0.6),) * 2)
    return stands_at_m, [Move(on_elbows, 0.8), Move(sits, 0.8), Move(squats, 0.8), Move(rising, 0.6), Move(stands, 0.5)]
