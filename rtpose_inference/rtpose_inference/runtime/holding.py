"""Keeps reporting someone who has come to rest, until they are seen to leave.

A person who sits or lies still gives the points of furniture, or none, and the network forgets in three seconds.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.matching import cheapest_pairs
from rtpose_core.people.skeleton import Joint, Person
from rtpose_inference.runtime.detections import apart_m

SURE_SCORE = 0.8
FOLLOWING_M, WAKING_M = 0.8, 2.0
"""A sure person this near to where someone was just seen is the same one. One who appears from nowhere this near to a
held person is that person, who has moved unseen."""
PASSED_THROUGH_M = 0.25
"""If someone else comes this near, the place is empty after all."""
KNOWN_AFTER_S = 2.0
WALKED_M = 1.0
RESTING_MPS = 0.35
QUIET_SHARE = 0.3
"""Someone is quiet while their points have less than this share of their usual mass."""
FORGOTTEN_AFTER_S = 1.0
HELD_SCORE = 0.6
HELD_SIGMA_M = 0.1
"""A held person may have shifted by this much unseen."""
VIEW_RAD, VIEW_M = 1.2, 11.0


class Sighting(NamedTuple):
    person: Person
    mass: float
    """The weight of their points in this step."""


class _Known:
    """Someone of whom the network has been sure."""

    def __init__(self, person: Person) -> None:
        self.person = person
        """As they were last heard."""
        self.latest = person
        self._first = person
        self._sure_s = 0.0
        self.unsure_s = 0.0
        self._has_walked = False
        self._usual_mass = 0.0
        self._is_resting = False
        self.is_held = False

    def carry(self, before_to_now: Float64[np.ndarray, "4 4"]) -> None:
        self.person = self.person.moved(before_to_now)
        self.latest = self.latest.moved(before_to_now)
        self._first = self._first.moved(before_to_now)

    def see(self, sighting: Sighting, duration_s: float) -> None:
        self._sure_s += duration_s
        self.unsure_s = 0
        self.is_held = False
        self.latest = sighting.person
        # As points fade, the network slows a person down. Only while they are heard does it know that they stopped.
        if sighting.mass >= QUIET_SHARE * self._usual_mass:
            self.person = sighting.person
            self._usual_mass += 0.1 * (sighting.mass - self._usual_mass)
            self._has_walked |= apart_m(self.person, self._first) > WALKED_M
            assert self.person.velocity is not None
            self._is_resting = bool(np.hypot(*self.person.velocity[:2]) < RESTING_MPS)

    def miss(self, mass_there: float, duration_s: float) -> None:
        """A fan or a curtain that passed for a person has never walked and is not quiet, so it is not held."""
        self.unsure_s += duration_s
        is_quiet = mass_there < QUIET_SHARE * self._usual_mass
        if self._sure_s >= KNOWN_AFTER_S and self._is_resting and (self._has_walked or is_quiet):
            self.is_held = True

    def as_held(self) -> Person:
        assert self.person.sigma is not None
        sigma = np.hypot(self.person.sigma, HELD_SIGMA_M * min(self.unsure_s / KNOWN_AFTER_S, 1))
        return replace(self.person, score=HELD_SCORE, velocity=np.zeros(3), sigma=sigma)


class Holder:
    """It serves one stream."""

    def __init__(self) -> None:
        self._known: list[_Known] = []

    def carry(self, before_to_now: Float64[np.ndarray, "4 4"]) -> None:
        """The radar has moved. Whoever is now out of its view could leave unseen, and so is forgotten."""
        for known in self._known:
            known.carry(before_to_now)
        self._known = [known for known in self._known if _is_in_view(known.latest)]

    def with_held(self, sightings: Sequence[Sighting], duration_s: float) -> list[Person]:
        """The people of one step, best first. A held person takes the place of any doubtful one near them."""
        sure = [sighting for sighting in sightings if sighting.person.score >= SURE_SCORE]
        doubtful = [sighting for sighting in sightings if sighting.person.score < SURE_SCORE]
        seen = self._paired(sure)
        for known, sighting in zip(seen, sure, strict=True):
            known.see(sighting, duration_s)

        missed = []
        for known in self._known:
            if known in seen or any(apart_m(known.person, one.person) < PASSED_THROUGH_M for one in sure):
                continue
            there = [one for one in doubtful if apart_m(known.person, one.person) < FOLLOWING_M]
            known.miss(sum(one.mass for one in there), duration_s)
            if known.is_held:
                doubtful = [one for one in doubtful if apart_m(known.person, one.person) >= FOLLOWING_M]
            if known.is_held or known.unsure_s < FORGOTTEN_AFTER_S:
                missed.append(known)
        self._known = seen + missed

        people = [sighting.person for sighting in sure + doubtful]
        people += [known.as_held() for known in missed if known.is_held]
        return sorted(people, key=lambda person: -person.score)

    def _paired(self, sure: Sequence[Sighting]) -> list[_Known]:
        """For each sighting, who it is. That may be someone new."""
        paired: dict[int, _Known] = {}
        for are_held, gate_m in ((False, FOLLOWING_M), (True, WAKING_M)):
            rows = [row for row in range(len(sure)) if row not in paired]
            group = [known for known in self._known if known.is_held == are_held]
            if rows and group:
                distances_m = np.array([[apart_m(sure[row].person, one.latest) for one in group] for row in rows])
                for row, column in cheapest_pairs(distances_m, within_gate=distances_m <= gate_m):
                    paired[rows[row]] = group[column]
        return [paired.get(row) or _Known(one.person) for row, one in enumerate(sure)]


def _is_in_view(person: Person) -> bool:
    x_m, y_m, _ = person.joints[Joint.PELVIS]
    return bool(abs(np.arctan2(y_m, x_m)) < VIEW_RAD and np.hypot(x_m, y_m) < VIEW_M)
