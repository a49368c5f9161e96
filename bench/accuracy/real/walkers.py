"""Real walkers on radars that no shipped model was trained on. They have no labels, so geometry gives their tracks.

The profile of the people tracking recording gives a height of 2 m, which would leave its walker in the air. The
facing figures are not clean held-out ones: the rule that turns walkers was chosen after they had been seen without
it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float64

import rtpose
from bench.accuracy.real.derived import with_a_twin
from bench.accuracy.real.reference import Track, levelled_people, walker_track
from bench.accuracy.real.report import Target, print_figure, print_real, ratio
from bench.accuracy.real.trial import Trial
from bench.workspace import DATA
from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import Joint, Person
from rtpose_driver.sources.source import Source

GATE_M = 0.6
"""On the floor plan. It is wider than for labels, since the track follows the body's near side and cuts its turns."""
WALKING_MPS = 0.4
"""Facing and stride are judged only above this speed."""
FACING_RAD = np.radians(60)
STEP_M = 0.05
"""A step is counted when the other ankle comes to lead by this much."""

TWIN_TURN_RAD = 0.35
TURNED = np.array([[np.cos(TWIN_TURN_RAD), -np.sin(TWIN_TURN_RAD)], [np.sin(TWIN_TURN_RAD), np.cos(TWIN_TURN_RAD)]])
MIRRORED = TURNED @ np.diag([1.0, -1.0])
MMGAIT_AHEAD_S = 5.3
TRACKING_AHEAD_S = 5.5
"""About half of each walker's round, so that the twin comes the other way, and the two never collide."""


@dataclass
class Walker:
    """What the model made of one walker."""

    ids: list[int] = field(default_factory=list)
    """For each frame in which they were found."""
    facing_right: list[bool] = field(default_factory=list)
    leads_m: list[float] = field(default_factory=list)
    """How far the left ankle is ahead of the right one. These two are for the frames in which they walk."""

    def add(self, person: Person, velocity_mps: Float64[np.ndarray, "2"]) -> None:
        self.ids.append(person.id)
        speed_mps = np.linalg.norm(velocity_mps)
        if speed_mps < WALKING_MPS:
            return
        way = velocity_mps / speed_mps
        plan_m = person.joints[:, :2]
        across_hips_m = plan_m[Joint.LEFT_HIP] - plan_m[Joint.RIGHT_HIP]
        left_x, left_y = across_hips_m + plan_m[Joint.LEFT_SHOULDER] - plan_m[Joint.RIGHT_SHOULDER]
        self.facing_right.append(way @ [left_y, -left_x] > np.cos(FACING_RAD) * np.hypot(left_x, left_y))
        self.leads_m.append(way @ (plan_m[Joint.LEFT_ANKLE] - plan_m[Joint.RIGHT_ANKLE]))

    @property
    def steps(self) -> int:
        left_leads = [lead_m > 0 for lead_m in self.leads_m if abs(lead_m) >= STEP_M]
        return int(np.count_nonzero(np.diff(left_leads)))


def measure_alone(trial: Trial) -> None:
    for title, source in (("mmGait's walker", _mmgait()), ("a walker on TI's people tracking", _people_tracking())):
        print_real(title)
        _print_walkers(source, [walker_track(source)], trial.model)


def measure_passing(trial: Trial) -> None:
    for title, alone, twin_map, ahead_s in (
        ("mmGait's walker and a turned copy", _mmgait(), TURNED, MMGAIT_AHEAD_S),
        ("the walker on TI's people tracking and a mirrored copy", _people_tracking(), MIRRORED, TRACKING_AHEAD_S),
    ):
        source, tracks = with_a_twin(alone, walker_track(alone), twin_map, ahead_s, trial.folder / "passing.csv")
        closest_m = np.linalg.norm(tracks[0].places_m - tracks[1].places_m, axis=1).min()
        print_real(f"{title}, overlaid, who pass as close as {closest_m:.1f} m")
        _print_walkers(source, tracks, trial.model)


def _mmgait() -> Source:
    return rtpose.open_source(DATA / "points" / "mmgait_walker_DERIVED.csv", height=1)


def _people_tracking() -> Source:
    """The profile's tilt levels the walker's points. Its height of 2 m would leave them in the air, so 1.4 is taken."""
    folder = DATA / "serial"
    profile = folder / "iwr6843_people_tracking.cfg"
    return rtpose.open_source(folder / "iwr6843_people_tracking_DERIVED.dat", profile=profile, height=1.4)


def _print_walkers(source: Source, tracks: Sequence[Track], model: str) -> None:
    walkers = [Walker() for _ in tracks]
    frames = levelled_people(source, model)
    false = 0
    for number, people in frames.items():
        found_m = [person.joints[Joint.PELVIS] * [1, 1, 0] for person in people]
        true_m = [np.append(track.places_m[number], 0) for track in tracks]
        pairs = nearest_pairs(found_m, true_m, GATE_M)
        false += len(people) - len(pairs)
        for found, true in pairs:
            walkers[true].add(people[found], tracks[true].velocities_mps[number])

    times_found = sum(len(walker.ids) for walker in walkers)
    facing_right = np.concatenate([walker.facing_right for walker in walkers])
    leads_cm = 100 * np.abs(np.concatenate([walker.leads_m for walker in walkers]))
    walking_s = len(leads_cm) * source.info.radar.frame_period_s
    steps = sum(walker.steps for walker in walkers)
    print_figure("found", ratio(times_found, len(frames) * len(walkers)), Target(least=0.95))
    print_figure("most ids for one walker", max(len(set(walker.ids)) for walker in walkers), Target(1, 1), 0)
    print_figure("false people a frame", ratio(false, len(frames)), Target(most=0.03))
    print_figure("facing within 60 degrees of their way", ratio(facing_right.sum(), len(facing_right)), Target(0.9))
    swing_cm = np.percentile(leads_cm, 90) if len(leads_cm) > 0 else None
    print_figure("one ankle's lead over the other, 90th percentile, cm", swing_cm, Target(least=20), 1)
    print_figure("steps a second", ratio(steps, walking_s), Target(1, 2.5), 2)
