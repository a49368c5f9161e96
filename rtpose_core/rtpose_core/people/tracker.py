"""Keeps each person's id from frame to frame, steadies their joints, and gives everyone a velocity."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.matching import cheapest_pairs
from rtpose_core.people.skeleton import Joint, Person

GATE_M = 0.8
"""A person can continue a track only if their pelvis is at most this far from where it was expected."""
MEMORY_S = 1.0
"""A track ends when its person has not been seen for this long."""
MISMATCH_M_PER_MPS = 0.3
"""In pairing people with tracks, a difference of 1 m/s in velocity counts as much as this distance."""

# A gain is the share of the difference between what was seen and what was expected that a track takes on.
POSITION_GAIN = 0.7
VELOCITY_GAIN = 0.25
POSE_GAIN = 0.4
JITTER_M = 0.07
"""A joint that strays this far from where it was expected is halfway to being followed with no smoothing at all."""


class Tracker:
    """Follows the people of one stream, whose frames must be given in order."""

    def __init__(self, birth_score: float, *, smoothing: bool = True) -> None:
        """A person with less than `birth_score` can continue a track, but cannot start one."""
        self.birth_score = birth_score
        self._smoothing = smoothing
        self._tracks: list[_Track] = []
        self._ids = count()
        self._last_s = -np.inf

    def tracked(self, people: Sequence[Person], stamp_ns: int) -> tuple[Person, ...]:
        """The people with lasting ids and velocities. Time going backwards, as in a looping bag, starts afresh.

        First come all who have the birth score, in their order. Then come the others who continue a track.
        """
        now_s = stamp_ns / 1e9
        self._end_old_tracks(now_s)
        sure = [person for person in people if person.score >= self.birth_score]
        faint = [person for person in people if person.score < self.birth_score]

        # Sure detections choose first, so that a faint echo beside someone cannot take their id.
        tracks_of_sure = _paired_tracks(sure, self._tracks, now_s)
        free_tracks = [track for track in self._tracks if track not in tracks_of_sure]
        tracks_of_faint = _paired_tracks(faint, free_tracks, now_s)

        tracked = []
        for person, track in zip(sure, tracks_of_sure, strict=True):
            tracked.append(self._continued(track or self._new_track(person, now_s), person, now_s))
        for person, track in zip(faint, tracks_of_faint, strict=True):
            if track is not None:
                tracked.append(self._continued(track, person, now_s))
        return tuple(tracked)

    def carry(self, before_to_now: Float64[np.ndarray, "4 4"]) -> None:
        """The sensor has moved, so the tracks are taken into its new coordinate frame."""
        turn = before_to_now[:3, :3]
        for track in self._tracks:
            track.pelvis_m = turn @ track.pelvis_m + before_to_now[:3, 3]
            track.velocity_mps = turn @ track.velocity_mps
            track.pose_m = track.pose_m @ turn.T

    def _end_old_tracks(self, now_s: float) -> None:
        if now_s < self._last_s:
            self._tracks = []
        self._tracks = [track for track in self._tracks if now_s <= track.seen_s + MEMORY_S]
        self._last_s = now_s

    def _new_track(self, person: Person, now_s: float) -> "_Track":
        track = _Track(next(self._ids), person, now_s)
        self._tracks.append(track)
        return track

    def _continued(self, track: "_Track", person: Person, now_s: float) -> Person:
        """Adds the person to the track, and returns them as the track has them."""
        track.update(person, now_s)
        joints = track.steadied_joints(person) if self._smoothing else person.joints
        return replace(person, id=track.id, joints=joints, velocity=track.velocity_mps.copy())


class _Track:
    """What is known of one person: where their pelvis is and how it moves, and their pose around it."""

    def __init__(self, track_id: int, person: Person, now_s: float) -> None:
        self.id = track_id
        self.seen_s = now_s
        self.pelvis_m = person.joints[Joint.PELVIS]
        self.velocity_mps = np.zeros(3)
        self.pose_m = person.joints - self.pelvis_m

    def expected_pelvis_m(self, now_s: float) -> Float64[np.ndarray, "3"]:
        return self.pelvis_m + self.velocity_mps * (now_s - self.seen_s)

    def update(self, person: Person, now_s: float) -> None:
        """A model's own velocity is taken as it is. Without one, it is estimated from the pelvis's moves."""
        pelvis_m = person.joints[Joint.PELVIS]
        expected_m = self.expected_pelvis_m(now_s)
        surprise_m = pelvis_m - expected_m
        if person.velocity is not None:
            self.velocity_mps = person.velocity
        elif now_s > self.seen_s:
            self.velocity_mps = self.velocity_mps + VELOCITY_GAIN * surprise_m / (now_s - self.seen_s)
        self.pelvis_m = expected_m + _damped(surprise_m, POSITION_GAIN)
        self.seen_s = now_s

    def steadied_joints(self, person: Person) -> Float64[np.ndarray, "15 3"]:
        """Takes on part of the person's pose. It follows `update`."""
        self.pose_m += _damped(person.joints - person.joints[Joint.PELVIS] - self.pose_m, POSE_GAIN)
        return self.pelvis_m + self.pose_m


def _paired_tracks(people: Sequence[Person], tracks: Sequence[_Track], now_s: float) -> list[_Track | None]:
    """For each person, the track that they continue, or None.

    Two people who pass each other are close, but their velocities differ. So a model's own velocity counts too.
    """
    paired: list[_Track | None] = [None] * len(people)
    if not people or not tracks:
        return paired
    pelvises_m = np.array([person.joints[Joint.PELVIS] for person in people])
    expected_m = np.array([track.expected_pelvis_m(now_s) for track in tracks])
    velocities_mps = np.array([track.velocity_mps for track in tracks])
    distances_m = np.linalg.norm(pelvises_m[:, None] - expected_m, axis=-1)
    costs_m = distances_m.copy()
    for row, person in enumerate(people):
        if person.velocity is not None:
            costs_m[row] += MISMATCH_M_PER_MPS * np.linalg.norm(person.velocity - velocities_mps, axis=-1)
    for row, column in cheapest_pairs(costs_m, within_gate=distances_m <= GATE_M):
        paired[row] = tracks[column]
    return paired


def _damped(surprise_m: Float64[np.ndarray, "*joint 3"], least_gain: float) -> Float64[np.ndarray, "*joint 3"]:
    """Small moves are mostly noise and are damped. Large ones, such as a waving hand's, pass at once."""
    size = (surprise_m**2).sum(axis=-1, keepdims=True) / JITTER_M**2
    return surprise_m * (least_gain + size) / (1 + size)
