"""The simulated scenes of each row. A row's scenes are numbered, and take turns in their style and their motion."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

import rtpose
from bench.accuracy.real import motions, things
from bench.accuracy.real.motions import Gait, Poses
from rtpose_core.rig.radar import Radar
from rtpose_driver.simulator.people.motion import Motion
from rtpose_driver.sources.source import Source
from support.foreign_scenes import STANDING, STYLES, Course, ForeignSource, Style, Thing

PLAIN_TUBES = Style(points=200, limb_radius_m=0.05, body_counts=100, clutter=20)
SCENE_STYLES = (PLAIN_TUBES, STYLES["glinting tubes, strong clutter"], STYLES["stick figures"])
TI_CHIRP = {
    "slope_hz_per_s": 78.986e12,
    "sample_rate_hz": 8e6,
    "idle_time_s": 6e-6,
    "adc_start_time_s": 6e-6,
    "ramp_end_time_s": 40e-6,
    "frame_period_s": 0.06,
}
"""Where a real export of TI's mmWave Studio for the cascade differs from the paper's chirp."""
MAX_AZIMUTH_RAD = 0.45
CHILD_SCALE = 0.68
"""It makes an adult about 1.2 m tall."""
BED_M = 0.45
WALKING_IN_S = 3
SETTLING_DOWN_S = 2
STILL_S = 30
COURSES = (
    Course(0.15), Course(0.3), Course(0.6), Course(-0.15), Course(-0.5), Course(0.3, 0.3), Course(0.2, -0.45),
    Course(-0.3, 0.2), Course(0.45, -0.15), Course(-0.2, -0.2), Course(0.45), Course(-0.3),
)  # fmt: skip
"""Forward, back and askew, at 0.15 to 0.6 m/s."""


class Cast(NamedTuple):
    """The recorded motion that scenes are made from."""

    gaits: list[Gait]
    clips: list[Motion]
    """In these the person stays in one place."""


class Scenes:
    """Each method makes one scene of a row, from its number. The same seed and number give the same scene."""

    def __init__(self, cast: Cast, seed: int, seconds: float) -> None:
        self._cast = cast
        self._seed = seed
        self._seconds = seconds
        self._motion_s = seconds + 1

    def paper_mount(self, number: int) -> Source:
        return self._anyone(number, _radar(), (2.5, 7))

    def on_a_wall(self, number: int) -> Source:
        return self._anyone(number + 100, _radar(height=2.1, tilt=18), (3, 7))

    def another_chirp(self, number: int) -> Source:
        radar = _radar(height=0.6)
        chirp = radar.chirp.model_copy(update=TI_CHIRP)
        return self._anyone(number + 200, radar.model_copy(update={"chirp": chirp}), (3, 7))

    def near(self, number: int) -> Source:
        rng = self._rng(number + 300)
        return self._alone(number, self._on_the_spot(number, rng), (1.3, 1.3), rng)

    def far(self, number: int) -> Source:
        return self._anyone(number + 400, _radar(), (9, 9))

    def child(self, number: int) -> Source:
        rng = self._rng(number + 500)
        poses = self._active(number, rng, pace=CHILD_SCALE**-0.5)
        return self._alone(number, CHILD_SCALE * poses, (2.5, 6), rng)

    def barely_moving(self, number: int) -> Source:
        """They stand or sit, by turns, and only breathe and sway."""
        standing = self._gait(number).standing
        pose = motions.seated(standing) if number % 2 else standing
        return self._alone(number, motions.breathing(pose, self._motion_s), (2.5, 6), self._rng(number + 600))

    def lying(self, number: int) -> Source:
        """By turns, they move their limbs slowly, lie down at the start, or only breathe from the first frame on."""
        rng = self._rng(number + 700)
        standing = self._gait(number).standing
        on_side = rng.random() < 0.3
        bed_m = BED_M if number % 2 else 0
        pose = motions.laid_down(standing, on_side=on_side, bed_m=bed_m)
        poses = motions.breathing(pose, self._motion_s)
        if number % 3 == 0:
            poses = motions.laid_down(self._on_the_spot(number, rng, pace=0.3), on_side=on_side, bed_m=bed_m)
        elif number % 3 == 1:
            poses = np.concatenate([motions.changing(standing, pose, 1.2), poses])
        style_number = number + number // 3  # so that a way of lying does not always get the same style
        return self._alone(style_number, poses, (3, 6), rng)

    def fan(self, number: int) -> Source:
        return self._empty_room(number + 800, things.fan)

    def curtain(self, number: int) -> Source:
        return self._empty_room(number + 900, things.curtain)

    def single_chip(self, number: int) -> Source:
        return self._anyone(number + 1000, _radar(rig="iwr6843isk"), (2.5, 5))

    def driving(self, number: int) -> Source:
        return self._beside_a_course(number, _course(number))

    def not_driving(self, number: int) -> Source:
        """The person of `driving`, seen from where the radar is halfway through its drive."""
        return self._beside_a_course(number, STANDING)

    def driving_alone(self, number: int) -> Source:
        radar = _radar()
        rng = self._rng(number + 1300)
        return ForeignSource(radar, [], _style(number), _frames(radar, self._seconds), rng, course=_course(number))

    def stopping(self, *, lies: bool, rig: str | None) -> Source:
        """Someone walks in, sits or lies down, and then does not even breathe for `STILL_S`."""
        rng = self._rng(1100 + lies)
        gait = self._gait(lies)
        walk = gait.arriving(WALKING_IN_S)
        rest = motions.laid_down(gait.standing, on_side=False, bed_m=BED_M) if lies else motions.seated(gait.standing)
        settling = motions.changing(walk[-1], rest, SETTLING_DOWN_S)
        poses = np.concatenate([walk, settling, motions.frozen(rest, STILL_S + 1)])
        toward_the_radar_rad = np.pi + rng.uniform(-0.5, 0.5)
        motion = motions.placed(poses, _place((3, 4), rng), toward_the_radar_rad)
        radar = _radar(rig=rig)
        return ForeignSource(
            radar, [motion], PLAIN_TUBES, _frames(radar, WALKING_IN_S + SETTLING_DOWN_S + STILL_S), rng
        )

    def _rng(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, number])

    def _gait(self, number: int) -> Gait:
        return self._cast.gaits[number % len(self._cast.gaits)]

    def _on_the_spot(self, number: int, rng: np.random.Generator, pace: float = 1) -> Poses:
        clip = self._cast.clips[number % len(self._cast.clips)]
        start_s = rng.uniform(0, max(clip.seconds - pace * self._seconds, 0))
        return motions.excerpt(clip, start_s, self._motion_s, pace)

    def _active(self, number: int, rng: np.random.Generator, pace: float = 1) -> Poses:
        """A walk in a circle for even numbers, and a recorded clip for odd ones."""
        if number % 2:
            return self._on_the_spot(number // 2, rng, pace)
        radius_m = rng.uniform(0.9, 1.2) * rng.choice([-1, 1])
        return self._gait(number // 2).circling(radius_m, self._motion_s, pace * rng.uniform(0.8, 1))

    def _anyone(self, number: int, radar: Radar, distances_m: tuple[float, float]) -> Source:
        rng = self._rng(number)
        return self._alone(number, self._active(number, rng), distances_m, rng, radar)

    def _alone(
        self,
        number: int,
        poses: Poses,
        distances_m: tuple[float, float],
        rng: np.random.Generator,
        radar: Radar | None = None,
    ) -> Source:
        """One person, who faces anywhere."""
        radar = radar or _radar()
        motion = motions.placed(poses, _place(distances_m, rng), rng.uniform(-np.pi, np.pi))
        return ForeignSource(radar, [motion], _style(number), _frames(radar, self._seconds), rng)

    def _beside_a_course(self, number: int, course: Course) -> Source:
        radar = _radar()
        rng = self._rng(number + 1200)
        motion = motions.placed(self._active(number, rng), _place((3.5, 6.5), rng), rng.uniform(-np.pi, np.pi))
        motion = motion.moved(course.pose(self._seconds / 2))
        return ForeignSource(radar, [motion], _style(number), _frames(radar, self._seconds), rng, course=course)

    def _empty_room(self, number: int, make_thing: Callable[[np.ndarray, np.random.Generator], Thing]) -> Source:
        rng = self._rng(number)
        thing = make_thing(_place((2, 6), rng), rng)
        return ForeignSource(_radar(), [], _style(number), _frames(_radar(), self._seconds), rng, [thing])


@cache
def _radar(rig: str | None = None, height: float | None = None, tilt: float = 0) -> Radar:
    """The paper's cascade, unless these options of `open_source` say otherwise."""
    source = rtpose.open_source("sim", rig=rig, height=height, tilt=tilt, people=0, seconds=0.1)
    return source.adc_info.radar


def _course(number: int) -> Course:
    return COURSES[number % len(COURSES)]


def _style(number: int) -> Style:
    return SCENE_STYLES[number % len(SCENE_STYLES)]


def _frames(radar: Radar, seconds: float) -> int:
    return round(seconds / radar.frame_period_s)


def _place(distances_m: tuple[float, float], rng: np.random.Generator) -> Float64[np.ndarray, "2"]:
    azimuth_rad = rng.uniform(-MAX_AZIMUTH_RAD, MAX_AZIMUTH_RAD)
    return rng.uniform(*distances_m) * np.array([np.cos(azimuth_rad), np.sin(azimuth_rad)])
