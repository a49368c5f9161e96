"""One real person among clutter: RadHAR's exercises, and a walker on an Arbe imaging radar.

The shipped model learns to find people on the first three quarters of these files, so only the last is scored.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

import rtpose
from bench.accuracy.real.reference import levelled_people, walker_track
from bench.accuracy.real.report import Target, print_figure, print_real, ratio
from bench.accuracy.real.trial import Trial
from bench.workspace import DATA
from rtpose_core.people.skeleton import Joint

TRAINED_SHARE = 0.75
RADHAR = ("boxing", "jump", "squats", "walk", "walk2")
RADHAR_HEIGHT_M = 1.3
ARBE_HEIGHT_M = 0.7
GATE_M = 0.75
"""On the floor plan, from the moving points. Some of these files have only a few such points a second."""


class LastQuarter(NamedTuple):
    """What the model made of the end of a recording."""

    frames: int
    with_one_person: int
    poses: Float64[np.ndarray, "pose 15 3"]
    """Of the frames with exactly one person, if that person is where the moving points are."""


def measure(trial: Trial) -> None:
    print_real("RadHAR, one person in a cluttered room; the last quarter of each file, since the rest is trained on")
    results = {name: _last_quarter(f"radhar_{name}", RADHAR_HEIGHT_M, trial.model) for name in RADHAR}
    for name, result in results.items():
        print_figure(f"{name}: exactly one person", ratio(result.with_one_person, result.frames))
    _print_found(list(results.values()))
    # No frame has a label, but each file's name says what is done throughout it.
    for name in ("boxing", "walk"):
        print_figure(f"{name}: the higher wrist over the pelvis, median, cm", _wrist_cm(results[name].poses), digits=1)
    for name in ("squats", "jump", "walk"):
        print_figure(f"{name}: the head's rise, 5th to 95th percentile, cm", _rise_cm(results[name].poses), digits=1)

    print_real("a walker on an Arbe radar; the last quarter, 11 to 12 m away, since the rest is trained on")
    _print_found([_last_quarter("arbe_one_walker", ARBE_HEIGHT_M, trial.model)])


def _last_quarter(name: str, height_m: float, model: str) -> LastQuarter:
    source = rtpose.open_source(DATA / "points" / f"{name}_DERIVED.csv", height=height_m)
    places_m = walker_track(source).places_m
    first = TRAINED_SHARE * len(source)
    frames = {number: people for number, people in levelled_people(source, model).items() if number >= first}
    lone = {number: people[0].joints for number, people in frames.items() if len(people) == 1}
    poses = [pose for n, pose in lone.items() if np.linalg.norm(pose[Joint.PELVIS, :2] - places_m[n]) <= GATE_M]
    return LastQuarter(len(frames), len(lone), np.reshape(poses, (-1, len(Joint), 3)))


def _print_found(results: list[LastQuarter]) -> None:
    frames = sum(result.frames for result in results)
    with_one_person = sum(result.with_one_person for result in results)
    in_place = sum(len(result.poses) for result in results)
    print_figure("exactly one person", ratio(with_one_person, frames))
    print_figure("exactly one person, and where the moving points are", ratio(in_place, frames), Target(least=0.9))


def _wrist_cm(poses: Float64[np.ndarray, "pose 15 3"]) -> float | None:
    if len(poses) == 0:
        return None
    higher_m = poses[:, [Joint.LEFT_WRIST, Joint.RIGHT_WRIST], 2].max(axis=1)
    return 100 * float(np.median(higher_m - poses[:, Joint.PELVIS, 2]))


def _rise_cm(poses: Float64[np.ndarray, "pose 15 3"]) -> float | None:
    if len(poses) == 0:
        return None
    low_m, high_m = np.percentile(poses[:, Joint.HEAD, 2], [5, 95])
    return 100 * (high_m - low_m)
