"""A program that runs `rtpose train` for some steps, and prints when each ended, in seconds, as a JSON list.

It is called as `python release_steps.py STEPS ARGUMENTS...`. It watches torch's optimizer and knows nothing of rtpose
but its command line, so every version is timed in the same way.
"""

import importlib
import json
import sys
import time

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from rtpose.cli.main import main

SLOW_IMPORTS = ("lightning", "matplotlib.figure", "numba", "torch._dynamo", "zarr")
"""These come before the clock starts, since their time varies and does not depend on the dataset."""


def time_steps(steps: int, arguments: list[str]) -> None:
    for module in SLOW_IMPORTS:
        importlib.import_module(module)
    started_s = time.perf_counter()
    ends_s: list[float] = []

    def after_step(optimizer: torch.optim.Optimizer, _arguments: object, _keywords: object) -> None:
        if isinstance(optimizer, torch.optim.AdamW):  # a step may have a second optimizer
            ends_s.append(time.perf_counter() - started_s)
        if len(ends_s) == steps:
            print(json.dumps(ends_s))
            sys.exit()

    register_optimizer_step_post_hook(after_step)
    sys.argv = ["rtpose", "train", *arguments]
    main()


if __name__ == "__main__":
    time_steps(int(sys.argv[1]), sys.argv[2:])
