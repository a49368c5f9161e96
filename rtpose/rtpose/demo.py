"""`make demo`: one simulated person through the live graph, or through the offline pipeline where there is no ROS."""

import sys
from pathlib import Path

from rtpose.graph.report import LiveReport
from rtpose.graph.ros_requirements import why_no_ros
from rtpose.install.message_build import build_if_needed
from rtpose.workflows.bringup import run_live
from rtpose_core.errors import InputError, exit_on_input_error
from rtpose_core.frames.frames import RadarFrame, RigFrame
from rtpose_core.frames.grid import CLOUD
from rtpose_core.graph.parameters import PlayerParameters
from rtpose_core.progress import note
from rtpose_driver.playback.feeds import source_spec
from rtpose_driver.playback.player import Player
from rtpose_driver.sources.source import Source
from rtpose_inference.evaluation.metrics import Scores, Tally
from rtpose_inference.models.card import DEFAULT_MODEL
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_processing.processor import Processor
from rtpose_viz.pictures.animation import write_animation

SECONDS = 10.0
KEPT_FRAMES = 1000


class _DemoReport(LiveReport):
    """It also keeps the radar's frames, for their points. That is free, since the simulator holds them all anyway."""

    def __init__(self) -> None:
        super().__init__(KEPT_FRAMES)
        self.frames: dict[int, RadarFrame] = {}

    def frame_in(self, frame: RigFrame) -> None:
        super().frame_in(frame)
        self.frames[frame.radar.number] = frame.radar


def main(animation: Path) -> None:
    """Run the demo, print its speed and error, and write its skeletons to a GIF."""
    settings = PlayerParameters(seconds=SECONDS, duration=SECONDS)
    report = _DemoReport()
    build_if_needed()
    reason = why_no_ros()
    if reason:
        note(f"Running the offline pipeline instead of the live graph, because {reason}.")
        _run_offline(settings, report)
    else:
        run_live(settings.model_dump(exclude_unset=True), report)
    if not report.results:
        raise InputError("the demo was stopped before its first frame")

    tally = Tally()
    for estimate, labels in report.results:
        tally.add(estimate.people, labels)
    animation.parent.mkdir(parents=True, exist_ok=True)
    _draw(animation, source_spec(settings).open(), report)
    print(f"Rate and latency: {report.summary()}")
    print(f"Error against the simulated truth: {Scores.of([tally]).summary()}")
    print(f"Animation: {animation}")


def _draw(animation: Path, source: Source, report: _DemoReport) -> None:
    estimates = [estimate for estimate, _ in report.results]
    numbers = [estimate.number for estimate in estimates]
    tensors = Processor(source.info, CLOUD).tensors(report.frames.__getitem__, numbers)
    write_animation(animation, source, DEFAULT_MODEL, zip(tensors, estimates, strict=True), range(numbers[-1] + 1))


def _run_offline(settings: PlayerParameters, report: LiveReport) -> None:
    source = source_spec(settings).open()
    source.prepare_to_play()
    pipeline = Pipeline(source.info, DEFAULT_MODEL)
    pipeline.processor.warm_up()
    pipeline.estimator.warm_up()
    for frame in Player(source, settings).frames(now_ns=lambda: 0):
        report.frame_in(frame)
        report.frame_out(pipeline(frame.radar))


if __name__ == "__main__":
    with exit_on_input_error():
        main(Path(sys.argv[1]))
