"""Keeps each person's id from frame to frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from jaxtyping import Float64

from rtpose_core.matching import nearest_pairs
from rtpose_core.skeleton import Joint, Person

GATE_M = 0.8
MEMORY_S = 1.0
VELOCITY_GAIN = 0.3


@dataclass
class _Track:
    id: int
    seen_s: float
    position_m: Float64[np.ndarray, "3"]
    velocity_mps: Float64[np.ndarray, "3"]

    def predicted(self, now_s: float) -> Float64[np.ndarray, "3"]:
        return self.position_m + self.velocity_mps * (now_s - self.seen_s)

    def move_to(self, position_m: Float64[np.ndarray, "3"], now_s: float) -> None:
        if now_s > self.seen_s:
            self.velocity_mps += VELOCITY_GAIN * (position_m - self.predicted(now_s)) / (now_s - self.seen_s)
        self.position_m, self.seen_s = position_m, now_s


class Tracker:
    def __init__(self, birth_score: float) -> None:
        self._birth_score = birth_score
        self._tracks: list[_Track] = []
        self._ids = count()
        self._last_s = -np.inf

    def tracked(self, people: Sequence[Person], stamp_ns: int) -> tuple[Person, ...]:
        """The same people with lasting ids. Time going backwards, as in a looping bag, starts afresh."""
        now_s = stamp_ns / 1e9
        tracks = [track for track in self._tracks if self._last_s <= now_s <= track.seen_s + MEMORY_S]
        pelvises = [person.joints[Joint.PELVIS] for person in people]
        pairs = dict(nearest_pairs(pelvises, [track.predicted(now_s) for track in tracks], GATE_M))
        named = []
        for index, (person, pelvis) in enumerate(zip(people, pelvises, strict=True)):
            if index not in pairs:
                if person.score < self._birth_score:
                    continue
                tracks.append(_Track(next(self._ids), now_s, pelvis, np.zeros(3)))
            track = tracks[pairs.get(index, -1)]
            track.move_to(pelvis, now_s)
            named.append(replace(person, id=track.id))
        self._tracks, self._last_s = tracks, now_s
        return tuple(named)
