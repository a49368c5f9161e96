"""What every estimator does with the people that its network has found."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rtpose_core.people.skeleton import Joint, Person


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
    x_m, y_m, _ = one.joints[Joint.PELVIS] - other.joints[Joint.PELVIS]
    return float(np.hypot(x_m, y_m))
