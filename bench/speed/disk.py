"""The commands that write gigabytes, in turns with `cp` of their own output."""

import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.measuring import Timer, best_in_turns, print_row, run_rtpose
from bench.speed.tensors import FRAMES_A_TURN, tensor_ms
from bench.workspace import SHORT_S, Workspace
from rtpose_core.frames.grid import FULL
from rtpose_processing.processor import Processor
from support.captures import write_capture

ROUNDS = 3
CAPTURE_REPEATS = 5
"""The capture holds the short bag's frames this many times."""

Arguments = Sequence[object]
"""A command, up to the path of its output."""


def measure(workspace: Workspace) -> None:
    print("Inputs are in the page cache. Nobody syncs, so cp's output may still be in memory when it ends.")
    folder = workspace.folder / "disk"
    folder.mkdir()

    tensor = ["tensor", workspace.bag(SHORT_S), "--grid", "full"]
    arithmetic = partial(tensor_ms, Processor(workspace.source.info, FULL), workspace.frames[:FRAMES_A_TURN])
    frames = len(workspace.frames)
    _compare("tensor --grid full", [*tensor, "--out"], [*tensor, "--frame", 0, "--out"], frames, folder, arithmetic)

    samples = [frame.samples for frame in workspace.frames] * CAPTURE_REPEATS
    captures = [write_capture(folder / "capture", samples), write_capture(folder / "short capture", samples[:1])]
    imports = [["import", capture, "--rig", "rtpose", "--calibration", "none"] for capture in captures]
    _compare("import, from a cascade capture", imports[0], imports[1], len(samples), folder)

    bags = [folder / "bag", folder / "short bag"]
    for command, bag in zip(imports, bags, strict=True):
        run_rtpose(*command, bag)
    shutil.rmtree(captures[0])
    _compare("import, from a bag", ["import", bags[0]], ["import", bags[1]], len(samples), folder)
    shutil.rmtree(folder)


def _compare(
    what: str, command: Arguments, on_one_frame: Arguments, frames: int, folder: Path, arithmetic: Timer | None = None
) -> None:
    """The bound is the time of `cp`, or that of the arithmetic alone if it is given and takes longer."""
    original = folder / "original"
    outputs = folder / "outputs"
    original.mkdir()
    run_rtpose(*command, original / "out")
    size_bytes = sum(file.stat().st_size for file in original.rglob("*") if file.is_file())

    def command_ms(arguments: Arguments) -> float:
        _empty(outputs)
        return 1e3 * run_rtpose(*arguments, outputs / "out").seconds

    def cp_ms() -> float:
        """The second of two copies is often the quicker, since it gets the pages that the first has just freed."""
        return min(_cp_ms(original, outputs) for _ in range(2))

    timers: list[Timer] = [cp_ms, partial(command_ms, command), partial(command_ms, on_one_frame)]
    if arithmetic:
        timers.append(arithmetic)
    copy_ms, whole_ms, start_up_ms, *arithmetic_ms = best_in_turns(timers, ROUNDS)
    shutil.rmtree(original)
    shutil.rmtree(outputs)

    bound_ms = max([copy_ms / frames, *arithmetic_ms])
    bound = "the slower of those" if arithmetic else "cp"
    print_row(f"cp --reflink=never, {size_bytes / 1e9:.1f} GB", f"{copy_ms / frames:.1f} ms a frame")
    for time_ms in arithmetic_ms:
        print_row("  the arithmetic alone, from Python", f"{time_ms:.1f} ms a frame")
    further_frame_ms = (whole_ms - start_up_ms) / (frames - 1)
    for how, time_ms in (("start-up aside", further_frame_ms), ("with start-up", whole_ms / frames)):
        figure = f"{time_ms:.1f} ms a frame, {time_ms / bound_ms:.2f}x as long as {bound}"
        print_row(f"  rtpose {what}, {frames} frames, {how}", figure)


def _cp_ms(original: Path, outputs: Path) -> float:
    _empty(outputs)
    started_s = time.perf_counter()
    subprocess.run(["cp", "--recursive", "--reflink=never", original, outputs], check=True)
    return 1e3 * (time.perf_counter() - started_s)


def _empty(outputs: Path) -> None:
    """Also leaves nothing for the kernel to write out while the next thing is timed."""
    shutil.rmtree(outputs, ignore_errors=True)
    outputs.mkdir()
    os.sync()
