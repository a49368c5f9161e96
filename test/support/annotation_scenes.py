"""Automatic labels of a simulated scene, from the keypoints that a detector would give. The tests use this too."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtpose_core.messages.topics import SIDES
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.rig import Rig
from rtpose_dataset.annotation.annotate import annotate
from rtpose_dataset.annotation.detection.keypoint_file import read_keypoints
from rtpose_dataset.annotation.recording import Recording
from rtpose_driver.sources.source import Source
from rtpose_inference.evaluation.metrics import Tally
from support.keypoints import NOISE_ONLY, Flaws, write_keypoints


class Setting(NamedTuple):
    flaws: Flaws = NOISE_ONLY
    sides: Sequence[str] = SIDES
    paper: bool = False


def automatic_labels(source: Source, rig: Rig, setting: Setting, folder: Path, seed: int = 0) -> dict[int, Labels]:
    recording, keypoints = Recording(source), {}
    for side in setting.sides:
        file = write_keypoints(folder / f"{side}.json", source, rig, side, setting.flaws, seed)
        keypoints[side] = read_keypoints(file, len(source), recording.camera(side)[0])
    return annotate(recording, keypoints, paper=setting.paper)


def tallied(labels: Mapping[int, Labels], source: Source) -> Tally:
    tally = Tally()
    for number in range(len(source)):
        tally.add(labels[number].people if number in labels else (), source.own_labels(number))
    return tally


def scored_errors(labels: Mapping[int, Labels], source: Source) -> list[tuple[float, float]]:
    """For each frame: its lowest score, and the mean joint error of its worst pose, false ones included."""
    frames = []
    for number, one in labels.items():
        if one.people and (truth := source.own_labels(number)) and truth.people:
            gaps_m = [[np.linalg.norm(p.joints - t.joints, axis=1).mean() for t in truth.people] for p in one.people]
            frames.append((min(person.score for person in one.people), float(np.min(gaps_m, axis=1).max())))
    return frames
