"""A plain standing figure, for tests that need a skeleton and no simulator."""

import numpy as np

from rtpose_core.people.skeleton import Labels, Person

STANDING = np.array([
    [0, 0, 0], [0, -0.1, 0], [0, -0.1, -0.45], [0, -0.1, -0.9], [0, 0.1, 0], [0, 0.1, -0.45], [0, 0.1, -0.9],
    [0, 0, 0.45], [0, 0, 0.7], [0, 0.2, 0.45], [0, 0.25, 0.15], [0, 0.25, -0.1],
    [0, -0.2, 0.45], [0, -0.25, 0.15], [0, -0.25, -0.1],
])  # fmt: skip


def person(x=4.0, y=0.0, score=0.9, person_id=0):
    """The figure at this place on the floor, in the frame of a radar that is about 1 m high."""
    return Person(person_id, score, STANDING + np.array([x, y, -0.15]))


def labels(*people, **fields):
    return Labels(tuple(people), **fields)
