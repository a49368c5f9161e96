"""Which people of two frames are the same."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import Joint, Person

SAME_PERSON_M = 0.5
MAX_STEP_M = 0.3
"""How far someone may walk from one frame to the next."""


def paired(
    these: Sequence[Person], those: Sequence[Person], frames_apart: int, tracked_ids: Collection[int]
) -> dict[int, int]:
    """For indices in `these`, the index of the same person in `those`. Nobody is paired beyond walking distance.

    An id counts only if it is one of `tracked_ids`, and names one person in each frame. All others pair by place.
    """
    reach_m = SAME_PERSON_M + MAX_STEP_M * frames_apart
    here = [person.joints[Joint.PELVIS] for person in these]
    there = [person.joints[Joint.PELVIS] for person in those]
    indices_there = _indices_of_unique_ids(those)
    pairs = {}
    for person_id, index in _indices_of_unique_ids(these).items():
        other = indices_there.get(person_id)
        if person_id in tracked_ids and other is not None and np.linalg.norm(here[index] - there[other]) <= reach_m:
            pairs[index] = other

    unpaired_here = [index for index in range(len(these)) if index not in pairs]
    unpaired_there = [index for index in range(len(those)) if index not in pairs.values()]
    places_here = [here[index] for index in unpaired_here]
    places_there = [there[index] for index in unpaired_there]
    for row, column in nearest_pairs(places_here, places_there, reach_m):
        pairs[unpaired_here[row]] = unpaired_there[column]
    return dict(sorted(pairs.items()))


def _indices_of_unique_ids(people: Sequence[Person]) -> dict[int, int]:
    counts = Counter(person.id for person in people)
    return {person.id: index for index, person in enumerate(people) if counts[person.id] == 1}
