"""The model `general`, from the clouds of one radar on one mount to people."""

import math
from dataclasses import replace

import numpy as np

from rtpose_core.people.skeleton import Person
from rtpose_inference.models.general_card import GeneralCard
from rtpose_inference.networks.general.following import MASS, PARENT, USUAL_MASS
from rtpose_inference.networks.general.network import FinderInput, General, PoserInput
from rtpose_inference.networks.general.observer import CandidateAxes, Observation, Observer
from rtpose_inference.networks.general.past import StreamPast
from rtpose_inference.networks.general.steps import LONGEST_STEP_S, Cloud
from rtpose_inference.runtime.detections import distinct_people, ranked
from rtpose_inference.runtime.facing import Walkers, facing_their_way
from rtpose_inference.runtime.holding import Holder, Sighting
from rtpose_inference.runtime.mount_check import MountCheck
from rtpose_inference.runtime.own_motion import CANNOT_BE_TOLD, Move, Odometry, OwnMotion

HALVING_SIGMA_M = 1.0
"""A person's score is the finder's belief, times a factor that falls to a half as their mean sigma rises to this."""
RICH_MASS = 35.0
"""With this weight of points, or with fine Doppler, the network can tell someone who walks backward."""
LEAST_SCORE = 0.02
"""Candidates below this are dropped at once, but for the best."""


class GeneralStream:
    """Everything is in level axes on the floor under the radar, as it stands at the latest frame."""

    def __init__(self, card: GeneralCard, network: General[np.ndarray], *, height_m: float, tilt_rad: float) -> None:
        self._network = network
        self._nms_radius_m = card.decoding.nms_radius_m
        self._observer = Observer(height_m, tilt_rad)
        self._past = StreamPast()
        self._walkers = Walkers()
        self._holder = Holder()
        self._mount_check = MountCheck(height_m, tilt_rad)
        self._own_motion = OwnMotion(height_m)
        self.move = Move()
        """What the radar did before the latest frame."""
        self._people: list[Person] = []
        self._people_s = -math.inf

    def people(self, time_s: float, cloud: Cloud, odometry: Odometry | None = None) -> list[Person]:
        """Best first. Between two steps, those of the earlier one carry on at their velocities."""
        self.move = self._own_motion.update(time_s, cloud, odometry)
        if self.move.before_to_now is not None:
            cloud = self._own_motion.removed(cloud, self.move.velocity_mps)
            self._observer.carry(self.move.before_to_now)
            self._holder.carry(self.move.before_to_now)
            self._people = [person.moved(self.move.before_to_now) for person in self._people]

        observations = self._observer.observations(time_s, cloud)
        if not observations:
            return [_carried_on(person, time_s - self._people_s) for person in self._people]
        step_s = min((time_s - self._people_s) / len(observations), LONGEST_STEP_S)
        for observation in observations:
            people = self._holder.with_held(self._sightings(observation, step_s), step_s)
        self._people = ranked(people)
        self._people_s = time_s
        self._mount_check.add(self._people)
        return self._people

    def warnings(self) -> list[str]:
        is_lost = self.move.before_to_now is not None and not self.move.is_known
        warnings = [CANNOT_BE_TOLD] if is_lost else []
        wrong_mount = self._mount_check.warning()
        return [*warnings, wrong_mount] if wrong_mount else warnings

    def _sightings(self, seen: Observation, step_s: float) -> list[Sighting]:
        """Runs both networks for one step, and drops duplicates."""
        parents = seen.candidates[:, PARENT].astype(int)
        self._past.advance(parents)
        if len(seen.candidates) == 0:
            return []
        logits = self._network.finder(FinderInput.of(seen), self._past)
        poses = self._network.poser(PoserInput.of(seen), self._past)

        axes = CandidateAxes(seen.candidates)
        joints = axes.joints_out(poses.joints)
        velocities_mps = axes.velocities_out(poses.velocity_mps)
        sigmas_m = poses.sigma_m.astype(float)
        beliefs = (1 + np.tanh(logits.astype(float) / 2)) / 2  # the sigmoid, in a form that cannot overflow
        scores = beliefs / (1 + (sigmas_m.mean(axis=1) / HALVING_SIGMA_M) ** 2)

        best, *others = np.argsort(-scores).tolist()
        rows = [best, *(row for row in others if scores[row] >= LEAST_SCORE)]
        found = [
            Person(row, float(scores[row]), joints[row], velocity=velocities_mps[row], sigma=sigmas_m[row])
            for row in rows
        ]
        is_walker = self._walkers.advance(parents, velocities_mps, step_s)
        is_poorly_seen = (seen.candidates[:, USUAL_MASS] < RICH_MASS) & (not self._own_motion.has_fine_doppler)
        sightings = []
        for person in distinct_people(found, self._nms_radius_m):
            row = person.id
            needs_turning = is_walker[row] and is_poorly_seen[row]
            sightings.append(
                Sighting(facing_their_way(person) if needs_turning else person, seen.candidates[row, MASS])
            )
        return sightings


def _carried_on(person: Person, seconds: float) -> Person:
    assert person.velocity is not None
    return replace(person, joints=person.joints + seconds * person.velocity)
