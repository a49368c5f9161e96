"""People and things in a room, whose frame is the base frame of a rig that does not drive."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float64
from scipy.spatial import KDTree

from rtpose_core.errors import InputError
from rtpose_core.rig.transforms import Mount
from rtpose_driver.simulator.acting.actions import LAP_S
from rtpose_driver.simulator.geometry import Spot
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.people.body import Body
from rtpose_driver.simulator.people.motion import Motion
from rtpose_driver.simulator.people.stature import stature_of
from rtpose_driver.simulator.placement.people import MAX_LAPS, laps_for, placed_people
from rtpose_driver.simulator.placement.things import placed_things
from rtpose_driver.simulator.placement.view import AZIMUTH_RAD, WIDE_AZIMUTH_RAD, View
from rtpose_driver.simulator.rays import Solids
from rtpose_driver.simulator.room import NOWHERE, Points, Room
from rtpose_driver.simulator.route import RIG_RADIUS_M, Route, Twist
from rtpose_driver.simulator.signals import Signal
from rtpose_driver.simulator.things.thing import Thing

CHECKED_EVERY_S = 0.1
"""Views and collisions are checked this often, for up to two of the longest periods."""
PEOPLE_STREAM = 0
THINGS_STREAM = 5
"""Things and seats have random numbers of their own, so that adding a thing leaves everyone's motion as it was."""


@dataclass(frozen=True)
class Scene:
    """Each person has a motion and a body, at the same index."""

    motions: tuple[Motion, ...]
    bodies: tuple[Body, ...]
    room: Room
    things: tuple[Thing, ...] = ()
    route: Route = Route()  # noqa: RUF009

    @classmethod
    def drawn(cls, options: SceneOptions, radar: Mount) -> "Scene":
        """The scene of these options, in front of a radar on this mount."""
        rng = np.random.default_rng([options.seed, PEOPLE_STREAM])
        things_rng = np.random.default_rng([options.seed, THINGS_STREAM])
        checked_s = min(options.seconds, 2 * MAX_LAPS * LAP_S)
        time_s = np.arange(0, checked_s + 2 * CHECKED_EVERY_S, CHECKED_EVERY_S)
        view = View(radar, WIDE_AZIMUTH_RAD if options.wide else AZIMUTH_RAD)
        motions = placed_people(rng, options, view, time_s)
        period_s = laps_for(options.seconds) * LAP_S
        things = placed_things(things_rng, options, view, motions, time_s, period_s)
        route = Route.planned(Twist(*options.drive), radar, period_s)

        under_radar = Spot(radar.xyz_m[0], radar.xyz_m[1], radar.rpy_rad[2])
        motions = [motion.moved(under_radar.matrix) for motion in motions]
        things = [thing.placed(under_radar.offset(*thing.spot)) for thing in things]
        room = _room_around(rng, motions, things, radar, route, time_s)
        room = room.furnished(things_rng, [block for motion in motions for block in motion.furniture])

        bodies = [Body.drawn(rng) for _ in motions]
        if options.stature_m:
            bodies = [body.resized(stature_of(motion)) for body, motion in zip(bodies, motions, strict=True)]
        return cls(tuple(motions), tuple(bodies), room, tuple(things), route)

    def joints(self, time_s: float) -> list[Float64[np.ndarray, "15 3"]]:
        """Each person's joints."""
        return [motion.joints(np.array([time_s]))[0] for motion in self.motions]

    def solids(self, time_s: float) -> Solids:
        """Everything that stops a ray at this moment."""
        people = [body.solids(joints) for body, joints in zip(self.bodies, self.joints(time_s), strict=True)]
        things = [thing.solids(time_s) for thing in self.things]
        return Solids.joined([self.room.solids(), *people, *things])


def _room_around(
    rng: np.random.Generator, motions: list[Motion], things: list[Thing], radar: Mount, route: Route, time_s: Signal
) -> Room:
    visited_m = [np.empty((0, 2))]
    occupied_m = [NOWHERE]
    for motion in motions:
        visited_m.append(motion.floor_track(time_s))
        occupied_m.append(motion.nearest_samples(time_s).reshape(-1, 3))
        occupied_m += [block.outline_m() for block in motion.furniture]
    for thing in things:
        visited_m.append(thing.floor_track(time_s))
        occupied_m.append(thing.scatterers(time_s).reshape(-1, 3))
    if route.moves:
        driven_m = np.vstack([route.track_m((0, 0, 0)), route.track_m(radar.xyz_m)])
        _check_way_is_free(driven_m, np.vstack(occupied_m))
        visited_m.append(driven_m[:, :2])
        occupied_m += [driven_m + np.array([side * RIG_RADIUS_M, side * RIG_RADIUS_M, 0]) for side in (-1, 1)]
    occupied_m.append(np.array([radar.xyz_m]))
    chairs = [motion.chair_m for motion in motions if motion.chair_m is not None]
    return Room.drawn(rng, np.vstack(visited_m), chairs, np.vstack(occupied_m), indoors=bool(things))


def _check_way_is_free(driven_m: Points, occupied_m: Points) -> None:
    gaps_m, _ = KDTree(driven_m[:, :2]).query(occupied_m[:, :2], distance_upper_bound=RIG_RADIUS_M)
    if (gaps_m < RIG_RADIUS_M).any():
        raise InputError("the rig would drive into someone or something; give a larger --distance or another --seed")
