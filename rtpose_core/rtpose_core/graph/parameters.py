"""The parameters of each node.

All nodes may be given the same file, and each takes the parameters of its own class from it. The classes stand
together here so that any node can tell another node's parameter from a misspelt one.

ROS parameters cannot be null, so an empty string or a zero means that none is given.

To add a parameter, give it a field here and a line in launch/parameters.yaml. It is then a launch argument too.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic.fields import FieldInfo

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.rig.transforms import BASE_FRAME, CAMERA_FRAMES, LIDAR_FRAME, RADAR_FRAME
from rtpose_core.schema import Frozen, validated

DEFAULT_VIEW_PORT = 8080
ROS_PARAMETERS = ("use_sim_time", "qos_overrides.", "start_type_description_service")
"""How the names of ROS's own parameters start."""

ParameterValue = bool | int | float | str
ParameterValues = Mapping[str, ParameterValue]
"""The parameters of any number of nodes, by name, before they are checked."""


def _with_first_error_only(value: object, handler: ValidatorFunctionWrapHandler) -> object:
    """Pydantic would complain twice: that the value is no such number, and that it is not the empty string."""
    try:
        return handler(value)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"]) from None


def _full_odometry_name(name: str) -> str:
    if not name:
        return ""
    full_name = topics.odometry(name).name
    if not re.fullmatch(r"(/[A-Za-z_][A-Za-z0-9_]*)+", full_name):
        raise ValueError(f"{name} is not a topic's name, such as /odom")
    return full_name


NotGiven = Literal[""]
Score = Annotated[float, Field(ge=0, le=1)]
OptionalNumber = Annotated[float | NotGiven, WrapValidator(_with_first_error_only)]
OptionalScore = Annotated[Score | NotGiven, WrapValidator(_with_first_error_only)]

FrameName = Annotated[str, AfterValidator(lambda name: name.lstrip("/"))]
"""ROS 1 allowed a leading slash, which means nothing."""

# More than one node reads each of these.
Device = Annotated[str, Field(description="For networks and dense tensors: auto, cpu, cuda or cuda:N")]
Record = Annotated[str, Field(description="A bag to record sensors, info, TF and labels into")]
Force = Annotated[bool, Field(description="Replace the recording and the report if they exist")]
PublishTf = Annotated[
    bool, Field(description="Publish the rig's frames, and a bag's TF. False if the robot's own TF places the radar")
]
TargetFrame = Annotated[
    FrameName, Field(description="The frame of the people topics, such as base_link, odom or map; default: the radar's")
]

OdometryTopic = Annotated[
    str,
    AfterValidator(_full_odometry_name),
    Field(description="The robot's nav_msgs/Odometry, such as /odom. It helps general while the radar moves"),
]


def number_or_none(value: float | NotGiven) -> float | None:
    return None if value == "" else value


class NodeParameters(Frozen):
    """The base of each node's parameters."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    CHANGEABLE: ClassVar[frozenset[str]] = frozenset()
    """The parameters that may be set while the node runs."""

    @classmethod
    def of(cls, values: ParameterValues) -> Self:
        """This class's share of the values, checked."""
        own_values = {name: value for name, value in values.items() if name in cls.model_fields}
        return validated(cls, own_values, "parameters")

    @classmethod
    def limits(cls, name: str) -> tuple[float | None, float | None]:
        """The least and the greatest value of a parameter that is a number. None where it has no such limit."""
        schema = _schemas(cls)[name]
        number = schema.get("anyOf", [schema])[0]  # an optional one is a number, or else the empty string
        return number.get("minimum", number.get("exclusiveMinimum")), number.get("maximum")


@cache
def _schemas(parameter_class: type[NodeParameters]) -> dict[str, dict[str, Any]]:
    return parameter_class.model_json_schema()["properties"]


class SceneParameters(NodeParameters):
    """What the simulator shows."""

    seconds: float = Field(default=10.0, description="The length of the simulated scene, which then loops")
    people: int = Field(default=1, description="Simulated people")
    action: str = Field(default="", description="What simulated people do; several are separated by commas")
    motion: str = Field(default="", description="A BVH file or joint arrays for simulated people")
    drive: str = Field(default="", description="The simulated rig drives: FORWARD,LEFT,TURN in m/s and rad/s")
    seed: int = Field(default=0, description="Chooses the simulated scene")


class SourceParameters(SceneParameters):
    """Which source to open."""

    source: str = Field(default="sim", description="sim, a recording, dca1000://ADDRESS, serial://PORT or topic://NAME")
    rig: str = Field(default="", description="A built-in rig's name, or a rig file")
    calibration: str = Field(default="", description="A TI calibration .mat file, or none; default: the rig file's")
    follow: bool = Field(default=False, description="Read a cascade capture while the board is still writing it")
    profile: str = Field(default="", description="The board's .cfg or *.mmwave.json")
    serial_port: str = Field(
        default="", description="For dca1000:// and serial://, the port to send that .cfg to and start the radar"
    )
    height: OptionalNumber = Field(default="", description="The radar's metres above the floor")
    tilt: OptionalNumber = Field(default="", description="The degrees that the radar looks down")
    points_topic: str = Field(default="", description="The radar's topic, in a bag that has several")


class MountFrames(NodeParameters):
    """The two frames that the radar's mount lies between, and whose word on it counts: the rig's, or the robot's."""

    base_frame: str = Field(default=BASE_FRAME, min_length=1, description="The frame on the floor under the radar")
    radar_frame: str = Field(default=RADAR_FRAME, min_length=1, description="The frame of all radar outputs")
    publish_tf: PublishTf = True


