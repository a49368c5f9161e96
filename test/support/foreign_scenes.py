"""Radar scenes that share nothing with the product's simulator but the motion and the FMCW equation.

Bodies, clutter and signal levels are modelled in other ways, to show whether a model depends on our simulator.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex64, Complex128, Float64
from scipy.linalg import expm

from rtpose_core.compute.parallel import parallel_map
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.people.skeleton import BONES, Joint, Labels, Person
from rtpose_core.rig.radar import Radar, RadarInfo
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.adc.fmcw import Fmcw, Paths
from rtpose_driver.simulator.people.motion import Motion
from rtpose_driver.sources.source import Source

THICKNESS = np.where(BONES[:, 1] == Joint.THORAX, 2.5, 1.0)
"""Of each bone, relative to a limb."""
NOISE_COUNTS = 10
REFERENCE_RANGE_M = 4
FULL_SCALE = 2**15 - 1
CLUTTER_BOX_M = ([1.5, -5, 0], [10, 5, 2.59])
PATH_CLEARANCE_M = 0.8
"""Between a radar that drives and the room's scatterers, along the floor."""

Places = Float64[np.ndarray, "time scatterer 3"]
"""At evenly spaced times, from the start of a frame's chirps to their end."""
Strengths = Complex128[np.ndarray, " scatterer"]


class Style(NamedTuple):
    """How bodies and the room echo."""

    points: int
    """The number of scatterers on a body."""
    limb_radius_m: float
    body_counts: float
    """The ADC amplitude of a whole body at 4 m, beside noise of 10 counts."""
    clutter: int
    """The number of scatterers in the room."""
    glint: bool = False
    """Bones echo most when seen from the side, and every echo's phase is drawn anew in each frame."""
    still: bool = False
    """People keep their first pose."""


class Thing(NamedTuple):
    """Something that moves and is not a person."""

    places: Callable[[Float64[np.ndarray, " time"]], Places]
    """Where its scatterers are, in the room's axes."""
    points: int
    strength: float
    """The amplitude of each scatterer, relative to a whole body's."""


class Course(NamedTuple):
    """How the rig drives: at a constant velocity in its own axes, and a constant rate of turning to the left."""

    forward_mps: float = 0
    left_mps: float = 0
    turning_radps: float = 0

    def pose(self, time_s: float) -> Float64[np.ndarray, "4 4"]:
        """Takes points from the rig's axes at that time to the room's, which are the rig's at time 0."""
        twist = np.zeros((4, 4))
        twist[0] = 0, -self.turning_radps, 0, self.forward_mps
        twist[1] = self.turning_radps, 0, 0, self.left_mps
        return expm(twist * time_s)


STANDING = Course()

STYLES = {
    "stick figures": Style(points=45, limb_radius_m=0.0, body_counts=600, clutter=10),
    "glinting tubes, strong clutter": Style(points=500, limb_radius_m=0.05, body_counts=150, clutter=60, glint=True),
    "a faint signal": Style(points=150, limb_radius_m=0.04, body_counts=5, clutter=20),
    "people who do not move at all": Style(points=200, limb_radius_m=0.05, body_counts=100, clutter=20, still=True),
}


class _Bodies:
    """Scatterers at random places along the bones. Every body has the same places."""

    def __init__(self, style: Style, rng: np.random.Generator) -> None:
        bones = rng.choice(len(BONES), style.points, p=THICKNESS / THICKNESS.sum())
        self._parents, self._children = BONES[bones].T
        self._share_along = rng.random((style.points, 1))
        self._aside_m = rng.normal(0, style.limb_radius_m / np.sqrt(2), (style.points, 3)) * THICKNESS[bones, None]

    def places(self, joints: Float64[np.ndarray, "time=3 person 15 3"]) -> Places:
        starts = joints[:, :, self._parents]
        ends = joints[:, :, self._children]
        return (starts + self._share_along * (ends - starts) + self._aside_m).reshape(3, -1, 3)

    def glint(
        self, joints: Float64[np.ndarray, "person 15 3"], places: Float64[np.ndarray, "scatterer 3"]
    ) -> Float64[np.ndarray, " scatterer"]:
        """The gain of each scatterer, which is highest where the radar sees its bone from the side."""
        bones = (joints[:, self._children] - joints[:, self._parents]).reshape(-1, 3)
        cosine = (bones * places).sum(axis=1) / np.linalg.norm(bones, axis=1) / np.linalg.norm(places, axis=1)
        return 0.1 + (1 - cosine**2) ** 4


