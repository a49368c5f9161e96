"""Every command and node on a small input and on one ten times as large, start-up included."""

import re
import shutil
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from bench.speed.pages import announced, reviewing
from bench.workspace import LONG_S, SHORT_S, Workspace
from rtpose.graph.ros_requirements import why_no_ros
from rtpose_core.messages.topics import SIDES
from rtpose_core.rig.rig import PAPER_RIG, Rig, load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_driver.sources.opening import SourceSpec
from support import rigs
from support.graph import Programs
from support.keypoints import write_keypoints
from support.measuring import Run, command, cpu_seconds, peak_mb, row
from support.vendors import write_vendor_bag

SCALES = 1, LONG_S // SHORT_S
SCENES, STEPS, WALK_S, BOARD_POSES, REFLECTOR_FRAMES = 10, 5, 10, 8, 10
COARSE_GRID = """
z: {start_m: -1, step_m: 0.3, count: 8}
y: {start_m: -4, step_m: 0.25, count: 32}
x: {start_m: 1, step_m: 0.2, count: 40}
"""
"""Dense, but 30 s of it fit on any disk."""


def _compare(what: str, small: Run, large: Run) -> None:
    time_ratio, memory_ratio = large.seconds / small.seconds, large.peak_mb / small.peak_mb
    row(
        what,
        f"{small.seconds:5.1f} {large.seconds:5.1f} s ({time_ratio:4.1f}x)  "
        f"{small.peak_mb:5.0f} {large.peak_mb:5.0f} MB ({memory_ratio:.2f}x)"
        + "  GROWS FASTER THAN ITS INPUT"
        * (max(time_ratio, memory_ratio) > SCALES[1]),
    )


class _Commands:
    def __init__(self, space: Workspace) -> None:
        self.space, self.folder = space, space.folder / "scaling"
        self.out = self.folder / "out"

    def bag(self, scale: int) -> Path:
        return self.space.bag(scale * SHORT_S)

    def time(self, what: str, arguments: Callable[[int], Sequence[object]]) -> list[Run]:
        """Whatever it writes into `out` is deleted."""
        runs = []
        for scale in SCALES:
            self.out.mkdir(parents=True)
            runs.append(command(*arguments(scale)))
            shutil.rmtree(self.out)
        _compare(what, *runs)
        return runs


def commands(space: Workspace) -> None:
    timer = _Commands(space)
    timer.folder.mkdir()
    print(f"Bags of {SHORT_S} and {LONG_S} s, with two people and all four sensors:")
    _recordings(timer)
    print(f"Datasets of {SCENES} and {SCALES[1] * SCENES} scenes, for {STEPS} and {SCALES[1] * STEPS} steps:")
    _learning(timer)
    print("Calibration, with a quarter of the radar's loops:")
    _calibration(timer)
    for name in ("--help", "rig rtpose", "doctor"):
        run = command(*name.split(), check=False)
        row(f"{name}, which has no input", f"{run.seconds:.2f} s, {run.peak_mb:.0f} MB")
    shutil.rmtree(timer.folder)


def _recordings(timer: _Commands) -> None:
    bag, out, folder = timer.bag, timer.out, timer.folder
    _compare("simulate", *(timer.space.simulated(scale * SHORT_S) for scale in SCALES))
    timer.time("info", lambda scale: ("info", bag(scale)))
    timer.time("import", lambda scale: ("import", bag(scale), out / "bag"))
    (grid := folder / "grid.yaml").write_text(COARSE_GRID)
    timer.time("tensor, on a coarse grid", lambda scale: ("tensor", bag(scale), "--grid", grid, "--out", out / "t.npz"))
    timer.time("points", lambda scale: ("points", bag(scale), "--out", out / "points.csv"))
    for suffix in ("jsonl", "mp4"):
        timer.time(f"infer to .{suffix}", lambda scale, s=suffix: ("infer", bag(scale), "--out", out / f"poses.{s}"))  # type: ignore[misc]
    timer.time("evaluate", lambda scale: ("evaluate", bag(scale), "--model", "demo"))
    timer.time("convert", lambda scale: ("convert", bag(scale), folder / f"converted {scale}"))
    stored = sum(file.stat().st_size for file in (folder / f"converted {SCALES[1]}").rglob("*") if file.is_file())
    row("  on disk", f"{stored / (10 * LONG_S):,.0f} bytes a frame")
    timer.time("export images", lambda scale: ("export", "images", bag(scale), out / "images"))

    def annotating(scale: int) -> list[object]:
        source, rig = SourceSpec(location=str(bag(scale))).open(), load_rig(PAPER_RIG)
        files = [(f"--{side}-keypoints", write_keypoints(out / f"{side}.json", source, rig, side)) for side in SIDES]
        return ["annotate", bag(scale), *files[0], *files[1], "--out", folder / f"{scale}.jsonl"]

    timer.time("annotate, from keypoint files", annotating)
    _compare("review, until it serves", *(_review(bag(scale), folder / f"{scale}.jsonl") for scale in SCALES))


