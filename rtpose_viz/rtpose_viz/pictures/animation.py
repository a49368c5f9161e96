"""A recording's points and people over time, as an MP4 or a GIF that plays in real time."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.compute.parallel import map_ahead
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import atomic_output
from rtpose_core.frames.frames import Estimate, RadarTensor
from rtpose_core.progress import note, with_progress
from rtpose_driver.sources.source import Source
from rtpose_viz.pictures.drawing import Picture
from rtpose_viz.pictures.moments import Moment, MomentFile
from rtpose_viz.pictures.painter import Painter
from rtpose_viz.pictures.video_files import check_h264, write_gif, write_mp4

MP4_WIDTH_PX = 1280
GIF_WIDTH_PX = 900
SHORTEST_PERIOD_S = 0.02
"""Browsers slow down a GIF that is faster than this. Of a faster radar, some frames are left out."""
HELD_S = 0.35
"""For this long a frame stands in for missing ones. After that the picture says that there is no data."""
MOST_LATE_S = 0.5
"""Frames whose stamps come in a burst are shown one after another, but no later than this."""
LONGEST_GAP_S = 30.0
"""A longer gap is cut to this, since a clock that jumps would otherwise make hours of video."""
PALETTE_SAMPLES = 8


class _Shot(NamedTuple):
    """What one picture shows."""

    moment: Moment | None
    time_s: float


def write_animation(
    path: Path, source: Source, model: str, results: Iterable[tuple[RadarTensor, Estimate]], frames: range
) -> None:
    """Draws the time that `frames` span. `results` come in order, and the suffix of `path` chooses the format."""
    is_gif = path.suffix.lower() == ".gif"
    if not is_gif:
        check_h264(path)
    with atomic_output(path) as scratch, tempfile.TemporaryFile(dir=scratch.parent) as file:
        moments = MomentFile(file)
        for tensor, estimate in results:
            if estimate.number in frames:
                moments.add(Moment.of(source, tensor, estimate))
        if len(moments) == 0:
            raise InputError(f"none of frames {frames[0]} to {frames[-1]} of {source.name} can be used")

        painter = Painter(source, model, moments, GIF_WIDTH_PX if is_gif else MP4_WIDTH_PX)
        timeline = _Timeline(source, frames)
        shots = with_progress(timeline.shots(moments), "Drawing", timeline.length)
        pictures = map_ahead(lambda shot: painter.picture(*shot), shots)
        if is_gif:
            write_gif(scratch, pictures, timeline.period_s, _samples(painter, moments))
        else:
            write_mp4(scratch, pictures, timeline.period_s)


def _samples(painter: Painter, moments: MomentFile) -> list[Picture]:
    """Pictures from all through the animation, for their colours."""
    step = math.ceil(len(moments) / PALETTE_SAMPLES)
    return [painter.picture(moment, 0) for moment in (None, *islice(moments, step // 2, None, step))]


class _Timeline:
    """Pictures come at a steady rate, and frames may not. This says what each picture shows."""

    def __init__(self, source: Source, frames: range) -> None:
        self.period_s = max(source.info.radar.frame_period_s, SHORTEST_PERIOD_S)
        self._first_frame = frames.start
        self._times_s = source.times_s[frames.start : frames.stop]
        steps_s = np.diff(self._times_s, prepend=self._times_s[0])
        longest_step_s = max(LONGEST_GAP_S, self.period_s)
        if steps_s.max() > longest_step_s + self.period_s:
            note(f"Gaps of up to {steps_s.max():,.0f} s in {source.name} are cut to {longest_step_s:g} s each.")
        self._due: Float64[np.ndarray, " frame"] = np.cumsum(steps_s.clip(max=longest_step_s)) / self.period_s
        """For each frame, the number of the picture at whose time it was taken."""
        self.length = round(self._due[-1]) + 1

    def shots(self, moments: Iterable[Moment]) -> Iterator[_Shot]:
        count = 0
        latest = _Shot(None, self._times_s[0] - self.period_s)
        for moment in moments:
            index = moment.number - self._first_frame
            due = round(self._due[index])
            if (count - due) * self.period_s > MOST_LATE_S:
                continue
            yield from self._gap(latest, due - count)
            latest = _Shot(moment, self._times_s[index])
            yield latest
            count = max(count, due) + 1
        yield from self._gap(latest, self.length - count)

    def _gap(self, latest: _Shot, pictures: int) -> Iterator[_Shot]:
        for count in range(1, pictures + 1):
            age_s = count * self.period_s
            yield _Shot(latest.moment if age_s <= HELD_S else None, latest.time_s + age_s)