class ForeignSource(Source):
    """The ADC and the true skeletons of people who move as `motions` say, among `things` that are not people.

    The radar drives along `course`, and the labels are in its axes in the middle of each frame.
    """

    def __init__(
        self,
        radar: Radar,
        motions: Sequence[Motion],
        style: Style,
        count: int,
        rng: np.random.Generator,
        things: Sequence[Thing] = (),
        course: Course = STANDING,
    ) -> None:
        self.name = "another simulator"
        self.info = RadarInfo(radar=radar, calibration=None, simulated=True)
        self.transforms = ()
        self.stamps_ns = np.arange(count) * radar.frame_period_ns
        self._chirp = radar.chirp
        self._motions = motions
        self._style = style
        self._things = things
        self._course = course
        self._fmcw = Fmcw(radar)
        self._rig_to_radar = np.linalg.inv(radar.mount.matrix)
        self._bodies = _Bodies(style, rng)

        self._clutter_m = rng.uniform(*CLUTTER_BOX_M, (style.clutter, 3))
        # Drawing noise is slow, so each frame picks its loops from this stock.
        loops = radar.chirp.loops
        self._noise_stock = NOISE_COUNTS * rng.standard_normal((loops * 2, *radar.frame_shape[1:], 2), np.float32)
        self._clutter_strengths = _speckle(style.clutter, rng)
        if course == STANDING:
            self._clutter_signal = self._fmcw.loop(self._clutter_paths(0), 0)
        else:
            self._line_the_path(count * radar.frame_period_s)

        # Everything random is drawn now, so that frames can be read in any order.
        strengths = _speckle(style.points * len(motions), rng)
        self._strengths = []
        self._noise_loops = []
        for _ in range(count):
            self._strengths.append(_speckle(len(strengths), rng) if style.glint else strengths)
            self._noise_loops.append(rng.permutation(len(self._noise_stock))[:loops])
        self._thing_strengths = [_speckle(thing.points, rng) * thing.strength for thing in things]

    def read(self, number: int) -> AdcFrame:
        signal = self._echoes(number)
        if self._course == STANDING:
            signal = signal + self._clutter_signal
        counts = signal[..., None].view(np.float32) + self._noise_stock[self._noise_loops[number]]
        samples = np.rint(counts, out=counts).clip(-FULL_SCALE, FULL_SCALE, out=counts).astype(np.int16)
        return AdcFrame(Header(int(self.stamps_ns[number])), number, samples)

    def own_labels(self, number: int) -> Labels:
        _, mid_frame_joints, _ = self._joints(number)
        return Labels(tuple(Person(index, 1.0, pose) for index, pose in enumerate(mid_frame_joints)))

    def _line_the_path(self, seconds: float) -> None:
        """Spread the clutter along the drive, so that some is always in view, and take away what is in the way."""
        poses = [self._course.pose(time_s) for time_s in np.linspace(0, seconds, len(self._clutter_m))]
        places_m = np.reshape(list(map(transformed, poses, self._clutter_m)), (-1, 3))
        path_m = np.array([self._course.pose(time_s)[:2, 3] for time_s in np.arange(0, seconds, 0.1)])
        clear = np.linalg.norm(places_m[:, None, :2] - path_m, axis=-1).min(axis=1) > PATH_CLEARANCE_M
        self._clutter_m = places_m[clear]
        self._clutter_strengths = self._clutter_strengths[clear]

    def _seen(self, places: Float64[np.ndarray, "time *point 3"], number: int) -> Float64[np.ndarray, "time *point 3"]:
        """Places in the room at the times of a frame, in the radar's axes at each of those times."""
        poses = map(self._course.pose, self._times_s(number, len(places)))
        to_radar = [self._rig_to_radar @ np.linalg.inv(pose) for pose in poses]
        return np.array(list(map(transformed, to_radar, places)))

    def _times_s(self, number: int, count: int) -> Float64[np.ndarray, " time"]:
        """Evenly spaced, from the start of a frame's chirps to their end."""
        return number * self._chirp.frame_period_s + np.linspace(0, self._chirp.active_time_s, count)

    def _joints(self, number: int) -> Float64[np.ndarray, "time=3 person 15 3"]:
        times_s = np.zeros(3) if self._style.still else self._times_s(number, 3)
        joints = np.empty((3, len(self._motions), len(Joint), 3))
        for index, motion in enumerate(self._motions):
            joints[:, index] = self._seen(motion.joints(times_s), number)
        return joints

    def _echoes(self, number: int) -> Complex64[np.ndarray, "#loop slot rx sample"]:
        """Of all but a standing radar's clutter. If nothing moves, all loops are alike, and only one is rendered."""
        joints = self._joints(number)
        places = self._bodies.places(joints)
        strengths = self._strengths[number]
        if self._style.glint:
            strengths = strengths * self._bodies.glint(joints[1], places[1])
        paths = _direct_paths(places, strengths / np.sqrt(self._style.points), self._style)
        things = self._thing_paths(number)
        moves = things is not None or not np.allclose(places, places[0], rtol=0, atol=1e-9)
        if self._course != STANDING:
            paths = Paths.joined([paths, self._clutter_paths(number)])
            moves = True
        loops = range(self._chirp.loops if moves else 1)
        return np.array(parallel_map(lambda loop: self._fmcw.loop(paths, loop, things), loops))

    def _clutter_paths(self, number: int) -> Paths:
        places = self._seen(np.stack([self._clutter_m] * 3), number)
        return _direct_paths(places, self._clutter_strengths, self._style)

    def _thing_paths(self, number: int) -> Paths | None:
        """A blade turns too far in a frame for three places to describe it, so things are placed twice a loop."""
        if not self._things:
            return None
        times_s = self._times_s(number, 2 * self._chirp.loops + 1)
        places = np.concatenate([thing.places(times_s) for thing in self._things], axis=1)
        return _direct_paths(self._seen(places, number), np.concatenate(self._thing_strengths), self._style)


def _speckle(count: int, rng: np.random.Generator) -> Strengths:
    """Random complex strengths with a mean power of 1."""
    return rng.normal(0, np.sqrt(0.5), (count, 2)) @ [1, 1j]


def _direct_paths(places: Places, strengths: Strengths, style: Style) -> Paths:
    """Straight to each scatterer and back. The amplitude falls with the square of the range.

    What is behind the radar gives no echo.
    """
    squared_ranges = (places[1] ** 2).sum(axis=-1)
    amplitudes = style.body_counts * strengths * REFERENCE_RANGE_M**2 / squared_ranges
    return Paths(places, places, np.where(places[1, :, 0] > 0, amplitudes, 0))
