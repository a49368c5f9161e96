"""Keeps each person's id from frame to frame, and steadies their joints."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import Joint, Person

GATE_M = 0.8
MEMORY_S = 1.0
POSITION_GAIN, VELOCITY_GAIN = 0.7, 0.25
POSE_GAIN = 0.4
JITTER_M = 0.07
"""A joint that strays this far from where it was expected is halfway to being followed with no smoothing at all."""


def _followed(surprise_m: Float64[np.ndarray, "*joint 3"], least_gain: float) -> Float64[np.ndarray, "*joint 3"]:
    """Small moves are mostly noise and are damped. Large ones, such as a waving hand's, pass at once."""
    size = (surprise_m**2).sum(axis=-1, keepdims=True) / JITTER_M**2
    return surprise_m * (least_gain + size) / (1 + size)


class _Track:
    def __init__(self, track_id: int, joints: Float64[np.ndarray, "15 3"], now_s: float) -> None:
        self.id, self.seen_s = track_id, now_s
        self.pelvis_m, self.velocity_mps = joints[Joint.PELVIS], np.zeros(3)
        self.pose_m = joints - self.pelvis_m

    def predicted(self, now_s: float) -> Float64[np.ndarray, "3"]:
        return self.pelvis_m + self.velocity_mps * (now_s - self.seen_s)

    def update(self, joints: Float64[np.ndarray, "15 3"], now_s: float) -> Float64[np.ndarray, "15 3"]:
        pelvis_m, expected_m = joints[Joint.PELVIS], self.predicted(now_s)
        if now_s > self.seen_s:
            self.velocity_mps += VELOCITY_GAIN * (pelvis_m - expected_m) / (now_s - self.seen_s)
        self.pelvis_m, self.seen_s = expected_m + _followed(pelvis_m - expected_m, POSITION_GAIN), now_s
        self.pose_m += _followed(joints - pelvis_m - self.pose_m, POSE_GAIN)
        return self.pelvis_m + self.pose_m


class Tracker:
    def __init__(self, birth_score: float, *, smoothing: bool = True) -> None:
        self._birth_score = birth_score
        self._smoothing = smoothing
        self._tracks: list[_Track] = []
        self._ids = count()
        self._last_s = -np.inf

    def tracked(self, people: Sequence[Person], stamp_ns: int) -> tuple[Person, ...]:
        """The same people with lasting ids. Time going backwards, as in a looping bag, starts afresh."""
        now_s = stamp_ns / 1e9
        waiting = [track for track in self._tracks if self._last_s <= now_s <= track.seen_s + MEMORY_S]
        self._tracks, self._last_s, named = list(waiting), now_s, []
        # Sure detections choose first, so that a faint echo beside someone cannot take their id.
        for sure in (True, False):
            group = [person for person in people if (person.score >= self._birth_score) == sure]
            pelvises = [person.joints[Joint.PELVIS] for person in group]
            pairs = dict(nearest_pairs(pelvises, [track.predicted(now_s) for track in waiting], GATE_M))
            for index, person in enumerate(group):
                if index in pairs:
                    track = waiting[pairs[index]]
                elif sure:
                    self._tracks.append(track := _Track(next(self._ids), person.joints, now_s))
                else:
                    continue
                smoothed = track.update(person.joints, now_s)
                named.append(Person(track.id, person.score, smoothed if self._smoothing else person.joints))
            waiting = [track for index, track in enumerate(waiting) if index not in pairs.values()]
        return tuple(named)
