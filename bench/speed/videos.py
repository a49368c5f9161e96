"""What a video costs, against finding the people in it."""

from pathlib import Path

from bench.measuring import best_in_turns, mean_ms, print_row
from bench.speed.points import open_recording
from bench.workspace import Workspace
from rtpose import api
from rtpose_core.frames.frames import Estimate, RadarTensor
from rtpose_driver.sources.source import Source
from rtpose_viz.pictures.animation import write_animation

ROUNDS = 2
MOST_FRAMES = 200


def measure(workspace: Workspace) -> None:
    _compare("The cascade's ADC, with two people and two cameras", workspace.source, workspace.folder)
    _compare("MARS's points, with one person and the truth", open_recording(), workspace.folder)


def _compare(title: str, source: Source, folder: Path) -> None:
    frames = range(min(len(source), MOST_FRAMES))

    def infer(_: object) -> list[tuple[RadarTensor, Estimate]]:
        return list(api.tracker(source).tensors_and_estimates(source, frames, {}))

    results = infer(None)

    def draw(name: str) -> None:
        write_animation(folder / name, source, "general", results, frames)

    timers = [lambda: mean_ms(infer, [None]), lambda: mean_ms(draw, ["a.mp4"]), lambda: mean_ms(draw, ["a.gif"])]
    infer_ms, mp4_ms, gif_ms = (total_ms / len(frames) for total_ms in best_in_turns(timers, ROUNDS))
    print(f"{title}:")
    print_row("  reading and inference", f"{infer_ms:.1f} ms a frame")
    for what, time_ms in (("an MP4", mp4_ms), ("a GIF", gif_ms)):
        print_row(f"  drawing and encoding {what}", f"{time_ms:.1f} ms a frame, {time_ms / infer_ms:.1f} times that")
