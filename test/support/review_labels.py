"""The label file that the tests of `rtpose review` begin with, and what a drag changes in it."""

from pathlib import Path

import numpy as np

from rtpose_core.labels.label_file import label_line
from rtpose_core.people.skeleton import Origin, Person
from support.people import labels, person

FILE = Path("walk.labels.jsonl")
UNSURE = Person(3, 0.2, person(2.5, 0.5).joints, (person(3, 0.5).joints,))
SURE = person(4, -1)
WHITE = [255, 255, 255]


def write_labels(changed=None):
    """Unless that is changed, frame 6 is the most doubtful, and frame 2 the next."""
    people = {6: (SURE, UNSURE), 2: (person(4, -1, 0.5),)} | (changed or {})
    lines = (label_line(n, 0, labels(*people.get(n, [SURE]), origin=Origin.AUTOMATIC)) for n in range(10))
    FILE.write_text("".join(lines))


def drag_joint(user, view, index, joint, by_px, number=6):
    """Returns how far each joint moved in the file, and checks that the dragged one has followed the pointer."""
    before = user.saved()[number].people[index].joints
    start = user.pixels(view, index)[joint]
    user.drag(start, by_px)
    np.testing.assert_allclose(user.pixels(view, index)[joint], start + by_px, atol=1)
    return user.saved()[number].people[index].joints - before


def moved_joints(shifts):
    return np.flatnonzero(shifts.any(axis=1)).tolist()
