"""The description of a rig: one radar, with a LiDAR and up to two cameras if it has them."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from jaxtyping import Float64, Int64
from pydantic import BeforeValidator, Field, model_validator

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_yaml
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.radar import Calibration, Radar
from rtpose_core.rig.transforms import BASE_FRAME, LIDAR, OPTICAL_AXES, RADAR_FRAME, SENSOR_FRAMES, Mount, Transform
from rtpose_core.schema import Frozen, validated, whole_number

PAPER_RIG = "rtpose"
BUILT_IN_RIGS = {path.stem: path for path in sorted((Path(__file__).parent / "built_in").glob("*.yaml"))}


class Sensor(Frozen):
    """A LiDAR or a camera beside the radar."""

    mount: Mount
    topic: str | None = Field(default=None, pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")
    """Where its own driver publishes."""
    offset_s: float = Field(default=0.0, ge=-(2**31), le=2**31)
    """Added to its stamps, so that it and the radar give one moment the same stamp."""

    @property
    def pose(self) -> Float64[np.ndarray, "4 4"]:
        """Takes points from the frame of its messages to the base frame."""
        return self.mount.matrix


class Lidar(Sensor):
    """A LiDAR. Only the simulator reads its rate and field of view."""

    points_per_s: int = Field(default=240_000, gt=0, le=5_000_000)
    horizontal_fov_rad: float = Field(default=1.426, gt=0, le=2 * math.pi)
    vertical_fov_rad: float = Field(default=0.438, gt=0, le=math.pi)


class Camera(Sensor, Lens):
    """A camera. Its mount has x forward like any other, and its messages are in optical axes, with z forward."""

    @property
    def pose(self) -> Float64[np.ndarray, "4 4"]:
        return self.mount.matrix @ OPTICAL_AXES


class Cameras(Frozen):
    left: Camera | None = None
    right: Camera | None = None

    def by_side(self) -> dict[str, Camera]:
        """The cameras that the rig has, under the keys `left` and `right`."""
        return {side: camera for side, camera in self if camera}


class Dca1000(Frozen):
    """How a single-chip board's samples reach its capture card."""

    lanes: Annotated[Literal[2, 4], BeforeValidator(whole_number)]
    sample_order: Literal["iq", "qi"] | None = None
    inverted_rx: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """The receivers, counted from 1, that are fed from the opposite side. Their samples are negated."""
    image_band: bool = False
    """TI's complex 2x: the card gets twice the chirp's samples, and half of their spectrum is left out."""


class ClockFit(Frozen):
    """Ties the timer of one capture to the clock of the bag that was recorded beside it."""

    capture: str
    """The capture's fingerprint. The board's timer starts anew at each boot, so the fit suits no other."""
    radar_s: float = Field(ge=0, lt=2**31)
    other_s: float = Field(ge=-(2**31), lt=2**31)
    """The same moment on both clocks."""
    drift_ppm: float = Field(ge=-1e4, le=1e4)
    """How much faster the other clock runs."""

    def on_other_clock(self, stamps_ns: Int64[np.ndarray, " frame"]) -> Int64[np.ndarray, " frame"]:
        """Turns stamps of the radar's timer into stamps of the other clock."""
        since_ns = stamps_ns - round(self.radar_s * 1e9)
        return round(self.other_s * 1e9) + np.rint(since_ns * (1 + self.drift_ppm / 1e6)).astype(np.int64)


class Rig(Frozen):
    """The contents of a rig file."""

    version: Literal[1]
    radar: Radar
    dca1000: Dca1000 | None = None
    lidar: Lidar | None = None
    cameras: Cameras = Cameras()
    calibration: Calibration | None = None
    clock: ClockFit | None = None

    @model_validator(mode="after")
    def _calibration_suits_antennas(self) -> Self:
        if self.calibration:
            self.calibration.check_suits(self.radar.antennas)
        return self

    @model_validator(mode="after")
    def _inverted_receivers_exist(self) -> Self:
        inverted = self.dca1000.inverted_rx if self.dca1000 else ()
        receivers = len(self.radar.antennas.rx)
        has_repeats = len(set(inverted)) < len(inverted)
        if has_repeats or max(inverted, default=0) > receivers:
            raise ValueError(f"dca1000.inverted_rx is {list(inverted)}, and the rig has {receivers} receivers")
        return self

    def sensors(self) -> dict[str, Sensor]:
        """The sensors that the rig has beside the radar, under the names `lidar`, `left` and `right`."""
        sensors: dict[str, Sensor] = {}
        if self.lidar:
            sensors[LIDAR] = self.lidar
        sensors.update(self.cameras.by_side())
        return sensors

    def driven_sensors(self) -> dict[str, Sensor]:
        """The sensors whose own drivers publish them, on a topic that the rig names."""
        return {name: sensor for name, sensor in self.sensors().items() if sensor.topic}

    def transforms(self) -> tuple[Transform, ...]:
        """Where the radar and each other sensor are in the base frame."""
        transforms = [Transform(BASE_FRAME, RADAR_FRAME, self.radar.mount.matrix)]
        for name, sensor in self.sensors().items():
            transforms.append(Transform(BASE_FRAME, SENSOR_FRAMES[name], sensor.pose))
        return tuple(transforms)


def rig_path(name_or_file: str | Path) -> Path:
    """The file that `--rig` stands for: that of a built-in rig, or the user's own."""
    path = BUILT_IN_RIGS.get(str(name_or_file), Path(name_or_file))
    if path.suffix.lower() == ".cfg":
        raise InputError(
            f"--rig {path} holds only a chirp; add a board's antennas with `rtpose rig NAME --profile {path}`, "
            f"NAME being one of: {', '.join(BUILT_IN_RIGS)}"
        )
    if not path.is_file():
        raise InputError(f"--rig {name_or_file} is neither a file nor one of: {', '.join(BUILT_IN_RIGS)}")
    return path


def load_rig(name_or_file: str | Path) -> Rig:
    """A built-in rig by its name, or the rig in a file."""
    path = rig_path(name_or_file)
    return validated(Rig, read_yaml(path), path)
