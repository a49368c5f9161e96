"""The rows, by the names that choose them."""

from collections.abc import Callable, Iterable
from pathlib import Path

from bench.accuracy.real import clutter, mars, simulated, walkers
from bench.accuracy.real.report import print_simulated
from bench.accuracy.real.scenes import Scenes
from bench.accuracy.real.simulated import EmptyRow, PeopleRow
from bench.accuracy.real.trial import Trial
from bench.skipping import SkippedError
from bench.workspace import DATA, Workspace
from rtpose_core.errors import InputError
from rtpose_inference.models.card import GENERAL

NEEDED_FOLDERS = ("MARS", "mocap", "points", "serial")

ROWS: dict[str, Callable[[Trial], None]] = {
    "mars": mars.measure,
    "walkers": walkers.measure_alone,
    "passing": walkers.measure_passing,
    "clutter": clutter.measure,
    "paper": PeopleRow("on the paper's mount", Scenes.paper_mount, 7).measure,
    "wall": PeopleRow("2.1 m high and tilted 18 degrees", Scenes.on_a_wall, 8).measure,
    "chirp": PeopleRow("with TI's chirp, 0.6 m high", Scenes.another_chirp, 9).measure,
    "near": PeopleRow("someone 1.3 m away", Scenes.near, 10, least_recall=0.9).measure,
    "far": PeopleRow("someone 9 m away", Scenes.far, 10, least_recall=0.9).measure,
    "child": PeopleRow("a child", Scenes.child, 10, least_recall=0.9).measure,
    "barely": PeopleRow("someone who barely moves", Scenes.barely_moving, 13, least_recall=0.9).measure,
    "lying": PeopleRow("someone who lies", Scenes.lying, 25, least_recall=0.9).measure,
    "fan": EmptyRow("a fan", Scenes.fan).measure,
    "curtain": EmptyRow("a curtain", Scenes.curtain).measure,
    "own": simulated.measure_against_demo,
    "iwr6843": simulated.measure_single_chip,
    "stopping": simulated.measure_stopping,
    "driving": simulated.measure_driving,
    "driving-empty": simulated.measure_driving_alone,
}


def measure(workspace: Workspace) -> None:
    measure_rows(GENERAL, ROWS, workspace.folder)


def measure_rows(model: str, names: Iterable[str], folder: Path) -> None:
    missing = [name for name in NEEDED_FOLDERS if not (DATA / name).is_dir()]
    if missing:
        raise SkippedError(f"it needs the public recordings in {DATA}, which lacks {', '.join(missing)}")
    trial = Trial(model, folder)
    for name in names:
        try:
            ROWS[name](trial)
        except InputError as error:
            print(f"  MISSED, refused: {error}")
    if trial.simulated.tallies:
        print_simulated("all the people above before another simulator's cascade, but those who stop")
        trial.simulated.print_uncertainty()
