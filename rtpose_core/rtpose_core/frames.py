"""What flows through the pipeline, one radar frame at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float16, Float32, Float64, Int16

from rtpose_core.grid import Grid
from rtpose_core.skeleton import Labels
from rtpose_core.topics import Topic
from rtpose_core.transforms import RADAR_FRAME


@dataclass(frozen=True)
class Header:
    stamp_ns: int
    frame_id: str = RADAR_FRAME


@dataclass(frozen=True)
class AdcFrame:
    header: Header
    number: int
    samples: Int16[np.ndarray, "loop slot rx sample 2"]
    complete: bool = True


@dataclass(frozen=True)
class RadarTensor:
    header: Header
    number: int
    grid: Grid
    velocities_mps: Float64[np.ndarray, " doppler"]
    values: Float16[np.ndarray, "doppler z y x"]
    scale: float
    """Echo strength is `scale * values`."""


@dataclass(frozen=True)
class RadarPoints:
    """Strongest first."""

    xyz_m: Float32[np.ndarray, "point 3"]
    velocity_mps: Float32[np.ndarray, " point"]
    snr_db: Float32[np.ndarray, " point"]
    coherence: Float32[np.ndarray, " point"]
    """1 for a lone echo. Less means that several heights share the point, so its z is doubtful."""


class MessageFactory(Protocol):
    """Builds a message of a type such as "std_msgs/msg/Header", with rclpy's classes or rosbags'."""

    def __call__(self, typename: str, /, **fields: Any) -> Any: ...


@dataclass(frozen=True)
class Reading:
    """A message from a sensor other than the radar. It costs nothing until someone builds it."""

    topic: Topic
    header: Header
    build: Callable[[MessageFactory, Header], Any]


@dataclass(frozen=True)
class RigFrame:
    """One radar frame with its truth, and what the other sensors saw until the next one."""

    adc: AdcFrame
    labels: Labels | None = None
    readings: tuple[Reading, ...] = ()
