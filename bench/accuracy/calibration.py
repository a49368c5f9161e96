"""How well calibration finds errors that it was not told of. All of it is simulated."""

import shutil
from pathlib import Path

import numpy as np

from bench.workspace import Workspace
from rtpose.workflows.join import joined
from rtpose_core.rig.rig import PAPER_RIG, Cameras, Rig, load_rig
from rtpose_core.rig.rig_text import rig_text
from support import rigs
from support.measuring import command, row
from support.vendors import write_vendor_bag

RIGS, WALKS = 3, 6
LONG_S, DRIFT = 600, 60e-6
DISTORTION = (-0.25, 0.08, 0.001, -0.002, 0.0)


def hidden_errors(space: Workspace) -> None:
    paper = load_rig(PAPER_RIG)
    lenses = {side: c.model_copy(update={"distortion": DISTORTION}) for side, c in paper.cameras.by_side().items()}
    nominal, folder = paper.model_copy(update={"cameras": Cameras(**lenses)}), space.folder / "calibration"
    for seed in range(space.seed, space.seed + RIGS):
        folder.mkdir()
        (folder / "rig.yaml").write_text(rig_text(PAPER_RIG, nominal))
        _poses(folder, rigs.knocked(nominal, np.random.default_rng(seed)), seed)
        shutil.rmtree(folder)
    _clock(space, paper)


def _poses(folder: Path, truth: Rig, seed: int) -> None:
    def calibrated(what: str, sensors: tuple[str, ...], against: str | None, *arguments: object) -> None:
        run = command("calibrate", *arguments, "--rig", folder / "rig.yaml", "--out", folder / "out.yaml", "--force")
        cm, degrees = np.max(
            [rigs.pose_errors(load_rig(folder / "out.yaml"), truth, s, against) for s in sensors], axis=0
        )
        row(f"rig {seed}: {what}", f"{cm:.1f} cm, {degrees:.2f}°, in {run.seconds:.0f} s")
        for line in run.printed.splitlines():
            if "elevation" in line:
                print(f"  {line}")

    walks = [rigs.walk_bag(folder / f"walk{index}", truth, WALKS * seed + index, 10) for index in range(WALKS)]
    calibrated("LiDAR, from 60 s of walking", ("lidar",), None, "lidar", *walks)
    reflector = rigs.reflector_bag(folder / "reflector", truth, seed)
    calibrated("LiDAR, from a reflector at 8 places", ("lidar",), None, "lidar", reflector, "--target", "reflector")
    board = rigs.checkerboard_bag(folder / "board", truth, seed), "--board", "8x6", "--square", rigs.BOARD.square_m
    calibrated("the worse camera, from a board in 12 poses", ("left", "right"), "lidar", "camera", *board)


def _clock(space: Workspace, paper: Rig) -> None:
    """Through Python, since ten minutes of this radar would take 75 GB."""
    assert paper.lidar
    rig = paper.model_copy(
        update={"cameras": Cameras(), "lidar": paper.lidar.model_copy(update={"points_per_s": 60_000})}
    )
    source = rigs.walk(rigs.knocked(rig, np.random.default_rng(space.seed)), space.seed, LONG_S)
    messages = rigs.other_sensors(source, range(len(source)), DRIFT, "livox_ros_driver2")
    found_ns = joined(source, write_vendor_bag(space.folder / "others", messages), rig).stamps_ns
    errors_ns = found_ns - rigs.EPOCH_NS - (source.stamps_ns - source.stamps_ns[0]) * (1 + DRIFT)
    row(f"clock, over {LONG_S} s at {1e6 * DRIFT:.0f} ppm", f"at worst {np.abs(errors_ns).max() / 1e6:.1f} ms off")
