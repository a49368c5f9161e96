"""A real radar's points to skeletons, with the default model."""

from functools import partial
from pathlib import Path

from bench.measuring import Timer, best_in_turns, mean_ms, print_row, run_rtpose
from bench.skipping import SkippedError
from bench.workspace import DATA, Workspace
from rtpose import api
from rtpose_driver.sources.source import Source
from rtpose_processing.files import write_points

RECORDINGS = DATA / "MARS" / "synced_data" / "woutlier" / "subject2"
RECORDING = RECORDINGS / "radar_data5.mat"
ROUNDS = 2
REPEATS = 4
"""The long file of points has the recording this many times."""


def open_recording() -> Source:
    if not RECORDING.is_file():
        raise SkippedError(f"it needs MARS, in {RECORDINGS}")
    return api.open_source(RECORDING)


def measure(workspace: Workspace) -> None:
    source = open_recording()
    frames = list(source.complete_frames())
    period_ms = 1e3 * source.info.radar.frame_period_s

    def print_speed(what: str, time_ms: float) -> None:
        print_row(what, f"{time_ms:.2f} ms a frame, {period_ms / time_ms:.0f} times real time")

    (call_ms,) = best_in_turns([lambda: mean_ms(api.tracker(source), frames)], ROUNDS)
    print_speed("Python call", call_ms)

    # A short and a long run of each command are timed. What the further frames add leaves start-up out.
    infers = [_infer_timer(workspace.folder, source, repeats) for repeats in (1, REPEATS)]
    short_ms, long_ms = best_in_turns(infers, ROUNDS)
    print_speed("rtpose infer, from a CSV file, start-up aside", (long_ms - short_ms) / ((REPEATS - 1) * len(frames)))
    print_speed(f"  {REPEATS * len(frames):,} frames, start-up included", long_ms / (REPEATS * len(frames)))

    all_frames = sum(len(api.open_source(path)) for path in RECORDINGS.glob("radar_data*.mat"))
    evaluations = [partial(_command_ms, "evaluate", one, "--split", "all") for one in (RECORDING, RECORDINGS)]
    short_ms, long_ms = best_in_turns(evaluations, ROUNDS)
    print_speed("rtpose evaluate, from MARS's files, start-up aside", (long_ms - short_ms) / (all_frames - len(frames)))
    print_speed(f"  {all_frames:,} frames, start-up included", long_ms / all_frames)


def _infer_timer(folder: Path, source: Source, repeats: int) -> Timer:
    """Writes the source's points that many times into one file, and returns the timer of `infer` on it."""
    radar = source.info.radar
    path = folder / f"points {repeats}.csv"
    repeated = enumerate(repeats * list(api.points(source)))
    write_points(path, ((number, number * radar.frame_period_ns, one) for number, one in repeated), with_stamps=True)
    options = ["--height", radar.mount.xyz_m[2], "--out", folder / "points.jsonl", "--force"]
    return partial(_command_ms, "infer", path, *options)


def _command_ms(*arguments: object) -> float:
    return 1e3 * run_rtpose(*arguments).seconds
