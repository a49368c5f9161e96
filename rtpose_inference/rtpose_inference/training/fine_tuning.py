"""Starting from another model's weights, and never ending up worse than they were."""

import math
from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import spread
from rtpose_core.progress import note
from rtpose_dataset.store.dataset import StoredSequence
from rtpose_inference.evaluation.evaluate import tallied
from rtpose_inference.evaluation.metrics import GATE_M, Scores
from rtpose_inference.models.card import ModelCard
from rtpose_inference.pose_network import PoseNetwork
from rtpose_inference.runtime.estimator import Estimator

VALIDATION_FRAMES = 3000
"""About this many are scored, in whole sequences."""
LUCKY_GAIN = 0.25
"""On one second of frames, a model that is no better can still score this share less error than another."""

Model = tuple[ModelCard, PoseNetwork]


class Candidate(NamedTuple):
    name: str
    model: Model
    scores: Scores
    scored_s: float

    @property
    def error_cm(self) -> float:
        """Pose and place count alike, and someone missed or false counts as the worst error that still matches."""
        scores = self.scores
        matched_cm = scores.matched * ((scores.mpjpe_cm or 0) + (scores.abs_mpjpe_cm or 0)) / 2
        unmatched_cm = (scores.missed + scores.false_detections) * 100 * GATE_M
        return (matched_cm + unmatched_cm) / max(scores.matched + scores.missed, 1)


def continued_card(card: ModelCard, earlier: ModelCard, init: str) -> ModelCard:
    """The result has seen the earlier model's data too."""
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


def validated(name: str, model: Model, validation: Sequence[StoredSequence], device: str) -> Candidate:
    card, network = model
    estimator = Estimator((card, deepcopy(network)), device)
    frames_each = max(sum(len(sequence.labelled_numbers()) for sequence in validation) / len(validation), 1)
    chosen = spread(len(validation), max(round(VALIDATION_FRAMES / frames_each), 1))
    tallies = [tallied(estimator, validation[index], with_top=False).paired for index in chosen]
    scored_s = sum(tally.frames for tally in tallies) * validation[0].info.radar.frame_period_s
    candidate = Candidate(name, model, Scores.of(tallies), scored_s)
    note(f"Validating {name}: {candidate.scores.summary()}.")
    return candidate


def best_model(start: Candidate, tuned: Model, validation: Sequence[StoredSequence], device: str) -> Model:
    """The last weights, or their mean with the first, which often keeps the good of both. Or else the first."""
    card, network = tuned
    halfway, first = deepcopy(network).cpu(), start.model[1].state_dict()
    for name, weight in halfway.state_dict().items():
        if weight.is_floating_point():
            weight.lerp_(first[name], 0.5)
    candidates = [
        validated("the mean of the first and last weights", (card, halfway), validation, device),
        validated("the last weights", tuned, validation, device),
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
