"""Simulated ADC of motions that no shipped model was trained on, mostly from a simulator that it never saw."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

import rtpose
from bench.accuracy.demo_model import CMU_JOINTS, FIRST_SEED, unseen_motions, unseen_scenes
from bench.accuracy.real import long_drive
from bench.accuracy.real.derived import without_still_echoes
from bench.accuracy.real.labelled import Frame, Outcome
from bench.accuracy.real.motions import Gait
from bench.accuracy.real.report import Target, print_figure, print_simulated
from bench.accuracy.real.scenes import COURSES, STILL_S, Cast, Scenes
from bench.accuracy.real.trial import Trial
from rtpose_core.frames.frames import Estimate
from rtpose_core.people.skeleton import Labels
from rtpose_driver.simulator.people.motion_files import read_motions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Source
from rtpose_inference.models.card import DEMO

SCENE_S = 4
SCENES_A_ROW = 6
EMPTY_ROOMS_A_ROW = 3
OWN_SCENES = 12
EMPTY_DRIVES = 10
SETTLING_S = 0.5
"""The start of a scene is not scored, since the model has few past frames to read there."""
WALKS = ("02_01", "02_02")
CLIPS_ON_THE_SPOT = ("02_05", "02_06", "02_10", "02_04")
"""The unseen subject punches, bends, washes and jumps."""
CLEARLY_BETTER = 0.8
"""An error clearly beats the mean pose's if it is at most this share of it."""

MakeScene = Callable[[Scenes, int], Source]


class PeopleRow(NamedTuple):
    """Scenes of one person before the other simulator's cascade, and their targets."""

    title: str
    make_scene: MakeScene
    most_mpjpe_cm: float
    least_recall: float | None = None

    def measure(self, trial: Trial) -> None:
        print_simulated(f"another simulator's cascade, {self.title}")
        outcome = _outcome(self.make_scene, SCENES_A_ROW, trial.model)
        trial.simulated.include(outcome)
        _print_people(outcome, self.most_mpjpe_cm, self.least_recall)


class EmptyRow(NamedTuple):
    """Scenes in which only a thing moves."""

    thing: str
    make_scene: MakeScene

    def measure(self, trial: Trial) -> None:
        print_simulated(f"another simulator's cascade, an empty room with {self.thing}")
        outcome = _outcome(self.make_scene, EMPTY_ROOMS_A_ROW, trial.model)
        print_figure("false people a frame", outcome.false_per_frame, Target(most=0))


def measure_single_chip(trial: Trial) -> None:
    print_simulated("another simulator's IWR6843, from its ADC")
    outcome = _outcome(Scenes.single_chip, 2 * SCENES_A_ROW, trial.model)
    _print_people(outcome, CLEARLY_BETTER * (outcome.scores.mean_pose_mpjpe_cm or 0))


def measure_driving(trial: Trial) -> None:
    print_simulated("another simulator's cascade that drives at 0.15 to 0.6 m/s, with no odometry")
    driving = _outcome(Scenes.driving, len(COURSES), trial.model)
    _print_people(driving, 9, least_recall=0.95)
    print_simulated("the same people before a radar that stands")
    standing = _outcome(Scenes.not_driving, len(COURSES), trial.model)
    _print_people(standing, 9, least_recall=0.95)
    driving_cm, standing_cm = driving.scores.mpjpe_cm, standing.scores.mpjpe_cm
    cost_cm = None if driving_cm is None or standing_cm is None else driving_cm - standing_cm
    print_figure("what driving adds to the MPJPE, cm", cost_cm, Target(most=1), 1)


def measure_driving_alone(trial: Trial) -> None:
    print_simulated("another simulator's cascade that drives through empty rooms, with no odometry")
    outcome = _outcome(Scenes.driving_alone, EMPTY_DRIVES, trial.model)
    print_figure("false people a frame", outcome.false_per_frame, Target(most=0))
    long_drive.measure(trial)


