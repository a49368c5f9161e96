"""Scores on the held-out sequences, by the paper's protocol and by pairing, in one pass."""

from collections.abc import Sequence

import numpy as np

from rtpose_core.people.skeleton import Person, Status
from rtpose_core.progress import tracked
from rtpose_dataset.store.dataset import StoredSequence
from rtpose_inference.evaluation.benchmark.folder import Outcome, Result
from rtpose_inference.evaluation.benchmark.published import paper_action, paper_occlusion
from rtpose_inference.evaluation.evaluate import Tallies, grouped, tallied
from rtpose_inference.evaluation.metrics import Scores, Tally
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.runtime.estimator import Estimator


def _outcome(runs: Sequence[Tallies]) -> Outcome:
    return Outcome(errors=Scores.of(run.top for run in runs), detection=Scores.of(run.paired for run in runs))


def scored(estimator: Estimator, config: TrainingConfig, sequences: Sequence[StoredSequence]) -> Result:
    runs = [
        (sequence.info, tallied(estimator, sequence, with_top=True))
        for sequence in tracked(sequences, "Scoring", unit="sequence")
    ]
    by_action = grouped(runs, lambda facts: paper_action(facts.action))
    by_occlusion = grouped(runs, lambda facts: paper_occlusion(facts.occlusion))
    return Result(
        config=config.model_dump_json(),
        overall=_outcome([tallies for _, tallies in runs]),
        by_action={name: _outcome(group) for name, group in by_action.items()},
        by_occlusion={name: _outcome(group) for name, group in by_occlusion.items()},
    )


def constant_answer(training: Sequence[StoredSequence], test: Sequence[StoredSequence]) -> Outcome:
    """Of always giving the mean pose and position of the training labels."""
    usable = (labels for s in training for labels in s.labels() if labels and labels.status != Status.REJECTED)
    mean = Person(0, 1.0, np.mean([person.joints for labels in usable for person in labels.people], axis=0))
    runs = [Tallies(Tally(), Tally()) for _ in test]
    for tallies, sequence in zip(runs, test, strict=True):
        for labels in sequence.labels():
            tallies.paired.add([mean], labels)
            tallies.top.add_top([mean], labels)
    return _outcome(runs)
