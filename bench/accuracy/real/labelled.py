"""Scores estimates against true joints: the errors, who was found, and how honest `sigma` is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bench.accuracy.real.report import Target, print_figure, ratio
from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import BOUND_90_SIGMAS, Joint, Labels, Person
from rtpose_inference.evaluation.metrics import GATE_M, Scores, Tally

Frame = tuple[Sequence[Person], Labels]
"""The people who were found, and the truth."""


@dataclass
class Outcome:
    """What a model made of some labelled recordings."""

    tallies: list[Tally] = field(default_factory=list)
    errors_m: list[float] = field(default_factory=list)
    sigmas_m: list[float] = field(default_factory=list)
    """These two have an entry for each joint that was found and has a sigma. The errors are not aligned."""

    def add_recording(self, frames: Iterable[Frame]) -> None:
        tally = Tally()
        for people, labels in frames:
            tally.add(people, labels)
            for found, true in nearest_pairs(pelvises(people), pelvises(labels.people), GATE_M):
                person = people[found]
                if person.sigma is not None:
                    self.errors_m.extend(np.linalg.norm(person.joints - labels.people[true].joints, axis=-1))
                    self.sigmas_m.extend(person.sigma)
        self.tallies.append(tally)

    def include(self, other: "Outcome") -> None:
        self.tallies += other.tallies
        self.errors_m += other.errors_m
        self.sigmas_m += other.sigmas_m

    @property
    def scores(self) -> Scores:
        return Scores.of(self.tallies)

    @property
    def false_per_frame(self) -> float | None:
        return ratio(self.scores.false_detections, sum(tally.frames for tally in self.tallies))

    @property
    def coverage(self) -> float | None:
        """The share of joints within the stated 90% bound."""
        within = np.array(self.errors_m) <= BOUND_90_SIGMAS * np.array(self.sigmas_m)
        return ratio(within.sum(), len(within))

    @property
    def worst_tenth(self) -> float | None:
        """The mean error of the tenth of joints with the largest sigma, over that of all joints."""
        if not self.errors_m:
            return None
        errors_m = np.array(self.errors_m)[np.argsort(self.sigmas_m)]
        return errors_m[-(len(errors_m) // 10) :].mean() / errors_m.mean()

    def print_uncertainty(self) -> None:
        print_figure("joints within the 90% bound", self.coverage, Target(0.85, 0.95))
        print_figure("error of the worst tenth by sigma, over the mean error", self.worst_tenth, Target(least=2), 2)


def pelvises(people: Sequence[Person]) -> list[np.ndarray]:
    return [person.joints[Joint.PELVIS] for person in people]
