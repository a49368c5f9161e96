"""The command `calibrate`, with one subcommand for each step."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from rtpose.cli import options
from rtpose_core.errors import InputError

app = Typer(
    help="Measure a rig. Each step reads a rig file, and writes a better one and a picture.", no_args_is_help=True
)

Rig = Annotated[str, Option(metavar="NAME|FILE", help="The rig so far, with places that are right to 30 cm and 5°.")]
Out = Annotated[Path, Option(help="The rig file to write. Its picture goes beside it, as .png.")]
Bags = Annotated[list[Path], Argument(metavar="BAG...", help="One recording, or one for each place.")]
BOARD_SIZE = re.compile(r"([3-9]|[1-9]\d)[xX]([3-9]|[1-9]\d)")


class Target(StrEnum):
    PERSON = "person"
    REFLECTOR = "reflector"


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"


@app.command()
def channels(
    source: options.Source,
    out: Out,
    rig: Rig = "rtpose",
    profile: options.Profile = None,
    distance: Annotated[
        float | None, Option(min=0.1, help="To the reflector's apex, in metres, to 1 cm. It corrects all ranges.")
    ] = None,
    force: options.Force = False,
) -> None:
    """The radar's channels, from a corner reflector straight ahead, at the radar's height."""
    from rtpose.workflows import calibrate
    from rtpose_core.rig.rig import load_rig
    from rtpose_driver.sources.opening import opened
    from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION

    spec = options.Radar(rig=rig, calibration=NO_CALIBRATION, profile=profile).spec(source)
    calibrate.check_outputs(out, force=force, inputs=spec.inputs())
    outcome = calibrate.channels(opened(spec), load_rig(rig), distance)
    calibrate.write_outcome(outcome, rig, out)


@app.command()
@options.with_radar
def lidar(
    bags: Bags,
    rig: Rig,
    out: Out,
    radar: options.Radar,
    target: Annotated[
        Target, Option(help="One person who walks about, or a reflector at several places.")
    ] = Target.PERSON,
    force: options.Force = False,
) -> None:
    """The LiDAR's place, against the radar."""
    from rtpose.workflows import calibrate
    from rtpose_driver.sources.opening import opened

    specs = [radar.spec(bag) for bag in bags]
    calibrate.check_outputs(out, force=force, inputs=[path for spec in specs for path in spec.inputs()])
    sources = [opened(spec) for spec in specs]
    mounted = calibrate.mounted_rig(rig, specs[0], sources[0])
    outcome = calibrate.lidar(sources, mounted, with_reflector=target == Target.REFLECTOR)
    calibrate.write_outcome(outcome, rig, out)


@app.command()
@options.with_radar
def camera(
    bags: Bags,
    rig: Rig,
    out: Out,
    radar: options.Radar,
    board: Annotated[str, Option(metavar="8x6", help="The checkerboard's inner corners.")],
    square: Annotated[float, Option(min=0.005, max=1, help="The side of a square, in metres.")],
    side: Annotated[Side | None, Option(help="Default: each camera in the bag.")] = None,
    lens: Annotated[
        Path | None, Option(help="ROS camera YAML. Default: the bag's camera_info, else the rig's.")
    ] = None,
    force: options.Force = False,
) -> None:
    """The cameras' places, against the LiDAR, from a checkerboard."""
    from rtpose.workflows import calibrate
    from rtpose_core.rig.lens import read_ros_lens
    from rtpose_dataset.calibration.checkerboard import Checkerboard

    size = BOARD_SIZE.fullmatch(board)
    if size is None:
        raise InputError(f"--board {board} must count the inner corners, 3 to 99 each way, as in 8x6")
    spec = radar.spec(bags[0])
    calibrate.check_outputs(out, force=force, inputs=[*bags, *spec.inputs(), lens])
    checkerboard = Checkerboard(columns=int(size[1]), rows=int(size[2]), square_m=square)
    given_lens = read_ros_lens(lens) if lens else None
    only_side = side.value if side else None
    outcome = calibrate.cameras(bags, calibrate.mounted_rig(rig, spec), checkerboard, only_side, given_lens)
    calibrate.write_outcome(outcome, rig, out)


@app.command()
@options.with_radar
def clock(
    source: options.Source,
    rig: Rig,
    out: Out,
    radar: options.Radar,
    other: options.OtherBag = None,
    force: options.Force = False,
) -> None:
    """Each sensor's offset from the radar's clock, and its drift, from someone who walks to and fro."""
    from rtpose.workflows import calibrate
    from rtpose_driver.sources.opening import opened

    spec = radar.spec(source)
    calibrate.check_outputs(out, force=force, inputs=[*spec.inputs(), other])
    recording = opened(spec)
    outcome = calibrate.clocks(recording, calibrate.mounted_rig(rig, spec, recording), other)
    calibrate.write_outcome(outcome, rig, out)
