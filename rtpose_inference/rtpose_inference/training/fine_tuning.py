"""Starting from another model's weights, and never ending up worse than they were.

The first weights, the last ones and their mean are scored on validation frames, and the best are kept. The score is
the mean of MPJPE and Abs-MPJPE, with a penalty for each missed or false person. A small gain on little data may be
chance, so the less data there is, the more the score must fall.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.progress import note
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_inference.evaluation.metrics import GATE_M, Scores
from rtpose_inference.evaluation.tallies import tally_sequence
from rtpose_inference.models.card import ModelCard
from rtpose_inference.models.model_file import Model
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import PosePipeline

VALIDATION_FRAMES = 3000
"""About this many frames are scored, in whole sequences."""
LUCKY_GAIN = 0.25
"""On one second of frames, a model that is no better can still score this share less error than another."""


class Candidate(NamedTuple):
    """A model that may be kept, with its scores on the validation frames."""

    name: str
    model: Model
    scores: Scores
    scored_s: float
    """The duration of those frames."""

    @property
    def error_cm(self) -> float:
        """The mean of MPJPE and Abs-MPJPE. A missed or false person counts as the worst error that still matches."""
        scores = self.scores
        matched_cm = scores.matched * ((scores.mpjpe_cm or 0) + (scores.abs_mpjpe_cm or 0)) / 2
        unmatched_cm = (scores.missed + scores.false_detections) * 100 * GATE_M
        return (matched_cm + unmatched_cm) / max(scores.matched + scores.missed, 1)


def continued_card(card: ModelCard, earlier: ModelCard, init: str) -> ModelCard:
    """The card of a model that starts from an earlier one, and so has seen that model's data too."""
    if earlier.channels != card.channels:
        raise InputError(f"--init {init} takes {earlier.channels} Doppler channels, and this data has {card.channels}")
    seen_whole = set(earlier.trained_on) - set(earlier.spared_test_frames)
    seen_whole |= set(card.trained_on) - set(card.spared_test_frames)
    trained_on = tuple(dict.fromkeys(earlier.trained_on + card.trained_on))
    changes = {
        "trained_on": trained_on,
        "spared_test_frames": tuple(fingerprint for fingerprint in trained_on if fingerprint not in seen_whole),
        "simulated_only": card.simulated_only and earlier.simulated_only,
    }
    return card.model_copy(update=changes)


def scored_candidate(name: str, model: Model, validation: Sequence[StoredSequence], device: str) -> Candidate:
    """Scores the model on some of the validation sequences, and tells the user the result."""
    pipeline = PosePipeline(Estimator(model.copy(), device))
    labelled_frames = sum(len(sequence.labelled_numbers()) for sequence in validation)
    frames_each = max(labelled_frames / len(validation), 1)
    chosen = evenly_spaced(len(validation), max(round(VALIDATION_FRAMES / frames_each), 1))
    tallies = [tally_sequence(pipeline, validation[index], with_top=False).paired for index in chosen]
    scored_s = sum(tally.frames for tally in tallies) * validation[0].info.radar.frame_period_s
    candidate = Candidate(name, model, Scores.of(tallies), scored_s)
    note(f"Validating {name}: {candidate.scores.summary()}.")
    return candidate


def best_model(start: Candidate, tuned: Model, validation: Sequence[StoredSequence], device: str) -> Model:
    """The last weights or their mean with the first, whichever is better. Without a clear gain, the first weights."""
    halfway = _mean_weights(tuned, start.model)
    candidates = [
        scored_candidate("the mean of the first and last weights", halfway, validation, device),
        scored_candidate("the last weights", tuned, validation, device),
    ]
    best = min(candidates, key=lambda candidate: candidate.error_cm)
    least_gain = LUCKY_GAIN / math.sqrt(start.scored_s)
    if best.error_cm >= start.error_cm * (1 - least_gain):
        note(
            f"Keeping the first weights: on {start.scored_s:.1f} s of validation frames, a gain of under "
            f"{least_gain:.0%} could be chance. More labelled data would help."
        )
        return start.model
    note(f"Keeping {best.name}, which validated best.")
    return best.model


def _mean_weights(tuned: Model, start: Model) -> Model:
    """The mean of the weights before and after fine-tuning often keeps what is good in both."""
    mean = tuned.copy()
    start_weights = start.network.state_dict()
    for name, weight in mean.network.cpu().state_dict().items():
        if weight.is_floating_point():
            weight.lerp_(start_weights[name], 0.5)
    return mean