def measure_against_demo(trial: Trial) -> None:
    print_simulated(f"our own simulator's cascade, 1 to 3 people; the targets are {DEMO}'s figures on the same frames")
    ours = Outcome()
    demos = Outcome()
    motions = unseen_motions(trial.folder)
    assert motions is not None, "the part is skipped without the data"
    for scene in unseen_scenes(motions, FIRST_SEED)[:OWN_SCENES]:
        source = SourceSpec(scene=scene).open()
        frames = list(source.complete_frames())  # rendering is the slow step, so both models get the same ADC
        for outcome, model in ((ours, trial.model), (demos, DEMO)):
            outcome.add_recording(_with_truth(map(rtpose.tracker(source, model), frames), source, SETTLING_S))
    print_figure("MPJPE, cm", ours.scores.mpjpe_cm, Target(most=demos.scores.mpjpe_cm), 1)
    print_figure("MRPE, cm", ours.scores.mrpe_cm, Target(most=demos.scores.mrpe_cm), 1)
    print_figure("recall", ours.scores.recall, Target(least=demos.scores.recall))
    print_figure("false people a frame", ours.false_per_frame, Target(most=demos.false_per_frame))
    print_figure("joints within the 90% bound", ours.scores.within_90_bound)


def measure_stopping(trial: Trial) -> None:
    for verb, lies in (("sits", False), ("lies", True)):
        print_simulated(f"another simulator; someone walks in, {verb} down, and is perfectly still for {STILL_S} s")
        cascade = _scenes().stopping(lies=lies, rig=None)
        _print_still("cascade ADC", rtpose.poses(cascade, trial.model), cascade)
        single_chip = _scenes().stopping(lies=lies, rig="iwr6843isk")
        points = without_still_echoes(single_chip, trial.folder / "stopping.csv")
        _print_still("IWR6843 points without still echoes", rtpose.poses(points, trial.model), single_chip)


@cache
def _scenes() -> Scenes:
    with np.load(CMU_JOINTS) as archive:
        clips = dict(zip(archive.files, read_motions(CMU_JOINTS), strict=True))
    cast = Cast([Gait(clips[name]) for name in WALKS], [clips[name] for name in CLIPS_ON_THE_SPOT])
    return Scenes(cast, FIRST_SEED, SCENE_S)


def _outcome(make_scene: MakeScene, count: int, model: str) -> Outcome:
    outcome = Outcome()
    for number in range(count):
        source = make_scene(_scenes(), number)
        outcome.add_recording(_with_truth(rtpose.poses(source, model), source, SETTLING_S))
    return outcome


def _with_truth(estimates: Iterator[Estimate], truth: Source, start_s: float) -> Iterator[Frame]:
    """Each frame from `start_s` on. One that gave no estimate counts as a frame in which nobody was found."""
    people = {estimate.number: estimate.people for estimate in estimates}
    for number in range(round(start_s / truth.info.radar.frame_period_s), len(truth)):
        yield people.get(number, ()), truth.labels(number) or Labels(())


def _print_people(outcome: Outcome, most_mpjpe_cm: float, least_recall: float | None = None) -> None:
    scores = outcome.scores
    print_figure("MPJPE, cm", scores.mpjpe_cm, Target(most=most_mpjpe_cm), 1)
    print_figure("MPJPE of the mean pose, cm", scores.mean_pose_mpjpe_cm, digits=1)
    print_figure("MRPE, cm", scores.mrpe_cm, digits=1)
    print_figure("recall", scores.recall, None if least_recall is None else Target(least=least_recall))
    print_figure("false people a frame", outcome.false_per_frame)
    print_figure("joints within the 90% bound", scores.within_90_bound)


def _print_still(radar: str, estimates: Iterator[Estimate], truth: Source) -> None:
    outcome = Outcome()
    outcome.add_recording(_with_truth(estimates, truth, len(truth) * truth.info.radar.frame_period_s - STILL_S))
    print_figure(f"{radar}: still reported", outcome.scores.recall, Target(least=0.95))
    print_figure(f"{radar}: MPJPE, cm", outcome.scores.mpjpe_cm, digits=1)
    print_figure(f"{radar}: false people a frame", outcome.false_per_frame)
