"""Radar scenes that share nothing with the product's simulator but the motion and the FMCW equation.

Bodies, clutter and signal levels are modelled in other ways, to show whether a model leans on our habits.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rtpose_core.compute.parallel import parallel_map
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.people.skeleton import BONES, Joint, Labels, Person
from rtpose_core.rig.radar import Radar
from rtpose_driver.simulator.fmcw import Fmcw, Paths
from rtpose_driver.simulator.motion import Motion

THICKNESS = np.where(BONES[:, 1] == Joint.THORAX, 2.5, 1.0)


class Style(NamedTuple):
    points: int
    limb_radius_m: float
    body_counts: float
    """The ADC amplitude of a whole body at 4 m, beside noise of 10 counts."""
    clutter: int
    glint: bool = False
    """Bones echo most when seen from the side, and every echo's phase is drawn anew in each frame."""
    still: bool = False


STYLES = {
    "stick figures": Style(points=45, limb_radius_m=0.0, body_counts=600, clutter=10),
    "glinting tubes, strong clutter": Style(points=500, limb_radius_m=0.05, body_counts=150, clutter=60, glint=True),
    "a faint signal": Style(points=150, limb_radius_m=0.04, body_counts=5, clutter=20),
    "people who do not move at all": Style(points=200, limb_radius_m=0.05, body_counts=100, clutter=20, still=True),
}


def frames(
    radar: Radar, motions: Sequence[Motion], style: Style, count: int, rng: np.random.Generator
) -> Iterator[tuple[AdcFrame, Labels]]:
    fmcw, chirp, origin = Fmcw(radar), radar.chirp, np.array(radar.mount.xyz_m)
    bone = rng.choice(len(BONES), style.points, p=THICKNESS / THICKNESS.sum())
    along = rng.random((style.points, 1))
    aside = rng.normal(0, style.limb_radius_m / np.sqrt(2), (style.points, 3)) * THICKNESS[bone, None]
    things = np.broadcast_to(rng.uniform([1.5, -5, -1.09], [10, 5, 1.5], (style.clutter, 3)), (3, style.clutter, 3))
    noise = 10 * rng.standard_normal((chirp.loops * 2, *radar.frame_shape[1:], 2), np.float32)

    def echoes(places: np.ndarray, strength: np.ndarray) -> Paths:
        return Paths(places, places, style.body_counts * strength * 16 / (places[1] ** 2).sum(axis=-1))

    def speckle(size: int) -> np.ndarray:
        return rng.normal(0, np.sqrt(0.5), (size, 2)) @ [1, 1j]

    room, skin = fmcw.loop(echoes(things, speckle(style.clutter)), 0), speckle(style.points * len(motions))
    for number in range(count):
        time_s = (number * chirp.frame_period_s + np.array([0, 0.5, 1]) * chirp.active_time_s) * (not style.still)
        joints = np.stack([motion.joints(time_s) - origin for motion in motions], axis=1)
        start, stop = joints[:, :, BONES[bone, 0]], joints[:, :, BONES[bone, 1]]
        places, strength = (start + along * (stop - start) + aside).reshape(3, -1, 3), skin
        if style.glint:
            axes = (stop - start)[1].reshape(-1, 3)
            cosine = (axes * places[1]).sum(axis=1) / np.linalg.norm(axes, axis=1) / np.linalg.norm(places[1], axis=1)
            strength = speckle(len(skin)) * (0.1 + (1 - cosine**2) ** 4)
        paths = echoes(places, strength / np.sqrt(style.points))
        signal = np.array(parallel_map(lambda loop, paths=paths: fmcw.loop(paths, loop) + room, range(chirp.loops)))  # type: ignore[misc]
        samples = signal[..., None].view(np.float32) + noise[rng.permutation(len(noise))[: chirp.loops]]
        frame = AdcFrame(Header(round(number * chirp.frame_period_s * 1e9)), number, np.rint(samples).astype(np.int16))
        yield frame, Labels(tuple(Person(index, 1.0, pose) for index, pose in enumerate(joints[1])))
