"""A real radar's points to skeletons, with the memory network."""

from bench.measuring import median_ms, print_row, run_rtpose
from bench.skipping import SkippedError
from bench.workspace import DATA, Workspace
from rtpose import api

RECORDINGS = DATA / "MARS" / "synced_data" / "woutlier" / "subject2"
TRAINING_STEPS = 300
"""Enough for the network to find the one person. Its time depends on how many people it finds."""


def measure(workspace: Workspace) -> None:
    if not RECORDINGS.is_dir():
        raise SkippedError(f"it needs MARS, in {RECORDINGS}")
    model = workspace.folder / "memory"
    run = run_rtpose("train", RECORDINGS / "radar_data4.mat", "--out", model, "--steps", TRAINING_STEPS)
    print_row(f"rtpose train, {TRAINING_STEPS} steps, start-up included", f"{run.seconds:.1f} s")

    source = api.open_source(RECORDINGS / "radar_data5.mat")
    time_ms = median_ms(api.tracker(source, model, device="cpu"), source.complete_frames())
    period_ms = 1e3 * source.info.radar.frame_period_s
    print_row("Python call", f"{time_ms:.1f} ms a frame, {period_ms / time_ms:.0f} times real time")

    run = run_rtpose("infer", source.name, "--model", model, "--out", workspace.folder / "points.jsonl")
    print_row(f"rtpose infer, {len(source):,} frames, start-up included", f"{run.seconds:.1f} s, {run.peak_mb:.0f} MB")
    run = run_rtpose("evaluate", RECORDINGS, "--model", model, "--split", "all")
    print_row("rtpose evaluate, all ten of that subject's recordings", f"{run.seconds:.1f} s, {run.peak_mb:.0f} MB")
