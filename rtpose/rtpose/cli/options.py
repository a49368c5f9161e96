"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
Model = Annotated[str | None, Option(help="A model file, or demo. Simulated data gets demo by default.")]
Threshold = Annotated[
    float | None, Option(metavar="SCORE", help="The least score of a person, from 0 to 1. Default: the model's.")
]
Device = Annotated[str, Option(help=DEVICE_HELP)]
Force = Annotated[bool, Option("--force", help="Replace the output if it exists.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Bag = Annotated[str, Argument(metavar="BAG", help="A recording with LiDAR and cameras.")]
Size = Annotated[
    str | None, Option(help="Of baselines and ablations: realtime or paper. Default: the dataset's, or realtime.")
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
        help="walk, walk-wave, walk-sit, wave, lift-leg, random-pose, exercise or still; repeatable.",
        rich_help_panel=SCENE,
    ),
]
Motions = Annotated[
    list[Path] | None,
    Option("--motion", help="A BVH file, or .npy or .npz joint arrays; repeat it to mix.", rich_help_panel=SCENE),
]
Seed = Annotated[int | None, Option(help="Chooses room, bodies and motion. Default: 0.", rich_help_panel=SCENE)]

Scene = dict[str, Any]
SCENE_OPTIONS = {"seconds": Seconds, "people": People, "actions": Actions, "motions": Motions, "seed": Seed}
RADAR_OPTIONS = {
    "rig": Rig,
    "calibration": Calibration,
    "profile": Profile,
    "height": Height,
    "tilt": Tilt,
    "points_topic": PointsTopic,
}

Command = Callable[..., None]


@dataclass(frozen=True)
class Radar:
    """What the options say about the radar, for every command that reads a source."""

    rig: str | None = None
    calibration: str | None = None
    profile: str | None = None
    height: float | None = None
    tilt: float | None = None
    points_topic: str | None = None

    def spec(self, location: str | Path | None, **scene: Any) -> "SourceSpec":
        """With no location it is the simulator, whatever files there are."""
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
    """Offers a command's `scene` parameter as the scene options."""
    return _with_group(command, "scene", SCENE_OPTIONS, dict)


def with_radar(command: Command) -> Command:
    """Offers a command's `radar` parameter as --rig, --calibration, --profile, --height, --tilt and --points-topic."""
    return _with_group(command, "radar", RADAR_OPTIONS, Radar)


def _with_group(command: Command, parameter: str, group: dict[str, Any], gathered: Callable[..., Any]) -> Command:
    """Typer has no groups of options. A command that declares one of them itself gets its value too."""
    own = {name: one for name, one in inspect.signature(command).parameters.items() if name != parameter}

    @wraps(command)
    def gathering(**values: Any) -> None:
        values[parameter] = gathered(**{name: values[name] for name in group})
        command(**{name: values[name] for name in (parameter, *own)})

    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in group.items()
        if name not in own
    ]
    gathering.__signature__ = inspect.Signature([*own.values(), *shared])  # type: ignore[attr-defined]
    return gathering


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
