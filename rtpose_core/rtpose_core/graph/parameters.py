"""The parameters of the live graph. Every node reads the same file, and takes the ones that it needs."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import CROP, REALTIME, ROOM, Grid
from rtpose_core.rig.radar import AnyRadar, Radar
from rtpose_core.rig.transforms import BASE_FRAME, CAMERA_FRAMES, LIDAR_FRAME, RADAR_FRAME
from rtpose_core.schema import Frozen, validated

NotGiven = Literal[""]
"""For numbers of which 0 is a value like any other."""


class Parameters(Frozen):
    """ROS parameters cannot be null, so an empty string or a zero means that none is given."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    source: str = Field(default="sim", description="sim, a recording, dca1000://ADDRESS, serial://PORT or topic://NAME")
    rig: str = Field(default="", description="A built-in rig's name, or a rig file")
    calibration: str = Field(default="", description="A TI calibration .mat file, or none; default: the rig file's")
    follow: bool = Field(default=False, description="Read a cascade capture while the board is still writing it")
    profile: str = Field(default="", description="The board's .cfg or *.mmwave.json")
    serial_port: str = Field(
        default="", description="For dca1000:// and serial://, the port to send that .cfg to and start the radar"
    )
    height: float | NotGiven = Field(default="", description="The radar's metres above the floor")
    tilt: float | NotGiven = Field(default="", description="The degrees that the radar looks down")
    points_topic: str = Field(default="", description="The radar's topic, in a bag that has several")
    seconds: float = Field(default=10.0, description="The length of the simulated scene, which then loops")
    people: int = Field(default=1, description="Simulated people")
    action: str = Field(default="", description="What simulated people do; several are separated by commas")
    motion: str = Field(default="", description="A BVH file or joint arrays for simulated people")
    seed: int = Field(default=0, description="Chooses the simulated scene")

    rate: float = Field(default=1.0, gt=0, description="Playback speed")
    loop: bool = Field(default=False, description="Start again at the end. The simulator always does")
    start: float = Field(default=0.0, ge=0, description="Seconds to skip at the start of the source")
    duration: float = Field(default=0.0, ge=0, description="Wall seconds from the first frame to the end of the run")
    publish_clock: bool = Field(default=False, description="Publish the frames' time on /clock")
    wait_for_subscribers: int = Field(
        default=0, ge=0, description="Start once the radar's frames, stamps and tensors have this many"
    )
    wait_for_nodes: str = Field(default="", description="Start once these listen. Launch and bringup add their own")

    grid: str = Field(default="", description="full, crop, upstream, realtime, room or a file; default: the model's")
    model: str = Field(default="", description="A model file, or demo; default: demo for simulated data only")
    threshold: Annotated[float, Field(ge=0, le=1)] | NotGiven = Field(
        default="", description="The score that makes a person, from 0 to 1; default: the model's"
    )
    device: str = Field(default="auto", description="For networks and dense tensors: auto, cpu, cuda or cuda:N")

    nodes: str = Field(default="", description="This host's share of the graph, such as tensor,pose; default: all")

    overlay: bool = Field(default=False, description="Draw the skeletons on both camera images")
    view: bool = Field(default=False, description="Serve the scene to a browser on this machine")
    view_port: int = Field(
        default=8080, ge=0, le=65_535, description="Its port; the default gives way to the next free one, and 0 is any"
    )
    record: str = Field(default="", description="A bag to record sensors, info, TF and labels into")
    report: str = Field(default="", description="A JSON file for the run's rate, drops and latency")
    force: bool = Field(default=False, description="Replace the recording and the report if they exist")

    publish_tf: bool = Field(default=True, description="Publish the rig's frames on /tf_static")
    base_frame: str = Field(default=BASE_FRAME, min_length=1, description="The frame on the floor under the radar")
    radar_frame: str = Field(default=RADAR_FRAME, min_length=1, description="The frame of all radar outputs")
    lidar_frame: str = Field(default=LIDAR_FRAME, min_length=1, description="The LiDAR's frame")
    left_camera_frame: str = Field(default=CAMERA_FRAMES["left"], min_length=1, description="Its optical frame")
    right_camera_frame: str = Field(default=CAMERA_FRAMES["right"], min_length=1, description="Its optical frame")

    @field_validator("height", "tilt", "threshold", mode="wrap")
    @classmethod
    def _is_a_number(cls, value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        """Pydantic would complain twice, once for the number and once for the empty text."""
        try:
            return handler(value)
        except ValidationError as error:
            raise ValueError(error.errors()[0]["msg"]) from None

    @property
    def given_threshold(self) -> float | None:
        return given(self.threshold)

    def frame_id(self, default: str) -> str:
        """The name that the user wants for a frame. Frames that a bag already names otherwise keep their names."""
        chosen = {
            field.default: getattr(self, name) for name, field in Parameters.model_fields.items() if name in FRAME_IDS
        }
        return chosen.get(default, default)


def given(number: float | NotGiven) -> float | None:
    return None if number == "" else number


def default_grid(radar: AnyRadar) -> Grid:
    """For a graph with no model and no grid parameter. Points are levelled only if the radar's height is known."""
    if isinstance(radar, Radar):
        return CROP
    return ROOM if radar.height_known else REALTIME


def own_parameters(values: Mapping[str, Any]) -> Parameters:
    """Ours, checked, from among those that ROS itself reads."""
    return validated(Parameters, {k: v for k, v in values.items() if not k.startswith(ROS_PARAMETERS)}, "parameters")


def node_names(text: str, known: Collection[str], parameter: str) -> set[str]:
    named = set(text.replace(",", " ").split())
    if unknown := named - set(known):
        raise InputError(f"{parameter} names {min(unknown)}, which is not among {', '.join(known)}")
    return named


ROS_PARAMETERS = ("use_sim_time", "qos_overrides.", "start_type_description_service")
SCENE = ("seconds", "people", "action", "motion", "seed")
SOURCE = ("source", "rig", "calibration", "follow", "profile", "serial_port", "height", "tilt", "points_topic", *SCENE)
PLAYBACK = ("rate", "loop", "start", "duration", "publish_clock", "wait_for_subscribers", "wait_for_nodes")
FRAME_IDS = ("base_frame", "radar_frame", "lidar_frame", "left_camera_frame", "right_camera_frame")
