"""Scores on the held-out sequences, by the paper's protocol and by pairing."""

from collections.abc import Sequence

import numpy as np

from rtpose_core.people.skeleton import Person
from rtpose_core.progress import with_progress
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_inference.benchmark.folder import Outcome, Result
from rtpose_inference.benchmark.published import paper_action, paper_occlusion
from rtpose_inference.evaluation.metrics import Scores, Tally
from rtpose_inference.evaluation.results import grouped
from rtpose_inference.evaluation.tallies import Tallies, tally_sequence
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.runtime.pipeline import PosePipeline


def score_run(pipeline: PosePipeline, config: TrainingConfig, sequences: Sequence[StoredSequence]) -> Result:
    """Scores the model that was trained with this recipe."""
    runs = [
        (sequence.info, tally_sequence(pipeline, sequence, with_top=True))
        for sequence in with_progress(sequences, "Scoring", unit="sequence")
    ]
    by_action = grouped(runs, lambda metadata: paper_action(metadata.action))
    by_occlusion = grouped(runs, lambda metadata: paper_occlusion(metadata.occlusion))
    return Result(
        config=config.model_dump_json(),
        overall=_outcome([tallies for _, tallies in runs]),
        by_action={name: _outcome(group) for name, group in by_action.items()},
        by_occlusion={name: _outcome(group) for name, group in by_occlusion.items()},
    )


def score_constant_answer(training: Sequence[StoredSequence], test: Sequence[StoredSequence]) -> Outcome:
    """Scores always answering with the mean pose and position of the training labels."""
    joints = [sequence.label_table().joints for sequence in training]
    answer = [Person(0, 1.0, np.concatenate(joints).mean(axis=0))]
    runs = []
    for sequence in test:
        tallies = Tallies(Tally(), Tally())
        for labels in sequence.labels():
            tallies.paired.add(answer, labels)
            tallies.top.add_top(answer, labels)
        runs.append(tallies)
    return _outcome(runs)


def _outcome(runs: Sequence[Tallies]) -> Outcome:
    return Outcome(errors=Scores.of(run.top for run in runs), detection=Scores.of(run.paired for run in runs))
