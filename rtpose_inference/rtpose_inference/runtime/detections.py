"""What all estimators share: how their networks' people are thinned out, and what they tell the tracker."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import Joint, Person


class RadarMove(NamedTuple):
    """What the radar did between two frames. By default it stood still."""

    before_to_now: Float64[np.ndarray, "4 4"] | None = None
    """Takes what stands still from the radar's frame of before to its frame of now."""
    is_known: bool = True
    """If not, that is a guess, and the room itself may look like people."""


def distinct_people(best_first: Iterable[Person], radius_m: float) -> list[Person]:
    """Non-maximum suppression: it drops whoever stands within the radius of someone better."""
    people: list[Person] = []
    for person in best_first:
        if all(apart_m(person, better) > radius_m for better in people):
            people.append(person)
    return people


def ranked(best_first: Iterable[Person]) -> list[Person]:
    """Until they are tracked, people's ids are their ranks."""
    return [replace(person, id=rank) for rank, person in enumerate(best_first)]


def apart_m(one: Person, other: Person) -> float:
    """The distance between their pelvises, seen from above."""
    return math.dist(one.joints[Joint.PELVIS, :2].tolist(), other.joints[Joint.PELVIS, :2].tolist())
