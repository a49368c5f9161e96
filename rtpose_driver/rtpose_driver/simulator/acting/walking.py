"""Actions that cross the room: pacing to and fro, and walking with stops."""

import math
from dataclasses import replace

from rtpose_driver.simulator.acting import postures, sitting
from rtpose_driver.simulator.acting.gait import SPEED_CHANGE_S, Gait
from rtpose_driver.simulator.acting.lying import Bed, lie_down_and_sit_up
from rtpose_driver.simulator.acting.script import Script
from rtpose_driver.simulator.geometry import Spot

PACE_MPS = (0.5, 1.7)
PACE_LENGTH_M = (2.0, 8.0)
ROOMY_S = 18.0
"""A visit to a bed takes at least this long."""


def pace(script: Script) -> None:
    """Walk straight to and fro, a whole number of times."""
    rng = script.rng
    lengths_m: dict[int, float] = {}
    while not lengths_m:
        gait = Gait.drawn(rng, script.build, rng.uniform(*PACE_MPS))
        lengths_m = _lengths_that_fit(gait, script.seconds)
    wanted_m = rng.uniform(*PACE_LENGTH_M)
    round_trips = min(lengths_m, key=lambda count: abs(lengths_m[count] - wanted_m))

    stops = []
    for _ in range(round_trips):
        stops += [Spot(lengths_m[round_trips], rng.normal(0, 0.1)), Spot(0, rng.normal(0, 0.1))]
    script.begin(script.stance)
    script.walk(gait, [*stops[:-1], Spot()])
    script.rest()


def _lengths_that_fit(gait: Gait, seconds: float) -> dict[int, float]:
    """For each number of round trips, the length of the way that fills the time, if it is a usual length."""
    lengths_m = {}
    for round_trips in range(1, math.ceil(seconds / 2)):
        one_way_s = (seconds - SPEED_CHANGE_S - 0.1) / (2 * round_trips)
        length_m = (one_way_s - gait.half_turn_s) * gait.speed_mps
        if PACE_LENGTH_M[0] <= length_m <= PACE_LENGTH_M[1]:
            lengths_m[round_trips] = length_m
    return lengths_m


def walk_and_stop(script: Script) -> None:
    """Walk and stand by turns, or walk to a seat or a bed, stay there, and walk away."""
    gait = Gait.drawn(script.rng, script.build, script.rng.uniform(0.7, 1.4))
    kind = script.rng.random()
    if kind < 0.4:
        _walk_and_stand(script, gait)
    elif kind < 0.72 or script.seconds < ROOMY_S:
        _visit(script, gait, sitting.Seat.drawn(script.rng, script.build), bed=None)
    else:
        bed = Bed.drawn(script.rng, script.build)
        _visit(script, gait, bed.edge, bed)


def _walk_and_stand(script: Script, gait: Gait) -> None:
    """The stops lie round an oval, and the walks between them take about half of the time."""
    rng = script.rng
    count = rng.integers(2, max(2, round(script.seconds / 8)), endpoint=True)
    walk_m = max(0.5 * script.seconds / count - SPEED_CHANGE_S - gait.half_turn_s, 1.2) * gait.speed_mps
    radius_m = min(walk_m / (2 * math.sin(math.pi / count)), rng.uniform(1.2, 2.2))
    width = rng.choice([-1, 1]) * rng.uniform(0.4, 0.8)
    angles = [math.tau * index / count for index in range(count)]
    places = [(radius_m * math.cos(angle), width * radius_m * math.sin(angle)) for angle in angles]
    stops = []
    for index, (x_m, y_m) in enumerate(places):
        from_x_m, from_y_m = places[index - 1]
        stops.append(Spot(x_m, y_m, math.atan2(y_m - from_y_m, x_m - from_x_m) + rng.normal(0, 0.4)))

    script.spot = stops[-1]
    script.begin(script.stance)
    for stop in stops:
        script.walk(gait, [stop])
        if script.seconds / count > 7 and rng.random() < 0.6:
            waiting = postures.at_ease(rng, script.stance)
            script.move(replace(waiting, gestures=rng.choice([0, 0, 0.15])), 0.9)
            script.rest(rng.uniform(0.5, 1.5))
            script.move(script.stance, 0.8)
        else:
            script.rest(rng.uniform(0.5, 1.5))


def _visit(script: Script, gait: Gait, seat: sitting.Seat, bed: Bed | None) -> None:
    """The seat is behind the origin, and all walking happens in front of it."""
    rng = script.rng
    stands = script.stance
    script.furniture += seat.blocks
    walk_s = script.seconds * rng.uniform(0.08, 0.12)
    distance_m = min(max(walk_s * gait.speed_mps, 0.8), rng.uniform(2.5, 4))
    away = Spot(heading_rad=rng.uniform(-0.8, 0.8)).offset(distance_m, turn_rad=math.pi)

    script.spot = away
    script.begin(stands)
    script.walk(gait, [Spot()])
    script.play(sitting.sitting_down(rng, seat, stands))
    if bed:
        lie_down_and_sit_up(script, bed)
    elif script.seconds >= ROOMY_S:
        script.move(sitting.seated(rng, script.build, seat, stands, working_share=0.25), rng.uniform(1, 1.6))
        script.rest(6)
        script.move(sitting.upright(seat, stands), rng.uniform(0.9, 1.3))
    else:
        script.rest(6)
    script.play(sitting.standing_up(rng, seat, stands))
    script.walk(gait, [away])
    script.rest(0.3)
