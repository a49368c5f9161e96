"""The arguments and options that several commands share.

Each is a type that a command gives to one of its parameters, as in `force: options.Force = False`.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict, TypeVar, Unpack

from typer import Argument, Option

if TYPE_CHECKING:
    from rtpose_driver.sources.opening import SourceSpec

SOURCE_HELP = (
    "sim, a bag, a TI capture folder, a DCA1000 .bin file, a sequence of the RT-Pose download, "
    "or points: a .csv file, a TI .dat file or a radar_dataN.mat of MARS."
)
DEVICE_HELP = "For networks and dense tensors: auto, cpu, cuda or cuda:N."
RADAR = "The radar"
SCENE = "The scene, when the source is sim"
"""The titles of two panels in the help."""

Source = Annotated[str, Argument(metavar="SOURCE", help=SOURCE_HELP)]
Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Labelled sources, datasets, the RT-Pose download or a clone of MARS.")
]
Rig = Annotated[
    str | None,
    Option(metavar="NAME|FILE", help="A rig file, or a built-in rig: rtpose is the paper's.", rich_help_panel=RADAR),
]
Calibration = Annotated[
    str | None,
    Option(
        metavar="FILE|none",
        help="The board's calibration, as TI's .mat file. Default: the rig file's.",
        rich_help_panel=RADAR,
    ),
]
Profile = Annotated[
    str | None, Option(metavar="FILE", help="The board's .cfg, or mmWave Studio's export.", rich_help_panel=RADAR)
]
Height = Annotated[
    float | None,
    Option(metavar="METRES", help="Above the floor. It replaces the rig's or the profile's.", rich_help_panel=RADAR),
]
Tilt = Annotated[
    float | None,
    Option(metavar="DEGREES", help="How far it looks down. It replaces them likewise.", rich_help_panel=RADAR),
]
PointsTopic = Annotated[
    str | None, Option(metavar="TOPIC", help="Its points, in a bag that has several clouds.", rich_help_panel=RADAR)
]
OtherBag = Annotated[
    Path | None,
    Option("--with", metavar="OTHER_BAG", help="The LiDAR and cameras, recorded beside it on another clock."),
]
Model = Annotated[str | None, Option(help="A model file, general or demo. Default: general.")]
Threshold = Annotated[
    float | None, Option(metavar="SCORE", help="The least score of a person, from 0 to 1. Default: the model's.")
]
TargetFrame = Annotated[
    str | None,
    Option(metavar="FRAME", help="Give people in this frame: base_link, or odom or map from TF. Default: the radar's."),
]
OdometryTopic = Annotated[
    str | None,
    Option(
        metavar="TOPIC", help="The robot's nav_msgs/Odometry, such as /odom. It helps general while the radar moves."
    ),
]
Device = Annotated[str, Option(help=DEVICE_HELP)]
Force = Annotated[bool, Option("--force", help="Replace the output if it exists.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Bag = Annotated[str, Argument(metavar="BAG", help="A recording with LiDAR and cameras.")]
Size = Annotated[
    str | None, Option(help="Of baselines and ablations: memory, realtime or paper. Default: what suits the data.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, such as tcp://HOST:8786. Default: this machine.")
]

Seconds = Annotated[float | None, Option(help="Its length. Default: 10.", rich_help_panel=SCENE)]
People = Annotated[int | None, Option(help="0 to 4. Default: 1.", rich_help_panel=SCENE)]
Actions = Annotated[
    list[str] | None,
    Option(
        "--action",
        help=(
            "walk, walk-wave, walk-sit, wave, lift-leg, random-pose, exercise, still, sit, sit-still, stand-still, "
            "bend, fall, lie, walk-stop, workout or pace; repeatable."
        ),
        rich_help_panel=SCENE,
    ),
]
Motions = Annotated[
    list[Path] | None,
    Option("--motion", help="A BVH file, or .npy or .npz joint arrays; repeat it to mix.", rich_help_panel=SCENE),
]
Things = Annotated[
    list[str] | None,
    Option(
        "--thing",
        help="Adds a fan, desk-fan, ceiling-fan, curtain, door, cat, dog or vacuum; repeatable.",
        rich_help_panel=SCENE,
    ),
]
Distance = Annotated[
    str | None,
    Option(
        "--distance",
        metavar="METRES",
        help="From the radar to the people: a number or a range, within 0.7-10. Default: 2-8.",
        rich_help_panel=SCENE,
    ),
]
Stature = Annotated[
    str | None,
    Option(
        "--stature",
        metavar="METRES",
        help="How tall they are: a number or a range, within 1-2. Default: adults.",
        rich_help_panel=SCENE,
    ),
]
Drive = Annotated[
    str | None,
    Option(
        "--drive",
        metavar="FORWARD,LEFT,TURN",
        help="The rig drives to and fro at these m/s and rad/s, such as 0.5,0,0.2. Default: it stands.",
        rich_help_panel=SCENE,
    ),
]
Seed = Annotated[int | None, Option(help="Chooses room, bodies and motion. Default: 0.", rich_help_panel=SCENE)]

Command = Callable[..., None]
Value = TypeVar("Value")


class Scene(TypedDict, total=False):
    """The options that describe a simulated scene. A command gets them through `with_scene`."""

    seconds: Seconds
    people: People
    actions: Actions
    motions: Motions
    things: Things
    distance_m: Distance
    stature_m: Stature
    drive: Drive
    seed: Seed


@dataclass(frozen=True)
class Radar:
    """The options that describe the radar. Every command that reads a source gets them through `with_radar`."""

    rig: Rig = None
    calibration: Calibration = None
    profile: Profile = None
    height: Height = None
    tilt: Tilt = None
    points_topic: PointsTopic = None

    def spec(self, location: str | Path | None, **scene: Unpack[Scene]) -> "SourceSpec":
        """The source at this location, with this radar. None means the simulator, even if a file is named sim."""
        from rtpose_driver.sources.opening import SourceSpec

        return SourceSpec.of(
            location,
            self.rig,
            self.calibration,
            profile=self.profile,
            height_m=self.height,
            tilt_deg=self.tilt,
            points_topic=self.points_topic,
            **scene,
        )


def with_scene(command: Command) -> Command:
    """Shows a command's `scene` parameter to the user as one option for each field of `Scene`."""
    return _with_option_group(command, "scene", Scene)


def with_radar(command: Command) -> Command:
    """Shows a command's `radar` parameter to the user as one option for each field of `Radar`."""
    return _with_option_group(command, "radar", Radar)


def _with_option_group(command: Command, group_parameter: str, group: type) -> Command:
    """Typer has no groups of options, and reads a command's options from its signature.

    So this returns a function whose signature lists the group's fields in place of `group_parameter`. That function
    packs their values into the group, and calls the command. If the command has a parameter of its own with the name
    of a field, that declares the option, and both get its value.
    """
    fields = inspect.get_annotations(group)
    own_parameters = dict(inspect.signature(command).parameters)
    del own_parameters[group_parameter]

    @wraps(command)
    def call_with_group(**values: object) -> None:
        arguments = {name: values[name] for name in own_parameters}
        arguments[group_parameter] = group(**{name: values[name] for name in fields})
        command(**arguments)

    added_parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in fields.items()
        if name not in own_parameters
    ]
    signature = inspect.Signature([*own_parameters.values(), *added_parameters])
    call_with_group.__signature__ = signature  # type: ignore[attr-defined]
    return call_with_group


def given(**values: Value | None) -> dict[str, Value]:
    """The options that the user gave: those that are not None."""
    return {name: value for name, value in values.items() if value is not None}
