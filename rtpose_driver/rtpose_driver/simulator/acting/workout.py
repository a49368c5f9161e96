"""Exercises on the spot: squats, jumping jacks, boxing, lunges and arm raises."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rtpose_driver.simulator.acting import postures
from rtpose_driver.simulator.acting.build import ANKLE_HEIGHT_M
from rtpose_driver.simulator.acting.pose import Arm, Pose
from rtpose_driver.simulator.acting.script import Move, Script
from rtpose_driver.simulator.people.limbs import LEFT, OUTWARD, RIGHT, SIDES

Repetition = list[Move]
Exercise = Callable[[Script], tuple[Pose, list[Repetition]]]
"""Gives the pose that its repetitions begin and end in, and some repetitions, which are done in turn."""

GUARD = Arm(swing=0.6, lift=0.15, roll=-0.35, elbow=2.3)
GETTING_READY_S = 0.6


def workout(script: Script) -> None:
    """Repeat one exercise, or in a long period several, one after the other."""
    rng = script.rng
    exercises: list[Exercise] = [_squats, _jumping_jacks, _boxing, _lunges, _arm_raises]
    count = rng.integers(1, max(1, int(script.seconds / 10)), endpoint=True)
    sets = [exercises[index](script) for index in rng.choice(len(exercises), count, p=[0.17, 0.15, 0.15, 0.18, 0.35])]
    script.begin(sets[0][0])
    for index, (_, repetitions) in enumerate(sets):
        later_sets_s = script.seconds * (count - 1 - index) / count
        done = 0
        while True:
            moves = repetitions[done % len(repetitions)]
            tempo = rng.uniform(0.93, 1.07)
            needed_s = tempo * sum(move.seconds for move in moves) + GETTING_READY_S
            if done and script.spare_s - needed_s < later_sets_s:
                break
            script.play([Move(pose, tempo * seconds) for pose, seconds in moves])
            done += 1
        script.rest()
        next_ready, _ = sets[(index + 1) % count]
        script.move(next_ready, GETTING_READY_S)


def _free_stance(script: Script) -> Pose:
    return replace(script.stance, arms=postures.arms_like(script.rng, postures.HANGING, postures.HANGING, 0.04))


def _there_and_back(ready: Pose, way: list[Move], hold_s: float, pause_s: float) -> Repetition:
    """Go through the moves, hold the last pose, come back through the same poses, and pause."""
    earlier = [ready, *(move.to for move in way[:-1])]
    back = [Move(pose, move.seconds) for pose, move in zip(earlier, way, strict=True)]
    return [*way, Move(way[-1].to, hold_s), *reversed(back), Move(ready, pause_s)]


def _sides_in_turn(rng: np.random.Generator) -> list[int]:
    """Always the left, always the right, or one after the other."""
    choices = [[LEFT], [RIGHT], [LEFT, RIGHT]]
    return choices[rng.integers(len(choices))]


def _squats(script: Script) -> tuple[Pose, list[Repetition]]:
    rng = script.rng
    x_m, y_m, z_m = script.stance.pelvis_m
    ready = replace(
        _free_stance(script), pelvis_m=(x_m, y_m, z_m - 0.005), ankles_m=postures.feet_at(0, rng.uniform(0.12, 0.24))
    )
    pitch = rng.uniform(0.25, 0.75)
    choices = [Arm(swing=1.5 + pitch, lift=0.05), GUARD, Arm(swing=pitch), postures.ON_HIP, postures.BEHIND_HEAD]
    arm = choices[rng.choice(len(choices), p=[0.45, 0.2, 0.15, 0.1, 0.1])]
    if arm in (postures.ON_HIP, postures.BEHIND_HEAD):
        ready = replace(ready, arms=(arm, arm))
    down = postures.lowered(ready, rng.uniform(0.25, 0.6) * script.build.leg_m, pitch)
    down = replace(down, arms=postures.arms_like(rng, arm, arm, 0.05), nod=-0.5 * pitch)
    return ready, [_there_and_back(ready, [Move(down, rng.uniform(0.7, 1.6))], *rng.uniform(0.05, [0.5, 0.9]))]


def _jumping_jacks(script: Script) -> tuple[Pose, list[Repetition]]:
    rng = script.rng
    half_width_m = rng.uniform(0.28, 0.45)
    top_rad = rng.uniform(2.2, 2.9)
    elbow = rng.uniform(0.2, 0.7)

    def opened(share: float, rise_m: float, jump_m: float) -> Pose:
        arm = Arm(swing=0.1, lift=0.15 + share * (top_rad - 0.15), roll=1.3 * share, elbow=elbow)
        return replace(
            script.stance,
            pelvis_m=(0, 0, script.build.pelvis_height_m + rise_m),
            ankles_m=postures.feet_at(0, 0.08 + share * (half_width_m - 0.08), ANKLE_HEIGHT_M + jump_m),
            arms=(arm, arm),
        )

    jump_m = rng.uniform(0.05, 0.11)
    closed = opened(0, -0.05, 0)
    in_air = opened(0.5, jump_m - 0.01, jump_m)
    wide = opened(1, -0.05 - 0.6 * (half_width_m - 0.1) ** 2, 0)
    quarter_s = rng.uniform(0.24, 0.34)
    return closed, [_there_and_back(closed, [Move(in_air, quarter_s), Move(wide, quarter_s)], 0.04, 0.04)]


def _boxing(script: Script) -> tuple[Pose, list[Repetition]]:
    rng = script.rng
    lead_side = int(rng.integers(2))
    ready = replace(
        script.stance,
        pelvis_m=(0, 0, script.build.pelvis_height_m - rng.uniform(0.03, 0.08)),
        arms=postures.arms_like(rng, GUARD, GUARD),
        bend=rng.uniform(0.05, 0.25),
        sway_m=rng.uniform(0.01, 0.03),
    )
    stagger_m = rng.uniform(0, 0.2)
    for side in SIDES:
        x_m = stagger_m if side == lead_side else -stagger_m
        ready = postures.with_foot(ready, side, (x_m, OUTWARD[side] * 0.17, ANKLE_HEIGHT_M))

    straight = Arm(swing=1.6 + ready.bend, lift=0.2, roll=-0.8, elbow=0.25)
    hook = Arm(swing=1.4, lift=0.6, roll=-1.4, elbow=1.5)
    uppercut = Arm(swing=1.4, lift=0.1, roll=-0.2, elbow=1.6)
    punch_s = rng.uniform(0.22, 0.45)
    punches = []
    for number in range(12):
        side = number % 2 if rng.random() < 0.8 else lead_side
        arm = [straight, hook, uppercut][rng.choice(3, p=[0.7, 0.2, 0.1])]
        turn = -OUTWARD[side] * rng.uniform(0.25, 0.55)
        thrown = replace(postures.with_arm(ready, side, arm), spin=0.4 * turn, twist=0.6 * turn, pitch=0.08)
        punches.append(_there_and_back(ready, [Move(thrown, punch_s)], 0.02, 0.02 + rng.exponential(0.15)))
    return ready, punches


def _lunges(script: Script) -> tuple[Pose, list[Repetition]]:
    """Forward, backward or sideways."""
    rng = script.rng
    leg_m = script.build.leg_m
    ready = _free_stance(script)
    if rng.random() < 0.4:
        ready = replace(ready, arms=postures.any_arms(rng, ((postures.ON_HIP,) * 2, (postures.HOLDING,) * 2)))
    forward, sideways = [(1, 0), (-1, 0), (0, 1)][rng.choice(3, p=[0.45, 0.15, 0.4])]
    step_m = leg_m * rng.uniform(0.65, 0.95)
    drop_m = leg_m * (rng.uniform(0.2, 0.32) if sideways else rng.uniform(0.22, 0.42))
    # In a side lunge the weight goes over the foot that moved, and the other leg stays straight.
    follows = 0.68 if sideways else 0.52
    pitch = rng.uniform(0.2, 0.6) if sideways else rng.uniform(0, 0.25)
    seconds = rng.uniform(0.9, 1.5)

    def stepped(side: int, foot: float, lift_m: float, body: float, depth: float) -> Pose:
        """The foot and the body have gone these shares of their way."""
        way_m = step_m * np.array([forward, sideways * OUTWARD[side], 0])
        foot_m = ready.ankles_m[side] + foot * way_m + [0, 0, lift_m]
        pelvis_m = ready.pelvis_m + body * follows * way_m - depth * np.array([0.12 * sideways, 0, drop_m])
        moved = replace(ready, pelvis_m=tuple(pelvis_m), pitch=depth * pitch)
        return postures.with_foot(moved, side, tuple(foot_m))

    repetitions = []
    for side in _sides_in_turn(rng):
        way = [
            Move(stepped(side, foot=0.45, lift_m=0.1, body=0.25, depth=0.08), 0.3 * seconds),
            Move(stepped(side, foot=1, lift_m=0, body=0.75, depth=0.45), 0.28 * seconds),
            Move(stepped(side, foot=1, lift_m=0, body=1, depth=1), 0.42 * seconds),
        ]
        repetitions.append(_there_and_back(ready, way, *rng.uniform(0.05, [0.5, 0.8])))
    return ready, repetitions


def _arm_raises(script: Script) -> tuple[Pose, list[Repetition]]:
    """To the side, to the front or between, up to the shoulder or overhead, with one arm or both."""
    rng = script.rng
    ready = _free_stance(script)
    height = rng.uniform(1.35, 1.8) if rng.random() < 0.5 else rng.uniform(2.4, 3.0)
    elbow = rng.uniform(0.12, 0.4)
    kind = rng.choice(["side", "front", "diagonal", "press"], p=[0.45, 0.3, 0.1, 0.15])
    if kind == "side":
        raised = Arm(swing=0.05, lift=height, roll=0.4 * height, elbow=elbow)
    elif kind == "front":
        raised = Arm(swing=height, lift=0.1, elbow=elbow)
    elif kind == "diagonal":
        raised = Arm(swing=height, lift=0.7, elbow=elbow)
    else:
        at_shoulder = Arm(lift=rng.uniform(0.6, 1.4), roll=1.4, elbow=2.1)
        ready = replace(ready, arms=(at_shoulder, at_shoulder))
        raised = Arm(lift=2.8, roll=1.4, elbow=elbow)

    if rng.random() < 0.45:
        tops = [replace(ready, arms=postures.arms_like(rng, raised, raised, 0.04))]
    else:
        with_leg = kind == "side" and rng.random() < 0.3
        tops = [_one_side_raised(script, ready, side, raised, with_leg=with_leg) for side in _sides_in_turn(rng)]
    seconds = rng.uniform(0.6, 1.4) * (0.5 + height / 4)
    return ready, [_there_and_back(ready, [Move(top, seconds)], *rng.uniform(0.05, [0.8, 0.8])) for top in tops]


def _one_side_raised(script: Script, ready: Pose, side: int, arm: Arm, *, with_leg: bool) -> Pose:
    outward = OUTWARD[side]
    top = replace(postures.with_arm(ready, side, arm), lean=outward * 0.02 * arm.lift)
    if not with_leg:
        return top
    spread = script.rng.uniform(0.35, 0.7)
    leg_m = script.build.leg_m
    height_m = ready.pelvis_m[2]
    top = replace(top, pelvis_m=(0, -outward * 0.08, height_m), lean=outward * 0.2 * spread)
    return postures.with_foot(top, side, (0, outward * leg_m * np.sin(spread), height_m - leg_m * np.cos(spread)))
