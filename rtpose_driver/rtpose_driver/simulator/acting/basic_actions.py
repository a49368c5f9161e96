"""The paper's six actions, mixed exercise and improvisation. Each function adds to an actor's joint angles.

The order of the random draws is fixed: the demo model's recipe depends on the motion that each seed gives.
"""

import numpy as np

from rtpose_driver.simulator.acting.actor import ARM_SWING, BEND, ELBOW, Actor, Angles
from rtpose_driver.simulator.people.limbs import LEFT, RIGHT, SIDES
from rtpose_driver.simulator.signals import Signal, ramp

SQUAT = np.array([1.0, 0.15, 1.9])
CROUCH = np.array([1.0, 0.15, 1.8])
"""The swing, spread and knee angles of a leg, for each radian that its thigh rises."""


def walk(actor: Actor) -> None:
    actor.walk(actor.steady_laps())


def wave(actor: Actor) -> None:
    rng = actor.rng
    choices = [[LEFT], [RIGHT], [LEFT, RIGHT]]
    for side in choices[rng.choice(3, p=[0.4, 0.4, 0.2])]:
        beat = np.sin(actor.period.phase(rng.uniform(0.6, 1.8)))
        swing = rng.uniform(-0.2, 0.4) + 0.1 * actor.period.noise(0.3)
        lift = rng.uniform(1.0, 2.3) + rng.uniform(0.05, 0.45) * beat + 0.15 * actor.period.noise(0.3)
        roll = rng.uniform(0.8, 1.6) + 0.1 * actor.period.noise(0.3)
        elbow = rng.uniform(0.5, 1.4) + rng.uniform(0.2, 0.5) * beat
        actor.arms[side] = [swing, lift, roll, elbow]


def walk_and_wave(actor: Actor) -> None:
    walk(actor)
    wave(actor)


def walk_and_sit(actor: Actor) -> None:
    """Each lap ends beside a chair. They turn their back to it, sit, stand up and turn to walk on."""
    lap, part = np.divmod(actor.period.time_s / actor.lap_s + actor.rng.random(), 1)
    direction = actor.walk(lap + ramp(part, 0, 0.62), size=0.4)
    # They turn to face the middle of the oval, so that the chair stands outside their path.
    actor.heading += direction * np.pi / 2 * (ramp(part, 0.56, 0.66) - ramp(part, 0.94, 1))
    seated = ramp(part, 0.64, 0.75) - ramp(part, 0.86, 0.96)
    actor.legs += np.outer([1.42, 0.08, 1.35], seated)
    actor.arms += np.outer([0.3, 0, 0, 0.7], seated)
    actor.trunk[BEND] += 2.4 * seated * (1 - seated)
    actor.step_back(actor.build.thigh_m * seated)
    actor.seat_m = np.append(actor.place_m[:, seated.argmax()], actor.build.shin_m - 0.02)


def lift_legs(actor: Actor) -> None:
    rng = actor.rng
    beat = np.sin(actor.period.phase(rng.uniform(0.2, 0.45)))
    swing = rng.uniform(0.5, 1.5)
    spread = rng.uniform(0, 0.4)
    knee = swing * rng.uniform(0.1, 1.2)
    actor.legs[LEFT] += np.outer([swing, spread, knee], np.maximum(beat, 0) ** 2)
    actor.legs[RIGHT] += np.outer([swing, spread, knee], np.maximum(-beat, 0) ** 2)


def strike_poses(actor: Actor) -> None:
    """Stretch, bend, twist and squat, holding each pose for a moment."""
    rng = actor.rng
    period = actor.period
    count = round(period.seconds / rng.uniform(2, 4))
    number, part = np.divmod((period.time_s / period.seconds + rng.random()) * count, 1)
    current = number.astype(int) % count
    following = (current + 1) % count
    blend = ramp(part, 0, rng.uniform(0.45, 0.9))

    def between(low: list[float], high: list[float], chance: float) -> Angles:
        """Each pose has angles within these limits with the given chance, and zeros otherwise."""
        poses = rng.uniform(low, high, (count, len(low)))
        poses[rng.random(count) >= chance] = 0
        return poses[current].T * (1 - blend) + poses[following].T * blend

    actor.trunk += between([-0.2, -0.4, -0.7], [0.3, 0.4, 0.7], 0.6)
    actor.trunk[BEND] += between([0.3], [1.1], 0.15)[0]
    actor.legs += np.outer(SQUAT, between([0.2], [1.0], 0.15))
    for side in SIDES:
        actor.arms[side] += between([-0.4, 0, -0.5, 0], [1.0, 2.6, 1.5, 1.5], 0.5)
        actor.arms[side, ARM_SWING] += between([0.3], [2.2], 0.3)[0]


