"""A real radar's points to skeletons, with the default model."""

from bench.measuring import mean_ms, print_row, run_rtpose
from bench.skipping import SkippedError
from bench.workspace import DATA, Workspace
from rtpose import api

RECORDINGS = DATA / "MARS" / "synced_data" / "woutlier" / "subject2"


def measure(workspace: Workspace) -> None:
    if not RECORDINGS.is_dir():
        raise SkippedError(f"it needs MARS, in {RECORDINGS}")
    source = api.open_source(RECORDINGS / "radar_data5.mat")
    frames = list(source.complete_frames())
    track = api.tracker(source, device="cpu")
    track(frames[0])  # loads the kernels
    time_ms = mean_ms(track, frames[1:])
    period_ms = 1e3 * source.info.radar.frame_period_s
    print_row("Python call", f"{time_ms:.1f} ms a frame, {period_ms / time_ms:.0f} times real time")

    run = run_rtpose("infer", source.name, "--out", workspace.folder / "points.jsonl")
    print_row(f"rtpose infer, {len(source):,} frames, start-up included", f"{run.seconds:.1f} s, {run.peak_mb:.0f} MB")
    run = run_rtpose("evaluate", RECORDINGS, "--split", "all")
    print_row("rtpose evaluate, all ten of that subject's recordings", f"{run.seconds:.1f} s, {run.peak_mb:.0f} MB")
