"""The commands on a radar's own points, in each format, for a minute of them and for ten."""

import time
from itertools import cycle, islice
from pathlib import Path

from bench.measuring import print_row, run_rtpose
from bench.speed.scaling import LARGE, SMALL, Arguments, CommandTimer
from bench.workspace import RATE_HZ
from rtpose import api
from support import robot_bags
from support.serial_boards import demo_packets, demo_profile

SMALL_FRAMES = 60 * RATE_HZ
POINTS_A_FRAME = 50
"""About as many as a single-chip board finds."""
ODOMETRY_PERIOD_NS = 50_000_000
FORMATS = {"points.dat": "a .dat file", "points.csv": "a CSV file", "robot": "a robot's bag", "bag": "our own bag"}
"""Each recording's name in its folder, and what it is."""


def measure_point_recordings(timer: CommandTimer) -> None:
    height = ["--height", timer.workspace.source.info.radar.mount.xyz_m[2]]
    out = timer.out

    def path(scale: int, name: str) -> Path:
        return timer.folder / f"points {scale}" / name

    def compare_info(what: str, name: str) -> None:
        timer.compare(f"info, on {what}", lambda scale: ["info", path(scale, name)])

    def compare_infer(what: str, name: str, *options: object) -> None:
        timer.compare(what, lambda scale: ["infer", path(scale, "robot"), "--out", path(scale, name), *options])

    def to_csv(scale: int) -> Arguments:
        return ["points", path(scale, "points.dat"), "--out", path(scale, "points.csv")]

    for scale in (SMALL, LARGE):
        _write_recordings(timer, path(scale, ""), scale * SMALL_FRAMES)
    timer.compare("points, from .dat to CSV", to_csv)
    timer.compare("import, from CSV", lambda scale: ["import", path(scale, "points.csv"), path(scale, "bag"), *height])
    for name, what in FORMATS.items():
        compare_info(what, name)
        _print_python_reading(path(LARGE, name))

    compare_infer("infer, on a robot's bag", "poses.jsonl")
    on_the_robot = ["--target-frame", "odom", "--odometry-topic", robot_bags.ODOMETRY.name]
    compare_infer("  in odom, with odometry, to a bag of the people topics", "people.mcap", *on_the_robot)

    for scale in (SMALL, LARGE):  # The estimates stand in for labels.
        run_rtpose("infer", path(scale, "points.csv"), "--out", path(scale, "estimates.jsonl"), *height)
        path(scale, "estimates.jsonl").rename(path(scale, "points.labels.jsonl"))
    timer.compare("convert, from CSV", lambda scale: ["convert", path(scale, "points.csv"), out / "dataset", *height])


def _write_recordings(timer: CommandTimer, folder: Path, frames: int) -> None:
    """The strongest points of the short bag, over and over: as a board sends them, and as a robot records them."""
    source = timer.workspace.source
    one_lap = [points.table[:POINTS_A_FRAME] for points in api.points(source)]
    tables = list(islice(cycle(one_lap), frames))
    folder.mkdir()
    (folder / "points.dat").write_bytes(b"".join(demo_packets(tables)))
    (folder / "points.cfg").write_text(demo_profile())
    odometry_stamps_ns = range(robot_bags.stamp_ns(-1), robot_bags.stamp_ns(frames), ODOMETRY_PERIOD_NS)
    odometry = [robot_bags.odometry_sample(stamp_ns) for stamp_ns in odometry_stamps_ns]
    robot_bags.write_robot_bag(folder / "robot", tables, source.info.radar.mount, odometry=odometry)


def _print_python_reading(path: Path) -> None:
    started_s = time.perf_counter()
    frames = sum(1 for _ in api.points(api.open_source(path)))
    frame_ms = 1e3 * (time.perf_counter() - started_s) / frames
    print_row("  open_source and points, from Python", f"{frame_ms:.3f} ms a frame")
