"""Puts things where the radar sees them, where they are in nobody's way, and where they hide nobody.

Places are measured from the floor under the radar, with x along the radar's heading.
"""

from dataclasses import dataclass

import numpy as np

from rtpose_core.errors import InputError
from rtpose_driver.simulator.geometry import Spot
from rtpose_driver.simulator.options import SceneOptions, ThingKind
from rtpose_driver.simulator.people.motion import Motion
from rtpose_driver.simulator.placement.view import View, on_floor
from rtpose_driver.simulator.signals import Signal
from rtpose_driver.simulator.things.kinds import drawn_thing
from rtpose_driver.simulator.things.thing import Thing

USUAL_DISTANCE_M = (1.5, 7.0)
CROWDED_DISTANCE_M = (1.5, 10.0)
SPACE_M = 0.15
HIDING_RADIUS_M = 0.3
HIDING_HEIGHT_M = 1.9
"""A thing that stands on the floor, and is wider and taller than these two, could hide a person."""
THINGS_TRIED = 12
PLACES_TRIED = 50


def placed_things(
    rng: np.random.Generator, options: SceneOptions, view: View, people: list[Motion], time_s: Signal, period_s: float
) -> list[Thing]:
    """The things that the options name. Their motion repeats after `period_s`, and is checked at the given times."""
    chosen_distance_m = None if people else options.distance_m
    floor = _Floor(view, time_s, people, things=[])
    for kind in options.things:
        floor.things.append(_placed(rng, kind, floor, chosen_distance_m, period_s))
    return floor.things


def _placed(
    rng: np.random.Generator, kind: ThingKind, floor: "_Floor", distance_m: tuple[float, float] | None, period_s: float
) -> Thing:
    view = floor.view
    for attempt in range(THINGS_TRIED):
        # Later tries ask for less. A radar that looks down, for example, may not see a ceiling fan anywhere.
        strict = attempt < THINGS_TRIED // 2
        range_m = distance_m or (USUAL_DISTANCE_M if strict else CROWDED_DISTANCE_M)
        thing = drawn_thing(kind, rng, period_s)
        for _ in range(PLACES_TRIED):
            bearing = Spot(heading_rad=rng.uniform(-view.azimuth_rad, view.azimuth_rad))
            placed = thing.placed(bearing.offset(rng.uniform(*range_m), turn_rad=rng.uniform(-np.pi, np.pi)))
            if (not strict or floor.shows(placed)) and floor.has_room_for(placed):
                return placed
    raise InputError(f"there is no room for the {kind}; use fewer of --thing, fewer --people or another --distance")


@dataclass(frozen=True)
class _Floor:
    """What is in the scene so far."""

    view: View
    time_s: Signal
    people: list[Motion]
    things: list[Thing]

    def shows(self, thing: Thing) -> bool:
        track_m = on_floor(thing.floor_track(self.time_s))
        return bool((self.view.covers(track_m) & self.view.sees_height(track_m, sum(thing.heights_m) / 2)).all())

    def has_room_for(self, thing: Thing) -> bool:
        track_m = on_floor(thing.floor_track(self.time_s))
        if np.abs(track_m).min() < thing.radius_m + SPACE_M:  # The rig stands at the origin.
            return False
        for other in self.things:
            same_level = thing.heights_m[0] < other.heights_m[1] and other.heights_m[0] < thing.heights_m[1]
            apart_m = np.abs(track_m - on_floor(other.floor_track(self.time_s))).min()
            if same_level and apart_m < thing.radius_m + other.radius_m:
                return False
        for person in self.people:
            joints = person.nearest_samples(self.time_s)
            if _touches(thing, track_m, joints) or _touches(thing, track_m, person.furniture_outline_m()[None]):
                return False
            if _hides(thing, track_m[0], on_floor(person.floor_track(self.time_s))):
                return False
        return True


def _touches(thing: Thing, track_m: np.ndarray, points_m: np.ndarray) -> bool:
    """Whether the thing ever comes near these points, which have the axes time, point and xyz."""
    bottom_m, top_m = thing.heights_m
    beside = np.abs(on_floor(points_m) - track_m[:, None]) < thing.radius_m + SPACE_M
    if bottom_m == 0:
        # Nobody steps over a thing that is on the floor.
        return bool(beside.any())
    heights_m = points_m[..., 2]
    return bool((beside & (heights_m > bottom_m - SPACE_M) & (heights_m < top_m + SPACE_M)).any())


def _hides(thing: Thing, place_m: complex, pelvis_m: np.ndarray) -> bool:
    """Whether the thing is large, and ever stands between the rig and this pelvis."""
    bottom_m, top_m = thing.heights_m
    if thing.radius_m < HIDING_RADIUS_M or top_m - bottom_m < HIDING_HEIGHT_M:
        return False
    # This is the thing's place in axes whose x points at the pelvis.
    seen_m = place_m * np.exp(-1j * np.angle(pelvis_m))
    return bool(((seen_m.real < np.abs(pelvis_m)) & (np.abs(seen_m.imag) < thing.radius_m + SPACE_M)).any())
