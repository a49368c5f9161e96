"""Radar scenes that share nothing with the product's simulator but the motion and the FMCW equation.

Bodies, clutter and signal levels are modelled in other ways, to show whether a model depends on our simulator.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex64, Complex128, Float64

from rtpose_core.compute.parallel import parallel_map
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.people.skeleton import BONES, Joint, Labels, Person
from rtpose_core.rig.radar import Radar
from rtpose_driver.simulator.adc.fmcw import Fmcw, Paths
from rtpose_driver.simulator.people.motion import Motion

THICKNESS = np.where(BONES[:, 1] == Joint.THORAX, 2.5, 1.0)
"""Of each bone, relative to a limb."""
NOISE_COUNTS = 10
REFERENCE_RANGE_M = 4
CLUTTER_BOX_M = ([1.5, -5, -1.09], [10, 5, 1.5])

Places = Float64[np.ndarray, "time=3 scatterer 3"]
"""In the radar's frame, at the start, middle and end of a frame's chirps."""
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


def frames(
    radar: Radar, motions: Sequence[Motion], style: Style, count: int, rng: np.random.Generator
) -> Iterator[tuple[AdcFrame, Labels]]:
    """The ADC and the true skeletons of people who move as `motions` say."""
    fmcw = Fmcw(radar)
    chirp = radar.chirp
    bodies = _Bodies(style, rng)
    clutter_places = np.broadcast_to(rng.uniform(*CLUTTER_BOX_M, (style.clutter, 3)), (3, style.clutter, 3))
    # Drawing noise is slow, so each frame picks its loops from this stock.
    noise_stock = NOISE_COUNTS * rng.standard_normal((chirp.loops * 2, *radar.frame_shape[1:], 2), np.float32)
    clutter_signal = fmcw.loop(_direct_paths(clutter_places, _speckle(style.clutter, rng), style), 0)
    strengths = _speckle(style.points * len(motions), rng)

    for number in range(count):
        start_s = number * chirp.frame_period_s
        times_s = np.zeros(3) if style.still else start_s + np.array([0, 0.5, 1]) * chirp.active_time_s
        joints = np.stack([motion.joints(times_s) - radar.mount.xyz_m for motion in motions], axis=1)
        mid_frame_joints = joints[1]
        places = bodies.places(joints)
        if style.glint:
            strengths = _speckle(len(strengths), rng) * bodies.glint(mid_frame_joints, places[1])
        paths = _direct_paths(places, strengths / np.sqrt(style.points), style)

        signal = _all_loops(fmcw, paths, chirp.loops) + clutter_signal
        noise = noise_stock[rng.permutation(len(noise_stock))[: chirp.loops]]
        samples = np.rint(signal[..., None].view(np.float32) + noise).astype(np.int16)
        people = [Person(index, 1.0, pose) for index, pose in enumerate(mid_frame_joints)]
        yield AdcFrame(Header(round(start_s * 1e9)), number, samples), Labels(tuple(people))


def _speckle(count: int, rng: np.random.Generator) -> Strengths:
    """Random complex strengths with a mean power of 1."""
    return rng.normal(0, np.sqrt(0.5), (count, 2)) @ [1, 1j]


def _direct_paths(places: Places, strengths: Strengths, style: Style) -> Paths:
    """Straight to each scatterer and back. The amplitude falls with the square of the range."""
    squared_ranges = (places[1] ** 2).sum(axis=-1)
    return Paths(places, places, style.body_counts * strengths * REFERENCE_RANGE_M**2 / squared_ranges)


def _all_loops(fmcw: Fmcw, paths: Paths, loops: int) -> Complex64[np.ndarray, "loop slot rx sample"]:
    return np.array(parallel_map(lambda loop: fmcw.loop(paths, loop), range(loops)))
