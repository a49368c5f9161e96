"""Runs the model `general` on a stream of tensors, and gives the people in each. It does not track them."""

import math
from dataclasses import replace

import numpy as np
import torch

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import RadarTensor, SparseTensor
from rtpose_core.frames.twist import RadarTwist
from rtpose_core.people.skeleton import Person
from rtpose_inference.models.general_card import GeneralCard
from rtpose_inference.networks.general.following import MASS, PARENT
from rtpose_inference.networks.general.network import FinderInput, General, PoserInput
from rtpose_inference.networks.general.observer import CandidateAxes, Observation, Observer
from rtpose_inference.networks.general.past import StreamPast
from rtpose_inference.networks.general.steps import LONGEST_STEP_S, STEP_S, Cloud
from rtpose_inference.runtime.detections import distinct_people, ranked
from rtpose_inference.runtime.holding import Holder, Sighting
from rtpose_inference.runtime.mount_check import MountCheck

HALVING_SIGMA_M = 0.7
"""A person's score is the finder's belief, times a factor that falls to a half as their mean sigma rises to this."""
LEAST_SCORE = 0.02
"""Candidates below this are dropped at once, but for the best."""


class GeneralEstimator:
    """It remembers the past, so each stream needs its own, and must be given in order.

    The network is so small that it runs on one thread of the CPU, even where there is a GPU.
    """

    def __init__(self, card: GeneralCard, network: General) -> None:
        self.card = card
        self.network = network.eval()
        self._stream: GeneralStream | None = None
        self._radar_to_floor = np.eye(4)
        self._floor_to_radar = np.eye(4)
        self._last_ns = 0
        torch.set_num_threads(1)

    def reset(self) -> None:
        self._stream = None

    def warm_up(self) -> None:
        """Runs a made-up echo, so that the first real frame does not wait for kernels to be loaded."""
        stream = GeneralStream(self.card, self.network, height_m=1, tilt_rad=0)
        for step in range(2):
            stream.people(step * STEP_S, np.array([[2, 0, 1, 1, 20, 1]] * 4, np.float32))

    def warnings(self) -> list[str]:
        """What seems wrong with the stream so far."""
        warning = self._stream.mount_check.warning() if self._stream else None
        return [warning] if warning else []

    def detections(
        self, tensor: RadarTensor, threshold: float, *, at_least_one: bool = False, odometry: RadarTwist | None = None
    ) -> list[Person]:
        """The people with at least that score, best first, in the radar's frame. Their ids are their ranks.

        With `at_least_one` the best is given however low its score, if anything has moved at all.
        """
        if not (isinstance(tensor, SparseTensor) and self.card.takes(tensor.grid)):
            grid = self.card.grid.model_dump_json()
            raise InputError(f"a tensor is not on this model's grid; set the tensor node's grid parameter to {grid}")
        people = self._stream_for(tensor).people(tensor.header.stamp_ns / 1e9, tensor.cloud)
        kept = [person for person in people if person.score >= threshold]
        if at_least_one and not kept:
            kept = people[:1]
        return [person.moved(self._floor_to_radar) for person in kept]

    def _stream_for(self, tensor: SparseTensor) -> "GeneralStream":
        """All is forgotten if the mount changes, or if time goes back, as when a bag starts again."""
        to_floor = tensor.radar_to_grid
        is_same_mount = np.array_equal(to_floor, self._radar_to_floor)
        if self._stream is None or tensor.header.stamp_ns < self._last_ns or not is_same_mount:
            self._radar_to_floor = to_floor
            self._floor_to_radar = np.linalg.inv(to_floor)
            tilt_rad = math.atan2(-to_floor[2, 0], to_floor[0, 0])
            self._stream = GeneralStream(self.card, self.network, height_m=to_floor[2, 3], tilt_rad=tilt_rad)
        self._last_ns = tensor.header.stamp_ns
        return self._stream


class GeneralStream:
    """From the clouds of one radar on one mount to people, in level axes on the floor."""

    def __init__(self, card: GeneralCard, network: General, *, height_m: float, tilt_rad: float) -> None:
        self._network = network
        self._nms_radius_m = card.decoding.nms_radius_m
        self._observer = Observer(height_m, tilt_rad)
        self._past = StreamPast()
        self._holder = Holder()
        self.mount_check = MountCheck(height_m, tilt_rad)
        self._people: list[Person] = []
        self._people_s = -math.inf

    def people(self, time_s: float, cloud: Cloud) -> list[Person]:
        """Best first. Between two steps, those of the earlier one carry on at their velocities."""
        observations = self._observer.observations(time_s, cloud)
        if not observations:
            return [_carried_on(person, time_s - self._people_s) for person in self._people]
        step_s = min((time_s - self._people_s) / len(observations), LONGEST_STEP_S)
        for observation in observations:
            people = self._holder.with_held(self._sightings(observation), step_s)
        self._people = ranked(people)
        self._people_s = time_s
        self.mount_check.add(self._people)
        return self._people

    @torch.inference_mode()
    def _sightings(self, seen: Observation) -> list[Sighting]:
        """Runs both networks for one step, and drops duplicates."""
        self._past.advance(seen.candidates[:, PARENT].astype(int))
        if len(seen.candidates) == 0:
            return []
        logits = self._network.finder(FinderInput.of(seen), self._past)
        poses = self._network.poser(PoserInput.of(seen), self._past)

        axes = CandidateAxes(seen.candidates)
        joints = axes.joints_out(poses.joints.numpy())
        velocities_mps = axes.velocities_out(poses.velocity_mps.numpy())
        sigmas_m = poses.sigma_m.numpy().astype(float)
        scores = logits.sigmoid().numpy() / (1 + (sigmas_m.mean(axis=1) / HALVING_SIGMA_M) ** 2)

        best, *others = np.argsort(-scores).tolist()
        rows = [best, *(row for row in others if scores[row] >= LEAST_SCORE)]
        found = [
            Person(row, float(scores[row]), joints[row], velocity=velocities_mps[row], sigma=sigmas_m[row])
            for row in rows
        ]
        return [
            Sighting(person, seen.candidates[person.id, MASS]) for person in distinct_people(found, self._nms_radius_m)
        ]


def _carried_on(person: Person, seconds: float) -> Person:
    assert person.velocity is not None
    return replace(person, joints=person.joints + seconds * person.velocity)
