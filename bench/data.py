"""Converting and training, from a short bag and a long one."""

import re

from bench.measuring import command, row
from bench.workspace import LONG_S, SHORT_S, Workspace

STEPS = 60
RT_POSE_FRAMES = 72_000


def datasets(space: Workspace) -> None:
    for seconds in (SHORT_S, LONG_S):
        dataset = space.folder / f"dataset {seconds}"
        run = command("convert", space.bag(seconds), dataset)
        frame_bytes = sum(file.stat().st_size for file in dataset.rglob("*") if file.is_file()) / (10 * seconds)
        row(
            f"convert, {seconds} s bag, start-up included",
            f"{seconds / run.seconds:.1f}x real time, {run.peak_mb:.0f} MB",
        )
        row("  on disk", f"{frame_bytes:,.0f} bytes a frame; {frame_bytes * RT_POSE_FRAMES / 1e9:.2f} GB for RT-Pose")

        run = command("train", dataset, "--steps", STEPS, "--out", space.folder / f"run {seconds}")
        (waited,) = re.findall(r"waited for data (\S+)", run.printed)
        row(f"  train, {STEPS} steps", f"{run.seconds:.0f} s, waiting for data {waited}, {run.peak_mb:.0f} MB")
        run = command("evaluate", space.bag(seconds), "--model", "demo")
        row("  evaluate the bag", f"{seconds / run.seconds:.1f}x real time, {run.peak_mb:.0f} MB")