def _review(bag: Path, labels: Path) -> Run:
    started = time.perf_counter()
    with reviewing(bag, "--labels", str(labels)) as process:
        address = announced(process)
        return Run(time.perf_counter() - started, peak_mb(process), address)


def _learning(timer: _Commands) -> None:
    out, folder, seed = timer.out, timer.folder, timer.space.seed

    def scenes(scale: int) -> Path:
        return folder / f"scenes {scale}"

    scene = "--seconds", 0.2, "--seed", seed
    timer.time("convert sim", lambda scale: ("convert", "sim", scenes(scale), "--scenes", scale * SCENES, *scene))
    runs = timer.time("train", lambda scale: ("train", scenes(scale), "--steps", scale * STEPS, "--out", out / "run"))
    row("  waiting for data", re.findall(r"waited for data (\S+)", runs[1].printed)[0])
    timer.time("evaluate a dataset", lambda scale: ("evaluate", scenes(scale), "--model", "demo"))
    one = "--preset", "realtime", "--out", out / "tables"
    timer.time("benchmark, one preset", lambda scale: ("benchmark", scenes(scale), "--steps", scale * STEPS, *one))
    command("train", scenes(1), "--preset", "mm-pose", "--steps", 1, "--out", large := folder / "mm-pose")
    timer.time(
        "export onnx: demo, and mm-pose with ten times the weights",
        lambda scale: ("export", "onnx", "demo" if scale == 1 else large, "--out", out / "model.onnx"),
    )


def _calibration(timer: _Commands) -> None:
    paper, folder, seed = load_rig(PAPER_RIG), timer.folder, timer.space.seed
    fields = paper.model_dump()
    fields["radar"]["chirp"]["loops"] //= 4
    rig = Rig(**fields)
    (file := folder / "rig.yaml").write_text(rig_text(PAPER_RIG, rig))
    rigs_in_and_out = "--rig", file, "--out", timer.out / "rig.yaml"

    @cache
    def walk(scale: int) -> Path:
        return rigs.walk_bag(folder / f"walk {scale}", rig, seed, scale * WALK_S)

    def reflector(scale: int) -> Path:
        return rigs.reflector_bag(timer.out / "bag", rig, seed, places=1, frames_each=scale * REFLECTOR_FRAMES)

    def places(scale: int) -> Sequence[object]:
        return rigs.reflector_bag(timer.out / "bag", rig, seed, frames_each=scale * 6), "--target", "reflector"

    def board(scale: int) -> Sequence[object]:
        bag = rigs.checkerboard_bag(timer.out / "bag", rig, seed, scale * BOARD_POSES)
        return bag, "--board", "8x6", "--square", rigs.BOARD.square_m

    def others(scale: int) -> Path:
        source = SourceSpec(location=str(walk(scale))).open()
        messages = rigs.other_sensors(source, range(len(source)), 0.0, "livox_ros_driver2")
        return write_vendor_bag(timer.out / "others", messages)

    inputs: dict[str, Callable[[int], Sequence[object]]] = {
        f"channels, {REFLECTOR_FRAMES} frames and more": lambda scale: [reflector(scale)],
        "lidar, 8 reflector places of 6 frames and more": places,
        f"clock, {WALK_S} s and more": lambda scale: [walk(scale), "--with", others(scale)],
        f"camera, {BOARD_POSES} poses and more": board,
    }
    for what, made in inputs.items():
        kind = what.partition(",")[0]
        timer.time(f"calibrate {what}", lambda scale, k=kind, m=made: ("calibrate", k, *m(scale), *rigs_in_and_out))  # type: ignore[misc]


def nodes(space: Workspace) -> None:
    if reason := why_no_ros():
        print(f"Skipped: {reason}.")
        return
    print(f"CPU time and memory while the bags of {SHORT_S} and {LONG_S} s play:")
    for split in (False, True):
        small, large = (_played(space, scale * SHORT_S, split=split) for scale in SCALES)
        for name in small:
            _compare(name, small[name], large[name])


def _played(space: Workspace, seconds: int, *, split: bool) -> dict[str, Run]:
    """Until the process that plays ends."""
    bag, recording, runs = space.bag(seconds), space.folder / "recorded again", {}
    with closing(Programs()) as programs:
        if split:
            processes = programs.separately(space.folder, source=str(bag), record=str(recording), rate=0.5)
        else:
            processes = {"bringup": programs.bringup("--source", bag)}
        while next(iter(processes.values())).poll() is None:
            for name, process in processes.items():
                if memory_mb := peak_mb(process):
                    runs[f"the {name} node" if split else name] = Run(cpu_seconds(process), memory_mb, "")
            time.sleep(0.1)
        for process in processes.values():
            process.send_signal(signal.SIGINT)
            programs.ended(process)
    shutil.rmtree(recording, ignore_errors=True)
    return runs
