"""`make bench` runs the speed parts. `make bench PARTS="accuracy live"` runs the parts that are named."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from bench.accuracy import annotation, calibration, demo_model, health
from bench.accuracy.real import rows
from bench.skipping import SkippedError
from bench.speed import (
    commands,
    disk,
    drivers,
    gpu,
    live,
    nodes,
    pages,
    paper,
    points,
    release,
    serial_radar,
    skeletons,
    start_up,
    tensors,
    videos,
)
from bench.workspace import Workspace
from rtpose_core.compute.devices import has_bfloat16

Part = Callable[[Workspace], None]

SPEED_PARTS: dict[str, Part] = {
    "tensor": tensors.measure,
    "disk": disk.measure,
    "network": paper.measure,
    "infer": skeletons.measure,
    "points": points.measure,
    "start": start_up.measure,
    "live": live.measure_one_process,
    "processes": live.measure_separate_processes,
    "release": release.measure,
    "serial": serial_radar.measure,
    "commands": commands.measure,
    "videos": videos.measure,
    "nodes": nodes.measure,
    "drivers": drivers.measure,
    "pages": pages.measure,
    "gpu": gpu.measure,
}
ACCURACY_PARTS: dict[str, Part] = {
    "accuracy": demo_model.measure,
    "real": rows.measure,
    "health": health.measure,
    "calibration": calibration.measure,
    "labels": annotation.measure,
}
PARTS = SPEED_PARTS | ACCURACY_PARTS


def describe_machine() -> str:
    features = torch.backends.cpu.get_cpu_capability()
    if has_bfloat16(torch.device("cpu")):
        features += ", bfloat16"
    return f"{len(os.sched_getaffinity(0))} cores ({features}), torch {torch.__version__}"


def main() -> None:
    names = sys.argv[1:] or list(SPEED_PARTS)
    unknown = [name for name in names if name not in PARTS]
    if unknown:
        sys.exit(f"error: {', '.join(unknown)} is not among the parts: {', '.join(PARTS)}")
    print(describe_machine())
    with tempfile.TemporaryDirectory(prefix="rtpose-bench-") as folder:
        workspace = Workspace(Path(folder))
        print(f"Seed {workspace.seed}")
        for name in names:
            print(f"\n== {name}", flush=True)
            try:
                PARTS[name](workspace)
            except SkippedError as reason:
                print(f"Skipped: {reason}.")


if __name__ == "__main__":
    main()
