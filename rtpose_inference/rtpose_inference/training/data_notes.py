"""What a run tells the user about its data before it starts."""

from collections.abc import Sequence

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_dataset.store.splits import Split
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_inference.training.samples import Samples


def data_notes(
    sequences: Sequence[StoredSequence], split: Split, samples: Samples, grid: Grid, offset_m: tuple[float, float]
) -> list[str]:
    """One note for each subject. Samples from which nothing can be learnt are refused."""
    if len(samples) == 0:
        raise InputError("no frame has usable labels")
    pelvises_m = samples.all_people()[:, Joint.PELVIS]
    outside = int((np.abs(pelvises_m - grid.middle_m) > grid.extent_m / 2).any(axis=1).sum())
    if outside == len(pelvises_m):
        raise InputError("no labelled person is inside the grid; labels must be in the radar's frame, x forward")

    notes = [_split_note(split), _offset_note(offset_m)]
    if outside:
        notes.append(f"{outside} of {len(pelvises_m)} labelled people are outside the grid.")
    withheld = sum(sequence.info.withheld_frames for sequence in sequences)
    if withheld:
        notes.append(f"{withheld:,} frames are left out, since their ADC cannot be trusted; `rtpose info` says why.")
    return notes


def _split_note(split: Split) -> str:
    sentences = [split.description]
    if split.test:
        sentences.append(f"Its test set, {_size_of(split.test)}, is left alone.")
    validating = f"and validating on {_size_of(split.validation)}" if split.validation else "without validation"
    sentences.append(f"Training on {_size_of(split.training)}, {validating}.")
    return " ".join(sentences)


def _size_of(sequences: Sequence[StoredSequence]) -> str:
    frames = sum(len(sequence.labelled_numbers()) for sequence in sequences)
    return f"{frames:,} frames of {len(sequences)} sequences"


def _offset_note(offset_m: tuple[float, float]) -> str:
    forward_m, left_m = offset_m
    if forward_m == 0 and left_m == 0:
        return "The training frames show no offset between the labels and the radar's points."
    along = "beyond" if forward_m >= 0 else "before"
    side = "left" if left_m >= 0 else "right"
    return (
        f"In the training frames the labels lie {100 * abs(forward_m):.0f} cm {along} "
        f"the radar's points and {100 * abs(left_m):.0f} cm to their {side}. "
        "Training takes that out, and the model's skeletons have it again, so that they agree with these labels."
    )
