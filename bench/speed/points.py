"""A real radar's points to skeletons, with the memory network."""

from bench.workspace import DATA, Workspace
from rtpose import api
from support.measuring import command, median_ms, row

RECORDINGS = DATA / "MARS" / "synced_data" / "woutlier" / "subject2"
TRAINING_STEPS = 300
"""Enough for the network to find the one person, which is what decides its work."""


def skeletons(space: Workspace) -> None:
    if not RECORDINGS.is_dir():
        print(f"Skipped: it needs MARS, in {RECORDINGS}.")
        return
    run = space.folder / "memory"
    trained = command("train", RECORDINGS / "radar_data4.mat", "--out", run, "--steps", TRAINING_STEPS)
    row(f"rtpose train, {TRAINING_STEPS} steps, start-up included", f"{trained.seconds:.1f} s")

    source = api.open_source(RECORDINGS / "radar_data5.mat")
    time_ms = median_ms(api.tracker(source, run, device="cpu"), source.complete_frames())
    period_ms = 1e3 * source.info.radar.frame_period_s
    row("Python call", f"{time_ms:.1f} ms a frame, {period_ms / time_ms:.0f} times real time")
    inferred = command("infer", source.name, "--model", run, "--out", space.folder / "points.jsonl")
    row(
        f"rtpose infer, {len(source):,} frames, start-up included",
        f"{inferred.seconds:.1f} s, {inferred.peak_mb:.0f} MB",
    )
    scored = command("evaluate", RECORDINGS, "--model", run, "--split", "all")
    row("rtpose evaluate, all ten of that subject's recordings", f"{scored.seconds:.1f} s, {scored.peak_mb:.0f} MB")
