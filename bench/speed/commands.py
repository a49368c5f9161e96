"""Every command on a small input and on one ten times as large, start-up included."""

import re
import shutil
import time
from pathlib import Path

from bench.measuring import Run, peak_mb, print_row, run_rtpose
from bench.speed.point_recordings import measure_point_recordings
from bench.speed.scaling import LARGE, SMALL, Arguments, CommandTimer, print_growth
from bench.workspace import LONG_S, RATE_HZ, SHORT_S, Workspace
from rtpose_core.rig.rig import PAPER_RIG, Rig, load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_core.topics import SIDES
from rtpose_driver.sources.opening import SourceSpec
from support import rigs
from support.browser import announced, reviewing
from support.keypoints import write_keypoints
from support.vendors import write_vendor_bag

# The sizes of the small inputs.
SCENES = 10
STEPS = 5
WALK_S = 10
BOARD_POSES = 8
REFLECTOR_FRAMES = 10
FRAMES_AT_A_PLACE = 6

COARSE_GRID = """
z: {start_m: -1, step_m: 0.3, count: 8}
y: {start_m: -4, step_m: 0.25, count: 32}
x: {start_m: 1, step_m: 0.2, count: 40}
"""
"""A dense grid that is small enough for 30 s of tensors to fit on any disk."""


def measure(workspace: Workspace) -> None:
    timer = CommandTimer(workspace)
    print(f"Bags of {SHORT_S} and {LONG_S} s, with two people and all four sensors:")
    _measure_recordings(timer)
    _measure_labelling(timer)
    print("Points of 1 and 10 minutes:")
    measure_point_recordings(timer)
    print(f"Datasets of {SCENES} and {LARGE * SCENES} scenes, for {STEPS} and {LARGE * STEPS} steps:")
    _measure_learning(timer)
    print("Calibration, with a quarter of the radar's loops:")
    _measure_calibration(timer)
    for command in ("--help", "rig rtpose", "doctor"):
        run = run_rtpose(*command.split(), check=False)
        print_row(f"{command}, which has no input", f"{run.seconds:.2f} s, {run.peak_mb:.0f} MB")
    shutil.rmtree(timer.folder)


def _measure_recordings(timer: CommandTimer) -> None:
    bag = timer.bag
    out = timer.out
    grid = timer.folder / "grid.yaml"
    grid.write_text(COARSE_GRID)

    print_growth("simulate", timer.workspace.simulation_cost(SHORT_S), timer.workspace.simulation_cost(LONG_S))
    timer.compare("info", lambda scale: ["info", bag(scale)])
    timer.compare("import", lambda scale: ["import", bag(scale), out / "bag"])
    timer.compare(
        "tensor, on a coarse grid", lambda scale: ["tensor", bag(scale), "--grid", grid, "--out", out / "tensors.npz"]
    )
    timer.compare("points", lambda scale: ["points", bag(scale), "--out", out / "points.csv"])
    timer.compare("infer to .jsonl", lambda scale: ["infer", bag(scale), "--out", out / "poses.jsonl"])
    timer.compare("infer to .mp4", lambda scale: ["infer", bag(scale), "--out", out / "poses.mp4"])
    timer.compare("evaluate", lambda scale: ["evaluate", bag(scale), "--model", "demo"])
    timer.compare("convert", lambda scale: ["convert", bag(scale), timer.folder / f"converted {scale}"])
    large_dataset = timer.folder / f"converted {LARGE}"
    stored_bytes = sum(file.stat().st_size for file in large_dataset.rglob("*") if file.is_file())
    print_row("  on disk", f"{stored_bytes / (RATE_HZ * LONG_S):,.0f} bytes a frame")
    timer.compare("export images", lambda scale: ["export", "images", bag(scale), out / "images"])


