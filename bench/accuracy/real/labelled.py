"""Scores estimates against true joints: the errors, who was found, and how honest `sigma` is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bench.accuracy.real.report import Target, print_figure, ratio
from rtpose_core.people.skeleton import Joint, Labels, Person
from rtpose_inference.evaluation.metrics import Scores, Tally

Frame = tuple[Sequence[Person], Labels]
"""The people who were found, and the truth."""


@dataclass
class Outcome:
    """What a model made of some labelled recordings."""

    tallies: list[Tally] = field(default_factory=list)

    def add_recording(self, frames: Iterable[Frame]) -> None:
        tally = Tally()
        for people, labels in frames:
            tally.add(people, labels)
        self.tallies.append(tally)

    def include(self, other: "Outcome") -> None:
        self.tallies += other.tallies

    @property
    def scores(self) -> Scores:
        return Scores.of(self.tallies)

    @property
    def false_per_frame(self) -> float | None:
        return ratio(self.scores.false_detections, sum(tally.frames for tally in self.tallies))

    def print_uncertainty(self) -> None:
        scores = self.scores
        print_figure("joints within the 90% bound", scores.within_90_bound, Target(0.85, 0.95))
        worst_tenth = scores.worst_tenth_error_ratio
        print_figure("error of the worst tenth by sigma, over the mean error", worst_tenth, Target(least=2), 2)


def pelvises(people: Sequence[Person]) -> list[np.ndarray]:
    return [person.joints[Joint.PELVIS] for person in people]
