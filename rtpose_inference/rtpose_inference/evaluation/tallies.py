"""Runs a model through one labelled sequence, and tallies its people against the labels."""

from collections.abc import Callable
from typing import NamedTuple

from rtpose_dataset.store.sequence import LabelledSequence
from rtpose_inference.evaluation.metrics import Tally
from rtpose_inference.runtime.pipeline import PosePipeline


class Tallies(NamedTuple):
    """The outcome of one sequence, by both protocols."""

    paired: Tally
    """The tracked people, paired with the labels."""
    top: Tally
    """The best detection of each frame, as in the paper. It is empty unless it was asked for."""

    def within(self, nearest_m: float, farthest_m: float) -> "Tallies":
        return Tallies(self.paired.within(nearest_m, farthest_m), self.top.within(nearest_m, farthest_m))

    @property
    def has_people(self) -> bool:
        return any(tally.pairs or tally.missed or tally.false for tally in self)


def tally_sequence(
    pipeline: PosePipeline, sequence: LabelledSequence, *, with_top: bool, on_frame: Callable[[], object] = lambda: None
) -> Tallies:
    """Resets the pipeline first. The network runs once for both protocols."""
    tallies = Tallies(Tally(), Tally())
    estimator = pipeline.estimator
    pipeline.reset()
    for tensor, labels in sequence.examples():
        people = estimator.detections(tensor, pipeline.decoding.least_score, at_least_one=with_top)
        tallies.paired.add(pipeline.track(tensor, people).people, labels)
        if with_top:
            tallies.top.add_top(people, labels)
        on_frame()
    return tallies
