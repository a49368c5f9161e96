"""How well calibration finds errors that it was not told of. All of it is simulated."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.measuring import print_row, run_rtpose
from bench.workspace import Workspace
from rtpose.workflows.join import joined
from rtpose_core.rig.rig import PAPER_RIG, Cameras, Rig, load_rig
from rtpose_core.rig.rig_text import rig_text
from support import rigs
from support.vendors import write_vendor_bag

RIGS = 3
WALKS = 6
WALK_S = 10
DISTORTION = (-0.25, 0.08, 0.001, -0.002, 0.0)
CLOCK_RECORDING_S = 600
CLOCK_DRIFT = 60e-6


def measure(workspace: Workspace) -> None:
    paper_rig = load_rig(PAPER_RIG)
    nominal_rig = _with_distorting_lenses(paper_rig)
    folder = workspace.folder / "calibration"
    for seed in range(workspace.seed, workspace.seed + RIGS):
        folder.mkdir()
        _measure_sensor_poses(folder, nominal_rig, seed)
        shutil.rmtree(folder)
    _measure_clock(workspace, paper_rig)


def _with_distorting_lenses(rig: Rig) -> Rig:
    cameras = {
        side: camera.model_copy(update={"distortion": DISTORTION}) for side, camera in rig.cameras.by_side().items()
    }
    return rig.model_copy(update={"cameras": Cameras(**cameras)})


def _measure_sensor_poses(folder: Path, nominal_rig: Rig, seed: int) -> None:
    """Records with a rig whose sensors have been moved, and calibrates from the file of the nominal rig."""
    true_rig = rigs.knocked(nominal_rig, np.random.default_rng(seed))
    nominal_file = folder / "rig.yaml"
    nominal_file.write_text(rig_text(PAPER_RIG, nominal_rig))
    found_file = folder / "out.yaml"

    def calibrate(what: str, arguments: Sequence[object], sensors: Sequence[str], against: str | None = None) -> None:
        run = run_rtpose("calibrate", *arguments, "--rig", nominal_file, "--out", found_file, "--force")
        errors = [rigs.pose_errors(load_rig(found_file), true_rig, sensor, against) for sensor in sensors]
        worst_cm, worst_deg = np.max(errors, axis=0)
        print_row(f"rig {seed}: {what}", f"{worst_cm:.1f} cm, {worst_deg:.2f}°, in {run.seconds:.0f} s")
        for line in run.printed.splitlines():
            if "elevation" in line:
                print(f"  {line}")

    walks = [rigs.walk_bag(folder / f"walk{index}", true_rig, WALKS * seed + index, WALK_S) for index in range(WALKS)]
    calibrate(f"LiDAR, from {WALKS * WALK_S} s of walking", ["lidar", *walks], sensors=["lidar"])
    reflector = rigs.reflector_bag(folder / "reflector", true_rig, seed)
    calibrate("LiDAR, from a reflector at 8 places", ["lidar", reflector, "--target", "reflector"], sensors=["lidar"])
    board = rigs.checkerboard_bag(folder / "board", true_rig, seed)
    calibrate(
        "the worse camera, from a board in 12 poses",
        ["camera", board, "--board", "8x6", "--square", rigs.BOARD.square_m],
        sensors=["left", "right"],
        against="lidar",
    )


def _measure_clock(workspace: Workspace, paper_rig: Rig) -> None:
    """This goes through Python and not the command, since a bag of ten minutes of this radar would take 75 GB."""
    assert paper_rig.lidar
    sparse_lidar = paper_rig.lidar.model_copy(update={"points_per_s": 60_000})
    nominal_rig = paper_rig.model_copy(update={"cameras": Cameras(), "lidar": sparse_lidar})
    true_rig = rigs.knocked(nominal_rig, np.random.default_rng(workspace.seed))
    source = rigs.walk(true_rig, workspace.seed, CLOCK_RECORDING_S)
    messages = rigs.other_sensors(source, range(len(source)), CLOCK_DRIFT, "livox_ros_driver2")
    other_bag = write_vendor_bag(workspace.folder / "others", messages)

    found_elapsed_ns = joined(source, other_bag, nominal_rig).stamps_ns - rigs.EPOCH_NS
    true_elapsed_ns = (source.stamps_ns - source.stamps_ns[0]) * (1 + CLOCK_DRIFT)
    worst_ms = np.abs(found_elapsed_ns - true_elapsed_ns).max() / 1e6
    print_row(f"clock, over {CLOCK_RECORDING_S} s at {1e6 * CLOCK_DRIFT:.0f} ppm", f"at worst {worst_ms:.1f} ms off")
