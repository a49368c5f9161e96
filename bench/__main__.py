"""`make bench` runs the speed parts. `make bench PARTS="accuracy live"` runs those named."""

import os
import sys
import tempfile
from pathlib import Path

import torch

from bench.accuracy import annotation, calibration
from bench.accuracy import simulated as accuracy
from bench.speed import drivers, gpu, live, pages, points, scaling
from bench.speed import offline as speed
from bench.workspace import Workspace
from rtpose_core.compute.devices import has_bfloat16

SPEED_PARTS = {
    "tensor": speed.tensors,
    "network": speed.paper_network,
    "infer": speed.skeletons,
    "points": points.skeletons,
    "live": live.graph,
    "processes": live.processes,
    "commands": scaling.commands,
    "nodes": scaling.nodes,
    "drivers": drivers.live_sources,
    "pages": pages.pages,
    "gpu": gpu.cuda,
}
PARTS = SPEED_PARTS | {
    "accuracy": accuracy.demo_model,
    "calibration": calibration.hidden_errors,
    "labels": annotation.accuracy,
}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"error: {', '.join(unknown)} is not among the parts: {', '.join(PARTS)}")
features = torch.backends.cpu.get_cpu_capability() + ", bfloat16" * has_bfloat16(torch.device("cpu"))
print(f"{len(os.sched_getaffinity(0))} cores ({features}), torch {torch.__version__}")
with tempfile.TemporaryDirectory(prefix="rtpose-bench-") as folder:
    workspace = Workspace(Path(folder))
    print(f"Seed {workspace.seed}")
    for name in sys.argv[1:] or SPEED_PARTS:
        print(f"\n== {name}", flush=True)
        PARTS[name](workspace)
