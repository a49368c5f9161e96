"""Scores the demo model on simulated recordings."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rtpose_core.frames.frames import AdcFrame, Estimate
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.radar import RadarInfo
from rtpose_core.rig.rig import PAPER_RIG, load_rig
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Source
from rtpose_inference.evaluation.metrics import Scores, Tally
from rtpose_inference.models.card import DEMO
from rtpose_inference.runtime.pipeline import Pipeline
from support import foreign_scenes

RADAR = load_rig(PAPER_RIG).radar
SETTLING_FRAMES = 5
"""The first frames of a foreign scene are not scored, since the network has few past frames to read there."""


class Recording(NamedTuple):
    """A radar, and its frames with their true labels. The frames can be read only once."""

    info: RadarInfo
    frames: Iterable[tuple[AdcFrame, Labels | None]]


def simulated(scene: SceneOptions) -> Recording:
    """The scene as the product's own simulator renders it."""
    return _recording(SourceSpec(scene=scene).open())


def foreign_recording(scene: SceneOptions, style: foreign_scenes.Style, frames: int = 30) -> Recording:
    """The scene's motions as `foreign_scenes` renders them, with other bodies, clutter and signal levels."""
    motions = Scene.drawn(scene, RADAR.mount).motions
    rng = np.random.default_rng(scene.seed)
    return _recording(foreign_scenes.ForeignSource(RADAR, motions, style, frames, rng))


def _recording(source: Source) -> Recording:
    frames = ((source.adc(number), source.labels(number)) for number in source.complete_numbers)
    return Recording(source.adc_info, frames)


def estimates(recording: Recording) -> Iterator[tuple[Estimate, Labels | None]]:
    """What the demo model finds in each frame, beside the truth."""
    pipeline = Pipeline(recording.info, DEMO)
    for frame, labels in recording.frames:
        yield pipeline(frame), labels


def scores(recordings: Iterable[Recording], first_frame: int) -> Scores:
    """The demo model's scores. It runs on the frames before `first_frame` too, but those are not scored."""
    tallies = []
    for recording in recordings:
        tally = Tally()
        for estimate, labels in estimates(recording):
            is_scored = estimate.number >= first_frame
            tally.add(estimate.people, labels if is_scored else None)
        tallies.append(tally)
    return Scores.of(tallies)