class FrameNames(MountFrames):
    """What the rig's coordinate frames are called."""

    lidar_frame: str = Field(default=LIDAR_FRAME, min_length=1, description="The LiDAR's frame")
    left_camera_frame: str = Field(default=CAMERA_FRAMES["left"], min_length=1, description="Its optical frame")
    right_camera_frame: str = Field(default=CAMERA_FRAMES["right"], min_length=1, description="Its optical frame")

    def frame_id(self, usual_name: str) -> str:
        """The name that the user wants for a frame. A frame with an unusual name, as a bag may have, keeps it."""
        chosen_names = {
            BASE_FRAME: self.base_frame,
            RADAR_FRAME: self.radar_frame,
            LIDAR_FRAME: self.lidar_frame,
            CAMERA_FRAMES["left"]: self.left_camera_frame,
            CAMERA_FRAMES["right"]: self.right_camera_frame,
        }
        return chosen_names.get(usual_name, usual_name)


class PlayerParameters(FrameNames, SourceParameters):
    """A source, and how it is played."""

    rate: float = Field(default=1.0, gt=0, description="Playback speed")
    loop: bool = Field(default=False, description="Start again at the end. The simulator always does")
    start: float = Field(default=0.0, ge=0, description="Seconds to skip at the start of the source")
    duration: float = Field(default=0.0, ge=0, description="Wall seconds from the first frame to the end of the run")
    publish_clock: bool = Field(default=False, description="Publish the frames' time on /clock")
    odometry_topic: OdometryTopic = ""


class RigParameters(PlayerParameters):
    """The rig node's. It reads `record` only to give a recorder longer queues."""

    wait_for_subscribers: int = Field(
        default=0, ge=0, description="Start once the radar's frames, stamps and tensors have this many"
    )
    wait_for_nodes: str = Field(default="", description="Start once these listen. Launch and bringup add their own")
    record: Record = ""


class RecorderParameters(PlayerParameters):
    """The recorder node's. It must know what the rig plays, to check the disk and to describe the bag."""

    record: Record = ""
    record_estimates: bool = Field(default=False, description="Also record skeletons and the people topics")
    record_tf: bool = Field(
        default=False, description="Also record the robot's TF. A target_frame outside the rig does so too"
    )
    target_frame: TargetFrame = ""
    force: Force = False


class TensorParameters(NodeParameters):
    """The tensor node's."""

    grid: str = Field(default="", description="full, crop, upstream, realtime, room or a file; default: the model's")
    device: Device = "auto"


class PoseParameters(MountFrames):
    """The pose node's."""

    CHANGEABLE = frozenset({"threshold", "target_frame", "transform_timeout"})

    model: str = Field(default="", description="A model file, general or demo; default: general")
    threshold: OptionalScore = Field(
        default="", description="The score that makes a person, from 0 to 1; default: the model's"
    )
    device: Device = "auto"
    target_frame: TargetFrame = ""
    transform_timeout: float = Field(
        default=0.5, ge=0, le=10, description="The seconds that people may wait for their transform to target_frame"
    )
    odometry_topic: OdometryTopic = ""
    publish_humans: bool = Field(default=False, description="Publish REP-155's body ids, and each body's TF frames")
    autostart: bool = Field(default=True, description="Start active. If false, wait for the lifecycle interface")


class RigTfParameters(NodeParameters):
    """The rig_tf node's."""

    publish_tf: PublishTf = True


class HostParameters(NodeParameters):
    """Which nodes run on this host, and what watches them. The graph node reads these."""

    nodes: str = Field(default="", description="This host's share of the graph, such as tensor,pose; default: all")
    overlay: bool = Field(default=False, description="Draw the skeletons on both camera images")
    view: bool = Field(default=False, description="Serve the scene to a browser on this machine")
    view_port: int = Field(
        default=DEFAULT_VIEW_PORT,
        ge=0,
        le=65_535,
        description="Its port; the default gives way to the next free one, and 0 is any",
    )
    report: str = Field(default="", description="A JSON file for the run's rate, drops and latency")
    force: Force = False


PARAMETER_FIELDS: dict[str, FieldInfo] = {
    **RigParameters.model_fields,
    **RecorderParameters.model_fields,
    **TensorParameters.model_fields,
    **PoseParameters.model_fields,
    **RigTfParameters.model_fields,
    **HostParameters.model_fields,
}
"""Every parameter of every node, by name. The sync and overlay nodes have none."""


def check_parameter_names(values: ParameterValues) -> None:
    """Refuse a name that neither one of our nodes nor ROS itself reads."""
    for name in values:
        if name not in PARAMETER_FIELDS and not name.startswith(ROS_PARAMETERS):
            raise InputError(f"parameters: unknown key {name}")


@dataclass(frozen=True)
class GraphParameters:
    """The parameters of all nodes, for planning a run and for checking it before anything starts."""

    rig: RigParameters
    recorder: RecorderParameters
    tensor: TensorParameters
    pose: PoseParameters
    rig_tf: RigTfParameters
    host: HostParameters

    @classmethod
    def of(cls, values: ParameterValues) -> Self:
        check_parameter_names(values)
        return cls(
            rig=RigParameters.of(values),
            recorder=RecorderParameters.of(values),
            tensor=TensorParameters.of(values),
            pose=PoseParameters.of(values),
            rig_tf=RigTfParameters.of(values),
            host=HostParameters.of(values),
        )

    def values(self) -> dict[str, ParameterValue]:
        """Every parameter by name, each with the type of its field."""
        values: dict[str, ParameterValue] = {}
        for parameters in (self.rig, self.recorder, self.tensor, self.pose, self.rig_tf, self.host):
            values.update(parameters.model_dump())
        return values