def _measure_labelling(timer: CommandTimer) -> None:
    def labels(scale: int) -> Path:
        return timer.folder / f"{scale}.jsonl"

    def annotate(scale: int) -> Arguments:
        source = SourceSpec(location=str(timer.bag(scale))).open()
        arguments = ["annotate", timer.bag(scale), "--out", labels(scale)]
        for side in SIDES:
            keypoints = write_keypoints(timer.out / f"{side}.json", source, load_rig(PAPER_RIG), side)
            arguments += [f"--{side}-keypoints", keypoints]
        return arguments

    def review(scale: int) -> Run:
        started_s = time.perf_counter()
        with reviewing(timer.bag(scale), "--labels", str(labels(scale))) as process:
            address = announced(process)
            return Run(time.perf_counter() - started_s, peak_mb(process), printed=address)

    timer.compare("annotate, from keypoint files", annotate)
    print_growth("review, until it serves", review(SMALL), review(LARGE))


def _measure_learning(timer: CommandTimer) -> None:
    out = timer.out

    def dataset(scale: int) -> Path:
        return timer.folder / f"scenes {scale}"

    scene = ["--seconds", 0.2, "--seed", timer.workspace.seed]
    timer.compare("convert sim", lambda scale: ["convert", "sim", dataset(scale), "--scenes", scale * SCENES, *scene])
    training = timer.compare(
        "train", lambda scale: ["train", dataset(scale), "--steps", scale * STEPS, "--out", out / "run"]
    )
    print_row("  waiting for data", re.findall(r"waited for data (\S+)", training.printed)[0])
    timer.compare("evaluate a dataset", lambda scale: ["evaluate", dataset(scale), "--model", "demo"])
    one_preset = ["--preset", "realtime", "--out", out / "tables"]
    timer.compare(
        "benchmark, one preset", lambda scale: ["benchmark", dataset(scale), "--steps", scale * STEPS, *one_preset]
    )

    def pretrain(scale: int) -> Arguments:
        recipe = out / "recipe.yaml"
        recipe.write_text(f"steps: {scale * STEPS}")
        return ["pretrain", recipe, "--out", out / "run"]

    timer.compare("pretrain, on simulated people alone", pretrain)

    models = {SMALL: "demo", LARGE: timer.folder / "mm-pose"}
    run_rtpose("train", dataset(SMALL), "--preset", "mm-pose", "--steps", 1, "--out", models[LARGE])
    timer.compare(
        "export onnx: demo, and mm-pose with ten times the weights",
        lambda scale: ["export", "onnx", models[scale], "--out", out / "model.onnx"],
    )


def _measure_calibration(timer: CommandTimer) -> None:
    seed = timer.workspace.seed
    fields = load_rig(PAPER_RIG).model_dump()
    fields["radar"]["chirp"]["loops"] //= 4
    rig = Rig(**fields)
    rig_file = timer.folder / "rig.yaml"
    rig_file.write_text(rig_text(PAPER_RIG, rig))
    rig_options = ["--rig", rig_file, "--out", timer.out / "rig.yaml"]

    def channels(scale: int) -> Arguments:
        bag = rigs.reflector_bag(timer.out / "bag", rig, seed, places=1, frames_each=scale * REFLECTOR_FRAMES)
        return ["calibrate", "channels", bag, *rig_options]

    def lidar(scale: int) -> Arguments:
        bag = rigs.reflector_bag(timer.out / "bag", rig, seed, frames_each=scale * FRAMES_AT_A_PLACE)
        return ["calibrate", "lidar", bag, "--target", "reflector", *rig_options]

    def clock(scale: int) -> Arguments:
        bag = rigs.walk_bag(timer.out / "bag", rig, seed, scale * WALK_S)
        source = SourceSpec(location=str(bag)).open()
        messages = rigs.other_sensors(source, range(len(source)), 0.0, "livox_ros_driver2")
        other_bag = write_vendor_bag(timer.out / "others", messages)
        return ["calibrate", "clock", bag, "--with", other_bag, *rig_options]

    def camera(scale: int) -> Arguments:
        bag = rigs.checkerboard_bag(timer.out / "bag", rig, seed, scale * BOARD_POSES)
        return ["calibrate", "camera", bag, "--board", "8x6", "--square", rigs.BOARD.square_m, *rig_options]

    timer.compare(f"calibrate channels, {REFLECTOR_FRAMES} frames and more", channels)
    timer.compare(f"calibrate lidar, 8 reflector places of {FRAMES_AT_A_PLACE} frames and more", lidar)
    timer.compare(f"calibrate clock, {WALK_S} s and more", clock)
    timer.compare(f"calibrate camera, {BOARD_POSES} poses and more", camera)
