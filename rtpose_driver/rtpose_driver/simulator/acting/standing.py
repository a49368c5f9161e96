"""Actions on the spot: standing still, picking things up, and kneeling."""

from dataclasses import replace

from rtpose_driver.simulator.acting import postures
from rtpose_driver.simulator.acting.build import ANKLE_HEIGHT_M
from rtpose_driver.simulator.acting.gait import Gait
from rtpose_driver.simulator.acting.pose import Arm
from rtpose_driver.simulator.acting.script import Move, Script
from rtpose_driver.simulator.geometry import Spot
from rtpose_driver.simulator.people.limbs import OUTWARD, SIDES


def stand_still(script: Script) -> None:
    """Stand in one posture, and only breathe and sway by about a centimetre."""
    rng = script.rng
    pose = postures.at_ease(rng, script.stance)
    for side in SIDES:
        ankle_m = (rng.uniform(-0.07, 0.07), OUTWARD[side] * rng.uniform(0.06, 0.19), ANKLE_HEIGHT_M)
        pose = postures.with_foot(pose, side, ankle_m)
    x_m, y_m, z_m = pose.pelvis_m
    script.begin(replace(pose, pelvis_m=(x_m, y_m, z_m - 0.004), sway_m=rng.uniform(0.001, 0.006)))
    script.rest()


def bend(script: Script) -> None:
    """Pick things up and kneel. Given time, they also take a step or two in between."""
    rng = script.rng
    gait = Gait.drawn(rng, script.build, 0.8)
    steps_aside = script.seconds > 15 and rng.random() < 0.6
    script.begin(script.stance)
    script.rest(0.3)
    while True:
        if rng.random() < 0.35:
            _kneel(script)
        else:
            _pick_up(script)
        script.rest(0.5)
        if script.spare_s < 0.3 * script.seconds + (8 if steps_aside else 4):
            break
        if steps_aside:
            x_m, y_m = rng.uniform(-0.25, 0.25, 2)
            script.walk(gait, [Spot(x_m, y_m, rng.uniform(-1.2, 1.2))])
    if script.spot != Spot():
        script.walk(gait, [Spot()])
        script.rest(0.1)


def _pick_up(script: Script) -> None:
    """Reach down with one hand or both, with straight legs, in a squat, or anything between."""
    rng = script.rng
    squat = rng.random()
    depth = rng.uniform(0.6, 1) if rng.random() < 0.4 else 1.0
    drop_m = depth * (0.08 + 0.55 * squat) * script.build.leg_m
    tip = depth * (1.8 - 0.85 * squat)
    reaching = Arm(swing=tip + rng.uniform(-0.1, 0.35), lift=0.05, elbow=0.15)
    other = reaching if rng.random() < 0.5 else Arm(swing=0.4 * tip, lift=0.25, elbow=rng.uniform(0.3, 1.2))
    down = replace(
        postures.lowered(script.stance, drop_m, pitch=0.7 * tip, bend=0.3 * tip),
        arms=postures.arms_like(rng, reaching, other),
        twist=rng.normal(0, 0.2),
        lean=rng.normal(0, 0.1),
        gestures=rng.uniform(0, 0.1),
    )
    script.move(down, rng.uniform(0.9, 1.7))
    script.rest(rng.uniform(0.05, 1))
    if rng.random() < 0.5:
        holding = replace(script.stance, arms=postures.arms_like(rng, postures.HOLDING, postures.HOLDING), nod=0.4)
        script.move(holding, rng.uniform(1.0, 1.7))
        script.rest(0.3)
        script.move(script.stance, rng.uniform(0.6, 1))
    else:
        script.move(script.stance, rng.uniform(1.0, 1.7))


def _kneel(script: Script) -> None:
    """Go down on one knee or on both, work with the hands, and stand up again."""
    rng = script.rng
    build = script.build
    stands = script.stance
    front_side = int(rng.integers(2))
    way = [postures.half_risen(build, stands, front_side), postures.on_one_knee(build, stands, front_side)]
    choices = [
        postures.on_one_knee(build, stands, front_side, rng.uniform(0.4, 1.0)),
        postures.kneeling(build, stands, rng.uniform(0, 0.4)),
        postures.kneeling(build, stands, rng.uniform(1.2, 1.45)),
        postures.on_heels(build, stands, rng.uniform(0, 0.8)),
    ]
    working = replace(choices[rng.integers(len(choices))], gestures=rng.uniform(0, 0.2))
    step_s = rng.uniform(0.65, 0.95)
    script.play([Move(pose, step_s) for pose in way])
    script.move(working, 1.4 * step_s)
    script.rest(2)
    script.move(way[1], 1.4 * step_s)
    script.play([Move(way[0], step_s), Move(stands, step_s)])
