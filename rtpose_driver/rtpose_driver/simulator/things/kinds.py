"""The thing that each name stands for."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rtpose_driver.simulator.options import ThingKind
from rtpose_driver.simulator.things.curtain import Curtain
from rtpose_driver.simulator.things.door import Door
from rtpose_driver.simulator.things.fans import CEILING_FAN, DESK_FAN, STANDING_FAN, Fan
from rtpose_driver.simulator.things.pets import CAT, DOG, Pet
from rtpose_driver.simulator.things.thing import Thing
from rtpose_driver.simulator.things.vacuum import Vacuum

MAKERS: dict[ThingKind, Callable[[np.random.Generator, float], Thing]] = {
    ThingKind.FAN: partial(Fan, kind=STANDING_FAN),
    ThingKind.DESK_FAN: partial(Fan, kind=DESK_FAN),
    ThingKind.CEILING_FAN: partial(Fan, kind=CEILING_FAN),
    ThingKind.CURTAIN: Curtain,
    ThingKind.DOOR: Door,
    ThingKind.CAT: partial(Pet, species=CAT),
    ThingKind.DOG: partial(Pet, species=DOG),
    ThingKind.VACUUM: Vacuum,
}


def drawn_thing(kind: ThingKind, rng: np.random.Generator, seconds: float) -> Thing:
    """A random thing of this kind, at the origin. Its motion repeats after `seconds`, which should be 10 or more."""
    return MAKERS[kind](rng, seconds)
