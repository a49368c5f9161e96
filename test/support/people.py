"""A plain standing figure, for tests that need a skeleton and no simulator."""

from typing import Any

import numpy as np

from rtpose_core.people.skeleton import Labels, Person

STANDING = np.array([
    [0, 0, 0], [0, -0.1, 0], [0, -0.1, -0.45], [0, -0.1, -0.9], [0, 0.1, 0], [0, 0.1, -0.45], [0, 0.1, -0.9],
    [0, 0, 0.45], [0, 0, 0.7], [0, 0.2, 0.45], [0, 0.25, 0.15], [0, 0.25, -0.1],
    [0, -0.2, 0.45], [0, -0.25, 0.15], [0, -0.25, -0.1],
])  # fmt: skip


def person(x: float = 4.0, y: float = 0.0, score: float = 0.9, person_id: int = 0) -> Person:
    """The figure at this place on the floor, in the frame of a radar that is about 1 m high."""
    return Person(person_id, score, STANDING + np.array([x, y, -0.15]))


def labels(*people: Person, **fields: Any) -> Labels:
    return Labels(tuple(people), **fields)
