"""Which people of two frames are the same."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import Joint, Person

SAME_PERSON_M = 0.5
FASTEST_M_PER_FRAME = 0.3


def paired(
    these: Sequence[Person], those: Sequence[Person], frames_apart: int, tracked_ids: Collection[int]
) -> dict[int, int]:
    """For positions in `these`, the position in `those`. Nobody is paired with someone too far away to walk to.

    An id counts only if it is one of `tracked_ids`, and names one person in each frame. All others pair by place.
    """
    reach_m = SAME_PERSON_M + FASTEST_M_PER_FRAME * frames_apart
    here = [person.joints[Joint.PELVIS] for person in these]
    there = [person.joints[Joint.PELVIS] for person in those]
    positions_there = _positions_by_id(those)
    pairs = {}
    for id_, i in _positions_by_id(these).items():
        j = positions_there.get(id_)
        if id_ in tracked_ids and j is not None and np.linalg.norm(here[i] - there[j]) <= reach_m:
            pairs[i] = j

    left_here = [i for i in range(len(these)) if i not in pairs]
    left_there = [j for j in range(len(those)) if j not in pairs.values()]
    for i, j in nearest_pairs([here[i] for i in left_here], [there[j] for j in left_there], reach_m):
        pairs[left_here[i]] = left_there[j]
    return dict(sorted(pairs.items()))


def _positions_by_id(people: Sequence[Person]) -> dict[int, int]:
    counts = Counter(person.id for person in people)
    return {person.id: index for index, person in enumerate(people) if counts[person.id] == 1}
