"""`infer` to a video: it runs the model, and draws its people beside what it was given."""

from pathlib import Path

import numpy as np

from rtpose.workflows.model_names import short_names
from rtpose_core.errors import InputError
from rtpose_core.progress import with_progress
from rtpose_driver.sources.radar_twists import radar_twists
from rtpose_driver.sources.source import Source
from rtpose_inference.models.card import DEFAULT_MODEL
from rtpose_inference.models.odometry_use import check_uses_odometry
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_viz.pictures.animation import write_animation


def shown_frames(source: Source, start_s: float | None, duration_s: float | None) -> range:
    """The frames that --start and --duration mean."""
    if start_s is not None and not start_s >= 0:
        raise InputError(f"--start is {start_s:g}; give the seconds to skip, from 0 up")
    if duration_s is not None and not duration_s > 0:
        raise InputError(f"--duration is {duration_s:g}; give the video's length in seconds, above 0")
    start_s = start_s or 0
    first = source.first_frame_from(start_s)
    if duration_s is None:
        return range(first, len(source))
    stop = int(np.searchsorted(source.times_s, start_s + duration_s - 1e-6))
    if stop <= first:
        raise InputError(
            f"{source.name} has no frame in the {duration_s:g} s from {start_s:g} s; its next is at "
            f"{source.times_s[first]:g} s"
        )
    return range(first, stop)


def write_video(
    path: Path, source: Source, frames: range, pipeline: Pipeline, model: str | None, odometry_topic: str | None
) -> None:
    """The model runs from the first frame, so that a part of a recording shows the same people as the whole."""
    model = model or DEFAULT_MODEL
    twists = {}
    if odometry_topic:
        check_uses_odometry(pipeline.estimator.card, model)
        twists = radar_twists(source, odometry_topic)
    numbers = [number for number in source.complete_numbers if number < frames.stop]
    results = with_progress(pipeline.tensors_and_estimates(source, numbers, twists), "Skeletons", len(numbers))
    (name,) = short_names([model])
    write_animation(path, source, name, results, frames)
