"""How long `rtpose infer` takes on one frame. Importing torch is the yardstick that cancels the machine's speed."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from bench.measuring import best_in_turns, print_row, run_rtpose
from bench.workspace import RATE_HZ, Workspace

FIRST_RUNS = 2


def measure(workspace: Workspace) -> None:
    bag = workspace.folder / "one frame"
    run_rtpose("simulate", bag, "--seconds", 1 / RATE_HZ, "--seed", workspace.seed)
    torch_ms, warm_ms = best_in_turns([_import_torch_ms, partial(_infer_ms, bag)])
    print_row('python -c "import torch"', f"{torch_ms / 1e3:.2f} s")
    print_row("rtpose infer on one frame", f"{warm_ms / 1e3:.2f} s, {warm_ms / torch_ms:.2f} times as long")
    (first_ms,) = best_in_turns([partial(_first_infer_ms, bag)], FIRST_RUNS)
    print_row("the same on a first run, which compiles the kernels", f"{(first_ms - warm_ms) / 1e3:.1f} s longer")


def _import_torch_ms() -> float:
    started_s = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import torch"], check=True)
    return 1e3 * (time.perf_counter() - started_s)


def _infer_ms(bag: Path, environment: Mapping[str, str] | None = None) -> float:
    output = bag.with_suffix(".jsonl")
    return 1e3 * run_rtpose("infer", bag, "--out", output, "--force", environment=environment).seconds


def _first_infer_ms(bag: Path) -> float:
    with tempfile.TemporaryDirectory(dir=bag.parent) as empty_cache:
        return _infer_ms(bag, os.environ | {"NUMBA_CACHE_DIR": empty_cache})
