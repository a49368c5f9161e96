"""Automatic labels of a simulated scene, from the keypoints that a detector would give."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtpose_core.people.skeleton import Labels, Person
from rtpose_core.rig.rig import Rig
from rtpose_core.topics import SIDES
from rtpose_dataset.annotation.annotate import annotate
from rtpose_dataset.annotation.detection.keypoint_file import read_keypoints
from rtpose_dataset.annotation.recording import Recording
from rtpose_driver.sources.source import Source
from rtpose_inference.evaluation.metrics import Tally
from support.keypoints import NOISE_ONLY, Flaws, write_keypoints


class Setting(NamedTuple):
    """How good the keypoints are, which cameras give them, and whether the paper's recipe lifts them."""

    flaws: Flaws = NOISE_ONLY
    sides: Sequence[str] = SIDES
    paper: bool = False


def automatic_labels(source: Source, rig: Rig, setting: Setting, folder: Path, seed: int = 0) -> dict[int, Labels]:
    recording = Recording(source)
    keypoints = {}
    for side in setting.sides:
        file = write_keypoints(folder / f"{side}.json", source, rig, side, setting.flaws, seed)
        keypoints[side] = read_keypoints(file, len(source), recording.camera(side)[0])
    return annotate(recording, keypoints, paper=setting.paper)


def tallied(labels: Mapping[int, Labels], source: Source) -> Tally:
    """The labels, compared with the source's own."""
    tally = Tally()
    for number in range(len(source)):
        tally.add(labels[number].people if number in labels else (), source.own_labels(number))
    return tally


def scored_errors(labels: Mapping[int, Labels], source: Source) -> list[tuple[float, float]]:
    """For each frame: its lowest score, and the mean joint error of its worst pose, false ones included."""
    frames = []
    for number, frame in labels.items():
        truth = source.own_labels(number)
        if frame.people and truth and truth.people:
            lowest_score = min(person.score for person in frame.people)
            worst_error_m = max(_error_m(person, truth) for person in frame.people)
            frames.append((lowest_score, worst_error_m))
    return frames


def _error_m(person: Person, truth: Labels) -> float:
    """The mean joint error against the nearest true person."""
    return min(float(np.linalg.norm(person.joints - other.joints, axis=1).mean()) for other in truth.people)