def improvise(actor: Actor) -> None:
    """Every joint wanders by itself, so that a network must read each limb and cannot guess it."""
    rng = actor.rng
    top_hz = rng.uniform(0.3, 1.1)
    actor.trunk += _wandering(actor, top_hz, [0.2, 0, 0], [0.45, 0.25, 0.45])
    arms = _wandering_pair(actor, top_hz, [0.6, 0.9, 0.5, 0.9], [1.1, 1.0, 0.9, 1.0])
    if rng.random() < 0.25:
        arms[RIGHT] = arms[LEFT]
    actor.arms += arms

    footwork = rng.random()
    if footwork < 0.3:
        actor.walk(actor.steady_laps(), size=rng.uniform(0.3, 1))
    elif footwork < 0.75:
        actor.legs += _wandering_pair(actor, top_hz, [0.25, 0.15, 0.5], [0.65, 0.22, 0.55])
        squat = _wandering(actor, top_hz, [0.5], [0.5])
        if rng.random() < 0.3:
            actor.legs += np.outer(SQUAT, squat)
        actor.heading += rng.uniform(0, 1.2) * actor.period.noise(0.3)
        actor.place_m += rng.uniform(0, 0.4) * actor.period.noises(0.3, 2)


def exercise(actor: Actor) -> None:
    """One of: bend and crouch, hop, jog, or turn about with the hands at work."""
    top_hz = actor.rng.uniform(0.3, 0.9)
    kind = actor.rng.random()
    busy_arms = _wandering_pair(actor, top_hz, [0.5, 0.2, 0, 1.2], [0.7, 0.35, 0.7, 0.9])
    if kind < 0.4:
        _bend_and_crouch(actor, top_hz, busy_arms)
    elif kind < 0.55:
        _hop(actor)
    elif kind < 0.7:
        _jog(actor)
    else:
        _turn_about(actor, top_hz, busy_arms)


def _bend_and_crouch(actor: Actor, top_hz: float, busy_arms: np.ndarray) -> None:
    rng = actor.rng
    down = ramp(actor.period.noise(0.4), -1.2, 0.6)
    bend = rng.uniform(0.3, 1.6) * down
    _crouch(actor, rng.uniform(0, 1.3) * down)
    actor.trunk += _wandering(actor, top_hz, [0, 0, 0], [0.15, 0.2, 0.35])
    actor.trunk[BEND] += bend
    actor.arms += rng.uniform(0.2, 1) * busy_arms
    actor.arms[:, ARM_SWING] += rng.uniform(0.3, 1) * bend
    actor.legs += np.outer([0.18, 0, 0], bend) + _wandering_pair(actor, top_hz, [0, 0.15, 0.1], [0.25, 0.1, 0.1])
    actor.step_back(0.15 * bend)


def _hop(actor: Actor) -> None:
    rng = actor.rng
    beat = np.sin(actor.period.phase(rng.uniform(0.6, 1.8)))
    actor.airborne_m += rng.uniform(0.05, 0.35) * np.maximum(beat, 0) ** 2
    crouch = rng.uniform(0.2, 0.9) * np.maximum(-beat, 0) ** 2
    _crouch(actor, crouch)
    actor.trunk[BEND] += rng.uniform(0.2, 0.9) * crouch
    actor.arms += np.outer(rng.uniform(0, [1.0, 1.2, 0, 0.6]) * rng.random(), 1 + beat)
    side = rng.integers(2)
    raised_leg = rng.uniform([-0.4, 0, 0.6], [0.9, 0.3, 1.6])
    if rng.random() < 0.4:
        actor.legs[side] += raised_leg[:, None]
    actor.place_m += rng.uniform(0, 0.5) * actor.period.noises(0.2, 2)


def _jog(actor: Actor) -> None:
    rng = actor.rng
    actor.walk(rng.integers(2, 4) * actor.steady_laps())
    actor.arms[:, ELBOW] += rng.uniform(0.6, 1.5)
    actor.trunk[BEND] += rng.uniform(0.05, 0.3)
    _crouch(actor, rng.uniform(0, 0.25))


def _turn_about(actor: Actor, top_hz: float, busy_arms: np.ndarray) -> None:
    rng = actor.rng
    actor.arms += busy_arms
    actor.trunk += _wandering(actor, top_hz, [0.2, 0, 0], [0.3, 0.2, 0.6])
    actor.legs += _wandering_pair(actor, top_hz, [0.1, 0.15, 0.2], [0.45, 0.15, 0.2])
    actor.heading += rng.uniform(0, 1.5) * actor.period.noise(0.3)
    actor.place_m += rng.uniform(0, 0.3) * actor.period.noises(0.4, 2)
    _crouch(actor, _wandering(actor, top_hz, [0.2], [0.2])[0])


def _crouch(actor: Actor, thigh_rad: Signal | float) -> None:
    actor.legs += np.outer(CROUCH, thigh_rad)


def _wandering(actor: Actor, top_hz: float, middles: list[float], spreads: list[float]) -> Angles:
    """Angles that each wander about a middle, by up to a spread. One random factor scales them all."""
    noise = np.tanh(actor.period.noises(top_hz, len(middles)))
    angles = np.array(middles)[:, None] + np.array(spreads)[:, None] * noise
    return actor.rng.uniform(0.3, 1.1) * angles


def _wandering_pair(actor: Actor, top_hz: float, middles: list[float], spreads: list[float]) -> np.ndarray:
    """Such angles for the left limb, and others for the right."""
    return np.array([_wandering(actor, top_hz, middles, spreads) for _ in SIDES])
