"""What all runs of a benchmark share: their recipes' budget, their split and their plan."""

import hashlib
from collections.abc import Sequence

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.radar import Radar
from rtpose_dataset.store.dataset import contents_digest
from rtpose_dataset.store.sequence import labels_digest
from rtpose_dataset.store.splits import Split, split
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_inference.benchmark.folder import Plan
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.presets import preset
from rtpose_inference.training.recipe import DataSummary, fitted_to


def preset_configs(names: list[str], size: str, base: TrainingConfig, data: DataSummary) -> dict[str, TrainingConfig]:
    """`base` is HRRadarPose at that size. Every preset gets its batch and its split, and reads its stored tensors."""
    shared = {"schedule": base.schedule.model_dump(include={"batch", "validation_share"})}
    stored = data._replace(stored_grid=base.grid)
    return {name: fitted_to(stored, preset(name, size, base)).changed(shared) for name in names}


def benchmark_split(sequences: Sequence[StoredSequence], config: TrainingConfig) -> Split:
    """Its test set is the publisher's, or else the sequences that training holds out, by which nothing is chosen."""
    parts = split(sequences, config.schedule.validation_share)
    if not (parts.test or parts.validation):
        raise InputError(
            "no sequence can be held out to score on; a benchmark needs two or more, of different subjects"
        )
    return parts._replace(test=parts.test or parts.validation)


def describe_split(parts: Split) -> str:
    """How the sequences were split, and whether that is the paper's way."""
    # Only the RT-Pose download has cascade captures that are split by time.
    if all(isinstance(sequence.info.radar, Radar) and sequence.info.metadata.test_frames for sequence in parts.test):
        return f"{parts.description} If this is the RT-Pose download, that is the paper's split."
    return f"{parts.description} That is not the paper's split, which cuts each sequence of its own dataset by time."


def make_plan(size: str, base: TrainingConfig, steps: int | None, parts: Split) -> Plan:
    """Without `steps`, every run gets as many as the epochs of `base` take."""
    training_labels = _target_labels(parts.training, "train on")
    test_labels = _target_labels(parts.test, "score on")
    digest = hashlib.sha256()
    for sequences, labels in ((parts.training, training_labels), (parts.test, test_labels)):
        fingerprints = [sequence.info.fingerprint for sequence in sequences]
        digest.update(" ".join([*fingerprints, labels_digest(labels)]).encode())
    all_sequences = [*parts.training, *parts.test]
    return Plan(
        size=size,
        steps=steps or base.schedule.steps_for(len(training_labels)),
        batch=base.schedule.batch,
        sequences=digest.hexdigest()[:16],
        contents=contents_digest(all_sequences),
        training_sequences=len(parts.training),
        training_frames=len(training_labels),
        test_sequences=len(parts.test),
        test_frames=len(test_labels),
        simulated=any(sequence.info.simulated for sequence in all_sequences),
    )


def _target_labels(sequences: Sequence[StoredSequence], purpose: str) -> list[Labels]:
    found: list[Labels] = []
    for sequence in sequences:
        targets = set(sequence.label_table().target_frames().tolist())
        found += [labels for frame, labels in enumerate(sequence.labels()) if labels and frame in targets]
    if not any(labels.people for labels in found):
        raise InputError(f"the sequences to {purpose} have no labelled person")
    return found
