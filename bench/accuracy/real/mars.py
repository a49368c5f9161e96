"""A real person with Kinect labels, whom no shipped model was trained on: MARS's subject 4."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float64

import rtpose
from bench.accuracy.real.labelled import Frame, Outcome, pelvises
from bench.accuracy.real.report import Target, print_figure, print_real, ratio
from bench.accuracy.real.trial import Trial
from bench.workspace import DATA
from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import Joint

SUBJECT = DATA / "MARS" / "synced_data" / "woutlier" / "subject4"
OFFSET_GATE_M = 1.0
WRISTS = [Joint.LEFT_WRIST, Joint.RIGHT_WRIST]
SHOULDERS = [Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER]
ARM_DOWN_M = 0.3
"""A wrist hangs if it is this far below its shoulder. An estimate shows it up if it is less than half as far below."""


def measure(trial: Trial) -> None:
    print_real("MARS subject 4, every labelled frame, once one constant offset is removed")
    recordings = []
    for path in sorted(SUBJECT.glob("radar_data*.mat")):
        source = rtpose.open_source(path)
        frames = ((estimate.people, source.labels(estimate.number)) for estimate in rtpose.poses(source, trial.model))
        recordings.append([(people, labels) for people, labels in frames if labels is not None])

    offset_m = _offset_m([frame for frames in recordings for frame in frames])
    outcome = Outcome()
    for recording in recordings:
        outcome.add_recording(_shifted(frame, -offset_m) for frame in recording)

    scores = outcome.scores
    print_figure("MPJPE, cm", scores.mpjpe_cm, Target(most=7), 1)
    print_figure("MPJPE of the mean pose, cm", scores.mean_pose_mpjpe_cm, digits=1)
    print_figure("MRPE, cm", scores.mrpe_cm, Target(most=7), 1)
    print_figure("the offset, cm", 100 * float(np.linalg.norm(offset_m)), digits=1)
    print_figure("recall", scores.recall, Target(least=0.98))
    print_figure("false people a frame", outcome.false_per_frame, Target(most=0.02))
    _print_arms(outcome)
    outcome.print_uncertainty()


def _offset_m(frames: list[Frame]) -> Float64[np.ndarray, "3"]:
    """The median of the pelvis's errors. MARS's labels are not registered to its radar."""
    errors_m = []
    for people, labels in frames:
        found = pelvises(people)
        true = pelvises(labels.people)
        errors_m += [found[ours] - true[theirs] for ours, theirs in nearest_pairs(found, true, OFFSET_GATE_M)]
    return np.median(errors_m, axis=0) if errors_m else np.zeros(3)


def _shifted(frame: Frame, shift_m: Float64[np.ndarray, "3"]) -> Frame:
    people, labels = frame
    return [replace(person, joints=person.joints + shift_m) for person in people], labels


def _print_arms(outcome: Outcome) -> None:
    pairs = np.reshape([pair for tally in outcome.tallies for pair in tally.pairs], (-1, 2, len(Joint), 3))
    found_m, true_m = (pairs[:, :, WRISTS, 2] - pairs[:, :, SHOULDERS, 2]).transpose(1, 0, 2)
    shown_up = found_m > -ARM_DOWN_M / 2
    raised = true_m > 0
    hanging = true_m < -ARM_DOWN_M
    print_figure("wrists above the shoulder that are shown up", ratio(shown_up[raised].sum(), raised.sum()))
    print_figure("hanging wrists that are shown up", ratio(shown_up[hanging].sum(), hanging.sum()))
